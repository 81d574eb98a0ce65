"""Learns what the empty belt looks like from the first frames, though fruit lie on it.

One picture cannot tell a fruit from a part of the machine: only motion can. So the survey keeps frames
until things have crossed part of the view, however long that takes, and these frames are then sorted too.
"""

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.segment.contrast import above, contrast, relight
from limeline.segment.scale import overview, square, thinnest_px

_TRAVEL_SHARE = 0.45  # of the longer side
_FEWEST_FRAMES, _MOST_FRAMES = 10, 24
_KEPT_BYTES = 110e6
_STALLED_S = 0.25
_SAME_LEVELS = 14


class Survey:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.done = False
        self._smalls: list[np.ndarray] = []
        self._travel_px = 0.0
        self._moved_px = 0.0
        self._grew_s = 0.0

    def add(self, frame: Frame) -> None:
        """Keep the frame if things have moved enough since the last one kept."""
        small, _ = overview(frame.image)
        most = int(np.clip(_KEPT_BYTES // frame.image.nbytes, _FEWEST_FRAMES, _MOST_FRAMES))
        goal_px = _TRAVEL_SHARE * max(small.shape)
        if self.frames:
            moved_px = _moved_px(self._smalls[-1], small)
            if moved_px > self._moved_px:
                self._moved_px, self._grew_s = moved_px, frame.time_s
            # The measure stops growing at the size of the things that move, and they may be small.
            stalled = moved_px >= thinnest_px(small) and frame.time_s - self._grew_s > _STALLED_S
            if moved_px < goal_px / most and not stalled:
                return
            self._travel_px += moved_px
        self._moved_px = 0.0
        self.frames.append(frame)
        self._smalls.append(small)
        count = len(self.frames)
        self.done = count >= most or (count >= _FEWEST_FRAMES and self._travel_px >= goal_px)

    def empty_belt(self) -> np.ndarray:
        """For each pixel, its usual colour, preferring colours that are seen where nothing passes.

        A plain median would not do: in a full lane, a pixel shows fruit more often than belt.
        """
        last = self._smalls[-1]
        smalls = [cv2.convertScaleAbs(relight(small.astype(np.float32), last)) for small in self._smalls]
        support = np.ones((len(smalls), *last.shape[:2]), np.uint8)
        for one in range(len(smalls)):
            for other in range(one):
                same = _same(smalls[one], smalls[other]) & 1
                support[one] += same
                support[other] += same
        steadiness = support.min(axis=0)
        palette = _palette(last, above(steadiness, np.percentile(steadiness, 85) - 1))
        votes = support * np.stack([palette[_colour_bins(small)] for small in smalls])
        usual = np.take_along_axis(np.stack(smalls), votes.argmax(axis=0)[None, ..., None], axis=0)[0]
        total, count = np.zeros(last.shape, np.float32), np.zeros(last.shape[:2], np.float32)
        for small in smalls:
            same = _same(small, usual)
            cv2.accumulate(small, total, same)
            count += same & 1
        belt = total / count[..., None]
        # Where evenly spaced fruit keep step with the frames, some pixels never show belt.
        unseen = (palette[_colour_bins(usual)] == 1) & (steadiness < len(smalls) / 2)
        unseen = cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, square(3))
        unseen = cv2.dilate(unseen, square(3))
        guess = cv2.inpaint(usual, unseen, 2, cv2.INPAINT_TELEA)
        return np.where(unseen[..., None] > 0, guess, belt)


def _moved_px(before: np.ndarray, after: np.ndarray) -> float:
    """The thickness of what changed, which is how far the edge of an object has moved."""
    seen = contrast(after, relight(before.astype(np.float32), after))
    changed = above(np.maximum(seen.bold, seen.shade), 1)
    changed = cv2.copyMakeBorder(changed, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    return max(0.0, 2 * float(cv2.distanceTransform(changed, cv2.DIST_L2, 3).max()) - 1)


def _same(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), (_SAME_LEVELS,) * 3)


def _colour_bins(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split((image >> 4).astype(np.uint16))
    return blue << 8 | green << 4 | red


def _palette(image: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """The weight of each colour bin: high if it is common among the steady pixels, in light or in shade."""
    steady = cv2.erode(steady, square(3)) > 0
    weights = np.ones(4096, np.uint16)
    for light, weight in ((0.7, 10), (0.85, 20), (1.0, 40)):
        bins = _colour_bins(cv2.convertScaleAbs(image, alpha=light))[steady]
        weights[np.bincount(bins, minlength=4096) > 0.002 * len(bins)] = weight
    return weights
