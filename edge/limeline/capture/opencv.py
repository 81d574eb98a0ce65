"""A live camera behind OpenCV, and the streams that FFmpeg reads."""

import math
import time

import cv2

from limeline.capture.camera import Grab, ReadBack, patience_s
from limeline.capture.names import without_secrets
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

_OPEN_MS = 5000
# Each thread of the decoder holds a frame back, and by default there is one for each core.
_THREADS = [cv2.CAP_PROP_N_THREADS, 2] if hasattr(cv2, "CAP_PROP_N_THREADS") else []
_FRAME_TYPE = 69  # CAP_PROP_FRAME_TYPE, which an older system OpenCV lacks, and reads as 0
# These send "no change" for a still scene, and so remove the noise that shows a sensor to be alive.
_REPEATING_CODECS = {"h264", "avc1", "hevc", "h265", "hev1", "hvc1", "fmp4", "mp4v", "mpg2", "vp80", "vp90", "av01"}


class OpenCvCamera:
    def __init__(
        self,
        video: cv2.VideoCapture,
        read_back: ReadBack | None = None,
        repeats: bool = False,
        timeout_s: float = math.inf,
    ) -> None:
        self.video, self.read_back = video, read_back or ReadBack()
        self._repeats, self._timeout_s = repeats, timeout_s

    def grab(self) -> Grab | None:
        asked_s = time.monotonic()
        try:
            readable, image = self.video.read()
        except cv2.error:  # a torn JPEG from a USB camera, or a format that OpenCV cannot convert
            return None
        # On a timeout FFmpeg gives up the old pictures that its decoder still holds, as if they were new.
        if not readable or image is None or time.monotonic() - asked_s >= self._timeout_s:
            return None
        if not self._repeats:
            return Grab(image)
        return Grab(image, self.video.get(cv2.CAP_PROP_POS_MSEC), self.video.get(_FRAME_TYPE) == ord("I"))

    def close(self) -> None:
        self.video.release()


def open_stream(url: str, config: CameraConfig) -> OpenCvCamera:
    read_ms = int(1000 * patience_s(config))  # by default a network open or read blocks for 30 s
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, read_ms]
    video = cv2.VideoCapture(url, cv2.CAP_FFMPEG, timeouts + _THREADS)
    if not video.isOpened():
        raise InputError(f"Cannot open camera {without_secrets(url)}. Check the address, the password and the network.")
    return OpenCvCamera(video, repeats=codec(video).lower() in _REPEATING_CODECS, timeout_s=read_ms / 1000)


def codec(video: cv2.VideoCapture) -> str:
    return (int(video.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
