"""Learns what the empty belt looks like from the first frames, though fruit lie on it.

One picture cannot tell a fruit from a part of the machine: only motion can. So the survey keeps frames
until things have crossed part of the view, however long that takes, and these frames are then sorted too.
"""

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import Surface
from limeline.segment.belt import BeltModel
from limeline.segment.contrast import above, contrast, opponent, relight
from limeline.segment.empty import empty_belt
from limeline.segment.scale import overview, thinnest_px

_TRAVEL_SHARE = 0.55  # of the longer side
_FEWEST_FRAMES, _MOST_FRAMES = 12, 24
_KEPT_BYTES = 100e6


class Survey:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.done = False
        self._smalls: list[np.ndarray] = []
        self._travel_px = 0.0
        self._moved_px = 0.0
        self._grew = 0

    def add(self, frame: Frame) -> None:
        """Keep the frame if things have moved enough since the last one kept."""
        small, _ = overview(frame.image)
        most = int(np.clip(_KEPT_BYTES // frame.image.nbytes, _FEWEST_FRAMES, _MOST_FRAMES))
        goal_px = _TRAVEL_SHARE * max(small.shape)
        if self.frames:
            moved_px = _moved_px(self._smalls[-1], small)
            if moved_px > 1.2 * self._moved_px:
                self._moved_px, self._grew = moved_px, frame.index
            # The measure stops growing at the size of the things that move, and they may be small.
            stalled = moved_px >= thinnest_px(small) and frame.index - self._grew >= self._grew - self.frames[-1].index
            if moved_px < goal_px / _MOST_FRAMES and not stalled:
                return
            self._travel_px += moved_px
        self._moved_px = 0.0
        self.frames.append(frame)
        self._smalls.append(small)
        count = len(self.frames)
        self.done = count >= most or (count >= _FEWEST_FRAMES and self._travel_px >= goal_px)

    def belt(self, surface: Surface) -> BeltModel:
        return BeltModel(*empty_belt(self._smalls, surface))


def _moved_px(before: np.ndarray, after: np.ndarray) -> float:
    """The thickness of what changed, which is how far the edge of an object has moved."""
    seen = contrast(after, opponent(relight(before.astype(np.float32), after)))
    changed = above(np.maximum(seen.bold, seen.shade), 1)
    changed = cv2.copyMakeBorder(changed, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    return max(0.0, 2 * float(cv2.distanceTransform(changed, cv2.DIST_L2, 3).max()) - 1)
