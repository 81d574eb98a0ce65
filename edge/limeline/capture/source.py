"""Turns what the user gave as --camera into a source."""

import re
from pathlib import Path

import cv2

from limeline.capture.frame import Source, check_frame_size
from limeline.capture.live import LiveSource
from limeline.capture.playback import Playback
from limeline.capture.recording import open_folder, open_video, read_video
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

# Without these, a network open or read blocks for 30 s.
_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 2000]


def open_source(name: str, realtime: bool = True, config: CameraConfig | None = None) -> Source:
    if _is_live(name):
        camera = _open_camera(name)
        if name.lower().startswith("http") and camera.get(cv2.CAP_PROP_FRAME_COUNT) > 0:
            return Playback(read_video(camera, _without_secrets(name)), realtime)  # a file on a web server
        return LiveSource(camera, lambda: _open_camera(name))
    path = Path(name)
    return Playback(
        open_folder(path, (config or CameraConfig()).folder_fps) if path.is_dir() else open_video(path), realtime
    )


def _is_live(name: str) -> bool:
    is_device = name.startswith("/dev/") and not (Path(name).is_file() or Path(name).is_dir())
    return _is_index(name) or is_device or "://" in name or _is_pipeline(name)


def _is_index(name: str) -> bool:
    return re.fullmatch(r"[0-9]{1,3}", name) is not None


def _is_pipeline(name: str) -> bool:
    return " ! " in name and "appsink" in name


def _open_camera(name: str) -> cv2.VideoCapture:
    if _is_pipeline(name):
        camera = cv2.VideoCapture(name, cv2.CAP_GSTREAMER)
        remedy = "Check the pipeline, and use an OpenCV built with GStreamer: pip's has none."
    elif "://" in name:
        camera = cv2.VideoCapture(name, cv2.CAP_FFMPEG, _TIMEOUTS)
        remedy = "Check the address, the password and the network."
    else:
        camera = cv2.VideoCapture(int(name)) if _is_index(name) else cv2.VideoCapture(name, cv2.CAP_V4L2)
        remedy = "Check that it is plugged in, that no other program has it, and that you are in group video."
    shown = f"camera {_without_secrets(name)}"
    if not camera.isOpened():
        raise InputError(f"Cannot open {shown}. {remedy}")
    check_frame_size(shown, int(camera.get(cv2.CAP_PROP_FRAME_WIDTH)), int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    return camera


def _without_secrets(name: str) -> str:
    """Cameras take passwords before the host, in the query, or as a pipeline's property."""
    if _is_pipeline(name):
        return name.split()[0] + " ..."
    return re.sub(r"(?<=://).*@", "", name).partition("?")[0]
