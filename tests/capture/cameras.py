"""Cameras of our own, on loopback, that can be made to fail."""

import base64
import contextlib
import itertools
import os
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np

from limeline.config.sim import SimConfig
from limeline.sim.camera import Simulator
from support import SMALL_BELT, need

HERE = Path(__file__).parent
SYSTEM_PYTHON = "/usr/bin/python3"
PASSWORD = "hunter2"
# What the commands set, so that OpenCV prints no address.
QUIET = {"OPENCV_LOG_LEVEL": "SILENT", "OPENCV_FFMPEG_LOGLEVEL": "-8"}


def belt_images(count, **settings):
    simulator = Simulator(SimConfig(**SMALL_BELT | {"start_loaded": True} | settings))
    return [simulator.image(frame) for frame in range(count)]


def noisy(image, sigma=2.0):
    return cv2.add(image, np.random.default_rng().normal(0, sigma, image.shape).astype(np.int16), dtype=cv2.CV_8U)


def write_video(path, images, codec="MJPG", fps=30):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()
    return path


def watch(source, seconds):
    """Read for that long, as the service does. The frames, and the faults that showed."""
    frames, faults, end_s = [], set(), time.monotonic() + seconds
    while time.monotonic() < end_s:
        frames += filter(None, [source.read(0.02)])
        faults.add(source.fault)
    return frames, faults - {None}


class MjpegCamera:
    """`mode` is live, lost, hung or frozen. Any path but /live gives the bytes of `file`."""

    def __init__(self, images, fps=30):
        self.mode, self.file, self.connections = "live", b"", 0
        self.show(images)
        camera, numbers = self, itertools.count()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
                    return self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
                if camera.mode == "lost":
                    return None
                camera.connections += 1
                with contextlib.suppress(OSError):
                    return self.stream() if self.path.startswith("/live") else self.send_file()

            def send_file(self):
                self.answer(200, {"Content-Length": str(len(camera.file))})
                self.wfile.write(camera.file)

            def stream(self):
                self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                while camera.mode != "lost":
                    time.sleep(1 / fps)
                    jpegs = camera.jpegs
                    if camera.mode != "hung":
                        jpeg = jpegs[0 if camera.mode == "frozen" else next(numbers) % len(jpegs)]
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")

            def answer(self, status, headers):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://admin:{PASSWORD}@127.0.0.1:{self._server.server_port}/live"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def show(self, images):
        self.jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]

    def close(self):
        self.mode = "lost"
        self._server.shutdown()
        self._server.server_close()


def need_system_python(statement, packages):
    works = Path(SYSTEM_PYTHON).exists() and not subprocess.run([SYSTEM_PYTHON, "-c", statement]).returncode
    need(works, f"needs {packages}")


@contextlib.contextmanager
def rtsp_camera(port):
    """GStreamer's RTSP server, with a still scene in H.264."""
    need_system_python(
        "import gi; gi.require_version('GstRtspServer', '1.0')", "python3-gi and gir1.2-gst-rtsp-server-1.0"
    )
    with subprocess.Popen([SYSTEM_PYTHON, HERE / "rtsp_server.py", str(port)], stdout=subprocess.PIPE) as server:
        try:
            need(server.stdout.readline(), "needs GStreamer's base, good and ugly plugins")
            yield server
        finally:
            server.kill()


def usb_camera(folder):
    """A device path, and the environment in which OpenCV finds a USB camera there."""
    need(shutil.which("gcc"), "needs gcc")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "usb.so", HERE / "usb_camera.c", "-ldl"], check=True)
    return "/dev/zero", os.environ | QUIET | {"LD_PRELOAD": str(folder / "usb.so"), "USB_CAMERA": str(folder)}


def isolated(*command):
    """The command, in a network namespace with loopback alone."""
    unshare = ["unshare", "--map-root-user", "--net"]
    works = shutil.which("ip") and shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode
    need(works, "needs iproute2, and leave to make a network namespace")
    return [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *map(str, command)]
