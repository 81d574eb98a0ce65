"""Notices a camera that repeats one picture. A live sensor has noise, so even a stopped belt keeps changing."""

import numpy as np

from limeline.capture.camera import Grab

_FROZEN_S = 1.5
_ROW_STEP = 16  # one row from each of a codec's blocks


class RepeatCheck:
    """For one connection. A dead camera may give a new first picture each time, so it takes two to thaw."""

    def __init__(self, frozen: bool) -> None:
        self.frozen = frozen
        self.stuck = False  # it has repeated for long enough on this connection to try another
        self._last: Grab | None = None
        self._changed_s = 0.0

    def add(self, shot: Grab, now_s: float) -> None:
        last, self._last = self._last, shot
        if last is None:
            self._changed_s = now_s
        elif shot.stamp != last.stamp or not np.array_equal(shot.image[::_ROW_STEP], last.image[::_ROW_STEP]):
            self._changed_s, self.frozen = now_s, False
        elif now_s - self._changed_s > _FROZEN_S:
            self.frozen = self.stuck = True
