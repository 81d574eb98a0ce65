"""Which of a camera's pictures are fit to sort, and why none are. It has no clock: the caller gives the time."""

import cv2
import numpy as np

from limeline.capture.camera import Grab
from limeline.capture.frame import Frame
from limeline.capture.light import LightCheck
from limeline.capture.repeats import RepeatCheck
from limeline.config.camera import CameraConfig


class Gate:
    def __init__(self, config: CameraConfig, now_s: float) -> None:
        self.count = 0
        self.heard_s = now_s
        self.trouble: str | None = "camera_hung"  # with the connection, until its next picture
        self.withheld: Frame | None = None
        self.light, self.repeats = LightCheck(config), RepeatCheck()
        self._silence_s = config.silence_ms / 1000
        self._passed_s = now_s

    def fault(self, now_s: float) -> str | None:
        if self.trouble is None and now_s - self.heard_s > self._silence_s:
            return "camera_hung"
        if self.trouble == "camera_frozen":  # a black picture has no noise either
            return self.light.fault or self.trouble
        return self.trouble or self.light.fault

    def blind_s(self, now_s: float) -> float:
        return now_s - self._passed_s

    def admit(self, shot: Grab, now_s: float, unix_s: float) -> Frame | None:
        """A repeat is held back too: the belt would seem to stand, and then to jump."""
        frame = Frame(self.count, now_s, _as_bgr(shot.image), unix_s)
        self.repeats.add(shot, now_s)
        fit = self.light.passes(frame) and not (self.repeats.frozen or self.repeats.repeated)
        self.count, self.heard_s = self.count + 1, now_s
        self.trouble = "camera_frozen" if self.repeats.frozen else None
        self.withheld = None if fit else frame
        if not fit:
            return None
        self._passed_s = now_s
        return frame


def _as_bgr(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if image.shape[2] == 4 else image
