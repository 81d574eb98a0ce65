"""Notices when frames go missing for so long that fruit lose views, or could pass unseen."""

import math

from limeline.capture.frame import Frame
from limeline.track.odometer import Odometer
from limeline.track.views import VIEWS

_BLIND_SHARE = 0.5  # of the view; beyond it, a fruit can be taken for its neighbour
_BLIND_SHOWN_S = 1.0


class FrameGaps:
    def __init__(self) -> None:
        self._blind_s = -math.inf
        self._last: tuple[int, float] | None = None
        self._ends: list[int] = []  # the first frame after each gap that can cost a view

    @property
    def blind(self) -> bool:
        """Whether fruit could lately have passed unseen."""
        return self._last is not None and self._last[1] - self._blind_s < _BLIND_SHOWN_S

    def add(self, frame: Frame, odometer: Odometer) -> None:
        """Each frame as it comes. Its index shows the frames that we dropped, and its time those that never came."""
        index, time_s = self._last or (frame.index, frame.time_s)
        self._last = frame.index, frame.time_s
        step_px = abs(float(odometer.velocity[odometer.axis]))
        missed_px = max(step_px * (frame.index - index), abs(odometer.speed_px_s) * (frame.time_s - time_s)) - step_px
        share = missed_px / frame.image.shape[1 - odometer.axis]
        if share > 1 / VIEWS:
            self._ends.append(frame.index)
        if share > _BLIND_SHARE:
            self._blind_s = frame.time_s

    def crossed(self, frame: Frame) -> bool:
        """Whether such a gap lies between this frame and the one that was asked about before it."""
        known, self._ends = len(self._ends), [index for index in self._ends if index > frame.index]
        return len(self._ends) < known
