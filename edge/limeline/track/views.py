"""Which sightings of a fruit are judged."""

from collections import deque

import numpy as np

from limeline.segment.detection import Detection
from limeline.segment.shapes import roundness, solidity
from limeline.track.track import Track

VIEWS = 4
_CLUMP_AREA, _CLUMP_ROUNDNESS = 1.5, 0.8  # against the usual fruit
_FEWEST_KNOWN = 5
_GRAZED_CHORD = 0.92  # the cut, as a share of its length
_BITTEN = 0.82  # the share of its hull that an outline fills
_LONGEST_GAP_S = 0.035
_FEWEST_STEPS = 12  # across the view


def view_due(taken: int, travelled_px: float, room_px: float, step_px: float) -> bool:
    """Views are spread over the fruit's path, so that a rolling one shows all its sides.

    It has come `travelled_px` since its last view, and can go `room_px` more and still be whole.
    """
    left = VIEWS - taken
    if not taken or not left or step_px <= 0:
        return not taken
    return travelled_px >= (travelled_px + room_px) / (left + 0.3) or room_px < (left + 1) * step_px


def is_bitten(detection: Detection) -> bool:
    """Whether a neighbour lies over a part of it."""
    return solidity(detection.outline) < _BITTEN and bool(detection.neighbours())


def nearly_whole(track: Track, axis: int) -> bool:
    """Whether no edge cuts it, but for a side of the frame that takes only a sliver."""
    detection = track.last
    if not track.seen or detection.cut[axis] or detection.cut[2 + axis]:
        return False
    if detection.whole:
        return True
    along, across = detection.outline[:, axis], detection.outline[:, 1 - axis]
    inward = across - across.min() if detection.cut[1 - axis] else across.max() - across
    return bool(np.ptp(along[inward < 0.02 * np.ptp(across) + 0.5]) < _GRAZED_CHORD * np.ptp(along))


def is_needless(next_gap_s: float, next_step_px: float, fruit_px: float | None, path_px: int, steady: bool) -> bool:
    """Whether a fast camera's frame can be passed over, given how far the next is from the last one followed.

    Fruit that move by much of their own size can be told from their neighbours only on a steady belt.
    """
    if fruit_px is None or next_gap_s > _LONGEST_GAP_S:
        return False
    return next_step_px < (path_px / _FEWEST_STEPS if steady else min(0.6 * fruit_px, path_px / 20))


class TypicalFruit:
    """The size and shape of the fruit that have passed lately."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=101)
        self._median: list[float] | None = None

    def add(self, detections: list[Detection]) -> None:
        self._recent.extend((detection.area_px, roundness(detection.outline)) for detection in detections)
        if detections and len(self._recent) >= _FEWEST_KNOWN:
            self._median = np.median(self._recent, axis=0).tolist()

    @property
    def diameter_px(self) -> float | None:
        return None if self._median is None else round(2 * float(np.sqrt(self._median[0] / np.pi)), 1)

    def is_clump(self, detection: Detection) -> bool:
        """A large fruit is as round as a small one. Two that touch are not."""
        if self._median is None:
            return False
        area_px, usual = self._median
        return bool(
            detection.area_px > _CLUMP_AREA * area_px and roundness(detection.outline) < _CLUMP_ROUNDNESS * usual
        )
