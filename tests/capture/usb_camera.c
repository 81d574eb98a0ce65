/* Answers V4L2's ioctls as a USB camera does, so that OpenCV's real back end runs with no kernel driver.
 * Preload it, and open /dev/zero. A file named "unplugged" in the folder $USB_CAMERA pulls the cable, and
 * one named "stubborn" makes it accept every control and apply none. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BUFFERS 4
#define BYTES (640 * 480 * 2)

static unsigned width = 640, height = 480, fps = 30, count;
static int device = -1;
static unsigned char buffers[BUFFERS][BYTES];
static struct { unsigned id; int most, initial, value; } controls[] = {
    {V4L2_CID_EXPOSURE_AUTO, 3, 3, 3},      {V4L2_CID_EXPOSURE_ABSOLUTE, 500, 156, 156},
    {V4L2_CID_GAIN, 100, 32, 32},           {V4L2_CID_AUTO_WHITE_BALANCE, 1, 1, 1},
    {V4L2_CID_WHITE_BALANCE_TEMPERATURE, 6500, 4600, 4600},
};
#define CONTROLS (int)(sizeof controls / sizeof *controls)

static int flagged(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("USB_CAMERA"), name);
    return access(path, F_OK) == 0;
}

static int fail(int cause) { return errno = cause, -1; }

static int control(unsigned request, void *argument) {
    struct v4l2_control *asked = argument;
    int n = 0;
    while (n < CONTROLS && controls[n].id != asked->id) n++;
    if (n == CONTROLS) return fail(EINVAL);
    if (request == (unsigned)VIDIOC_QUERYCTRL) ((struct v4l2_queryctrl *)argument)->maximum = controls[n].most;
    else if (request == (unsigned)VIDIOC_G_CTRL) asked->value = controls[n].value;
    else if (asked->id == V4L2_CID_EXPOSURE_ABSOLUTE && controls[0].value != V4L2_EXPOSURE_MANUAL) return fail(EACCES);
    else if (!flagged("stubborn")) controls[n].value = asked->value < controls[n].most ? asked->value : controls[n].most;
    return 0;
}

/* A bright square that crosses a grey belt at 10 px a frame, in YUYV with some noise. */
static void expose(unsigned char *pixel) {
    unsigned left = count * 10 % (width + 60), noise = count;
    for (unsigned y = 0; y < height; y++)
        for (unsigned x = 0; x < width; x++) {
            int fruit = x + 60 >= left && x < left && y >= 90 && y < 150;
            noise = noise * 1664525 + 1013904223;
            *pixel++ = (fruit ? 180 : 80) + (noise >> 30);
            *pixel++ = fruit ? 90 : 128;
        }
}

int ioctl(int descriptor, unsigned long long_request, ...) {
    va_list arguments;
    va_start(arguments, long_request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    unsigned request = long_request;
    if (_IOC_TYPE(request) != 'V')
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(descriptor, long_request, argument);
    if (flagged("unplugged")) {
        for (int n = 0; n < CONTROLS; n++) controls[n].value = controls[n].initial;
        width = 640, height = 480, device = -1;
        return fail(ENODEV);
    }
    struct v4l2_pix_format *format = &((struct v4l2_format *)argument)->fmt.pix;
    struct v4l2_fract *period = &((struct v4l2_streamparm *)argument)->parm.capture.timeperframe;
    struct v4l2_buffer *buffer = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_S_FMT:
        width = format->width <= 320 ? 320 : 640, height = width * 3 / 4; /* fall through */
    case VIDIOC_G_FMT:
        *format = (struct v4l2_pix_format){width, height, V4L2_PIX_FMT_YUYV, 1, width * 2, width * height * 2};
        return 0;
    case VIDIOC_S_PARM:
        fps = period->denominator / period->numerator < 30 ? 15 : 30; /* fall through */
    case VIDIOC_G_PARM:
        *period = (struct v4l2_fract){1, fps};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = ((struct v4l2_requestbuffers *)argument)->count ? BUFFERS : 0;
        return 0;
    case VIDIOC_DQBUF:
        usleep(1000000 / fps);
        buffer->index = buffer->sequence = ++count % BUFFERS;
        expose(buffers[buffer->index]); /* fall through */
    case VIDIOC_QUERYBUF:
        buffer->length = buffer->bytesused = width * height * 2;
        buffer->m.offset = buffer->index;
        device = descriptor;
        return 0;
    case VIDIOC_QUERYCTRL: case VIDIOC_G_CTRL: case VIDIOC_S_CTRL:
        return control(request, argument);
    case VIDIOC_QBUF: case VIDIOC_STREAMON: case VIDIOC_STREAMOFF:
        return 0;
    }
    return fail(EINVAL);
}

void *mmap64(void *address, size_t length, int protection, int flags, int descriptor, off64_t offset) {
    if (descriptor >= 0 && descriptor == device && length == width * height * 2) return buffers[offset];
    return ((typeof(&mmap64))dlsym(RTLD_NEXT, "mmap64"))(address, length, protection, flags, descriptor, offset);
}

void *mmap(void *address, size_t length, int protection, int flags, int descriptor, off_t offset) {
    return mmap64(address, length, protection, flags, descriptor, offset);
}

int munmap(void *address, size_t length) {
    if ((char *)address >= (char *)buffers && (char *)address < (char *)buffers + sizeof buffers) return 0;
    return ((typeof(&munmap))dlsym(RTLD_NEXT, "munmap"))(address, length);
}
