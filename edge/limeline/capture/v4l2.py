"""USB and other V4L2 cameras: found by index, path or serial number, then set, locked and read back."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import cv2

from limeline.capture.camera import ReadBack, Setting, check_settings, patience_s
from limeline.capture.opencv import OpenCvCamera, codec
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

BY_ID = Path("/dev/v4l/by-id")


class _Control(NamedTuple):
    value: int
    unit: float = 1
    automatic: int | None = None
    manual: int = 0  # the value of `automatic` that locks it


_MODE = {
    "width_px": _Control(cv2.CAP_PROP_FRAME_WIDTH),
    "height_px": _Control(cv2.CAP_PROP_FRAME_HEIGHT),
    "fps": _Control(cv2.CAP_PROP_FPS),
}
_CONTROLS = {
    "exposure_us": _Control(cv2.CAP_PROP_EXPOSURE, 100, cv2.CAP_PROP_AUTO_EXPOSURE, manual=1),
    "gain": _Control(cv2.CAP_PROP_GAIN),
    "white_balance_k": _Control(cv2.CAP_PROP_WB_TEMPERATURE, 1, cv2.CAP_PROP_AUTO_WB),
    "focus": _Control(cv2.CAP_PROP_FOCUS, 1, cv2.CAP_PROP_AUTOFOCUS),
}


def stable_paths() -> list[Path]:
    """One for each USB camera. Its other nodes carry only metadata."""
    return sorted(BY_ID.glob("*-video-index0"))


def open_device(name: str, config: CameraConfig) -> OpenCvCamera:
    # Or a hung camera is held for 10 s.
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(round(patience_s(config))))
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    video = cv2.VideoCapture(_find(name), backend)
    if not video.isOpened():
        raise InputError(
            f"Cannot open camera {name}. "
            "Check that it is plugged in, that no other program has it, and that you are in group video."
        )
    try:
        _apply(video, config)
        return OpenCvCamera(video, _read_back(name, video, config))
    except InputError:
        video.release()
        raise


def _find(name: str) -> int | str:
    """Looked up at each opening, since a camera that is plugged in again may get another index."""
    if name.isdecimal():
        return int(name)
    if not name.startswith("usb:"):
        return name
    paths = stable_paths()
    found = [path for path in paths if path.name.endswith(f"_{name.removeprefix('usb:')}-video-index0")]
    if len(found) != 1:
        raise InputError(
            f"{len(found)} cameras have the serial number of {name}. Plug it in, or give a path in {BY_ID}: "
            f"{', '.join(path.name for path in paths) or 'it has none now'}."
        )
    return str(found[0])


def _apply(video: cv2.VideoCapture, config: CameraConfig) -> None:
    """The order matters: the format limits the sizes, the size the rates, and the rate the exposure."""
    if config.pixel_format:
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*config.pixel_format[:4]))
    for key, control in (_MODE | _CONTROLS).items():
        if (value := getattr(config, key)) is not None:
            if control.automatic is not None:
                video.set(control.automatic, control.manual)
            video.set(control.value, round(value / control.unit))


def _read_back(name: str, video: cv2.VideoCapture, config: CameraConfig) -> ReadBack:
    found: dict[str, Setting | None] = {"pixel_format": codec(video)}
    automatic = []
    for key, control in (_MODE | _CONTROLS).items():
        value = video.get(control.value)  # -1 if the camera has no such control
        found[key] = value * control.unit if value >= 0 else None
        if control.automatic is not None and video.get(control.automatic) not in (-1, control.manual):
            automatic.append(key)
            if getattr(config, key) is not None:
                raise InputError(f"Camera {name} keeps {key} automatic. Remove camera.{key}, or use another camera.")
    check_settings(name, config, found)
    return ReadBack({key: value for key, value in found.items() if value is not None}, tuple(automatic))
