"""What every kind of live camera offers, and the check that it took its settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from limeline.config.camera import CameraConfig
from limeline.errors import InputError

_TOLERANCE = 0.05  # a sensor rounds to whole lines and clock ticks
_EXACT = ("width_px", "height_px", "pixel_format", "trigger")
Setting = float | str


class Grab(NamedTuple):
    image: np.ndarray
    stamp: float | None = None
    """The stream's own time, given only where its codec may repeat the picture of a still scene."""
    key: bool = False
    """Such a codec has coded this picture afresh, noise and all."""


@dataclass(frozen=True)
class ReadBack:
    """What the camera itself says. A stream says nothing of its exposure."""

    settings: dict[str, Setting] = field(default_factory=dict)  # by the keys of [camera]
    automatic: tuple[str, ...] | None = None  # the keys that the camera still steers itself; None if unknown


class Camera(Protocol):
    read_back: ReadBack

    def grab(self) -> Grab | None:
        """Wait for the next picture. None if the camera has gone, and must be opened again."""

    def close(self) -> None: ...


def patience_s(config: CameraConfig) -> float:
    """How long a driver waits for a picture before the camera is opened again. The fault shows sooner."""
    return config.silence_ms / 1000 + 1.3


def check_settings(name: str, config: CameraConfig, found: Mapping[str, Setting | None]) -> None:
    """Drivers report success and then do otherwise, and a model is only right at the settings it was taught at."""
    for key, actual in found.items():
        asked = getattr(config, key)
        if asked is None:
            continue
        if actual is None:
            raise InputError(f"Camera {name} cannot set {key}. Remove camera.{key}, or use another camera.")
        if not (actual == asked if key in _EXACT else agrees(actual, asked)):
            raise InputError(
                f"Camera {name} gives {key} = {show(actual)}, not {show(asked)}. "
                f"Set camera.{key} to a value that it offers."
            )


def agrees(actual: Setting, asked: Setting) -> bool:
    try:
        return math.isclose(float(actual), float(asked), rel_tol=_TOLERANCE)
    except ValueError:
        return actual == asked


def show(setting: Setting) -> str:
    return setting if isinstance(setting, str) else f"{setting:g}"
