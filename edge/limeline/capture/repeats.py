"""Notices a camera that repeats one picture. A live sensor has noise, so even a stopped belt keeps changing.

H.264 and its kin drop that noise between key frames. There, no two key frames of a live sensor are alike.
"""

from collections import deque

import cv2
import numpy as np

from limeline.capture.camera import Grab

_FROZEN_S, _FROZEN_CODED_S = 0.7, 5.0  # the second is longer than cameras leave between key frames
_ROW_STEP, _CAPTION = 16, 0.1  # one row from each of a codec's blocks, less the shares where a camera prints its clock
_MOTION_LEVELS, _MOTION_PIXELS = 40, 12
_POLISHED, _SAME_KEY = 0.02, 0.1  # shares of the pixels that differ
_KEYS = 4


class RepeatCheck:
    def __init__(self) -> None:
        self.frozen = False
        self.repeated = False  # the last picture tells nothing new, though its camera should have made it anew
        self._last: tuple[np.ndarray, float | None] | None = None  # rows and stamp
        self._changed = self._moved = np.empty(0, np.uint8)  # the rows when they last did
        self._keys: deque[np.ndarray] = deque(maxlen=_KEYS)  # since then
        self._fresh_keys = 0
        self._changed_s = self._stamped_s = 0.0

    def connect(self) -> None:
        """A dead camera may give a new first picture on each connection, so that one thaws nothing."""
        self._last = None

    def add(self, shot: Grab, now_s: float) -> None:
        margin = int(_CAPTION * len(shot.image))
        rows = np.ascontiguousarray(shot.image[margin : len(shot.image) - margin : _ROW_STEP])
        last, self._last = self._last, (rows, shot.stamp)
        if last is None:
            self._changed_s = self._stamped_s = now_s
            self._moved, self._changed, self.repeated = rows, rows, False
            return
        changed, stamped = not np.array_equal(rows, last[0]), shot.stamp != last[1]
        self.repeated = not (changed or stamped)
        self._stamped_s = self._stamped_s if self.repeated else now_s
        if shot.stamp is not None:
            self._follow_codec(rows, shot.key, now_s)
        elif changed:
            self.frozen, self._changed_s = False, now_s
        if now_s - self._stamped_s > _FROZEN_S or now_s - self._changed_s > _FROZEN_CODED_S:
            self.frozen, self._fresh_keys = True, 0

    def _follow_codec(self, rows: np.ndarray, key: bool, now_s: float) -> None:
        """A codec goes on polishing a stuck picture, and its first key frames differ, so a small change is no life."""
        if np.count_nonzero(rows != self._changed) > _POLISHED * rows.size:
            self._changed, self._changed_s = rows, now_s
        if np.count_nonzero(cv2.absdiff(rows, self._moved) > _MOTION_LEVELS) >= _MOTION_PIXELS:
            self.frozen, self._moved, self._changed_s = False, rows, now_s
            self._keys.clear()
        elif key:
            seen_before = any(np.count_nonzero(rows != each) < _SAME_KEY * rows.size for each in self._keys)
            self._fresh_keys = 0 if seen_before else self._fresh_keys + 1
            self.frozen = seen_before or (self.frozen and self._fresh_keys < _KEYS)
            self._keys.append(rows)
