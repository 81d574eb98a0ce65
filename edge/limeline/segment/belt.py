"""The belt model: finds whatever is not belt, and follows slow changes of light and wear."""

import math

import cv2
import numpy as np

from limeline.segment.contrast import FLAT, Relief, above, contrast, largest_channel, opponent, relight
from limeline.segment.detection import Detection
from limeline.segment.objects import Evidence, find_objects
from limeline.segment.scale import overview, square, thinnest_px
from limeline.segment.shapes import Blob, filled

_LEARNING_RATE, _SHADE_RATE = 0.03, 0.15
_NOISE_MARGIN = 3.5
_BLOCKED_SHARE, _LARGEST_SHARE = 0.9, 0.45
_STILL_LEVELS = 12
_FIXTURE_EVERY, _FIXTURE_CHECKS = 8, 20


class BeltModel:
    def __init__(self, empty: np.ndarray, relief: Relief) -> None:
        self.relief = relief
        self.empty = empty  # the small picture of the belt, in the light of the last frame
        self.planes = opponent(empty)
        self.blocked = False
        self._learnt = empty
        self._thinnest_px = thinnest_px(empty)
        self._frames = 0
        self._earlier = cv2.convertScaleAbs(empty)
        self.marks = ((self._earlier, empty),) * 2  # the last two small frames, each with the empty belt
        self._stillness = np.zeros(empty.shape[:2], np.uint8)

    def detect(self, image: np.ndarray) -> list[Detection]:
        small, factor = overview(image)
        self.empty = relight(self._learnt, small)
        self.planes = opponent(self.empty)
        seen = contrast(small, self.planes, self.relief)
        self.blocked = bool((np.maximum(seen.bold[::6, ::6], seen.shade[::6, ::6]) > 1).mean() > _BLOCKED_SHARE)
        if self.blocked:
            return []
        bold = self._solid(seen.bold)
        changed = bold | self._solid(seen.shade)
        evidence = Evidence(small, cv2.convertScaleAbs(self.empty), seen)
        found = []
        if blobs := find_objects(changed, bold, evidence):
            for blob, is_ghost, is_still in zip(blobs, *evidence.ghosts(blobs, self.marks[1][0]), strict=True):
                if not is_ghost:
                    found.append(_detection(blob, small.shape, factor))
                elif is_still:
                    self._absorb(small, cv2.dilate(filled(blob.outline, small.shape), square(5)))
        # Nor is one object that fills much of the view a fruit: it would hide all those on it.
        self.blocked = any(blob.area > _LARGEST_SHARE * changed.size for blob in blobs)
        if self.blocked:
            return []
        self._learn(small, changed, bold)
        return found

    def _solid(self, measure: np.ndarray) -> np.ndarray:
        """Where a measure is above both its limit and this belt's own texture, without thin marks."""
        sample = np.sort(measure[::8, ::8], axis=None)
        noise = float(sample[np.searchsorted(sample, 1) // 2])  # the median of what is not plainly an object
        mask = above(measure, min(max(1.0, _NOISE_MARGIN * noise), 2.0))
        mask = cv2.inRange(cv2.blur(mask, (3, 3)), 100, 255)  # or each speck of noise would open a hole
        return cv2.morphologyEx(mask, cv2.MORPH_OPEN, square(self._thinnest_px))

    def _learn(self, small: np.ndarray, changed: np.ndarray, bold: np.ndarray) -> None:
        free = ~cv2.dilate(changed, square(5))
        # Light is learnt as slowly as all else, so that a sudden darkness cannot become the belt.
        cv2.accumulateWeighted(self.empty, self._learnt, _LEARNING_RATE)
        if self.relief == FLAT:
            cv2.accumulateWeighted(small, self._learnt, _LEARNING_RATE, free)
        elif cv2.absdiff(small, self.marks[1][0]).mean() > _STILL_LEVELS / 4:  # or stopped rollers would be learnt
            cv2.accumulateWeighted(small, self._learnt, _LEARNING_RATE / 10, free)
        self.marks = self.marks[1], (small, self.empty)
        self._frames += 1
        if self._frames % _FIXTURE_EVERY == 0:
            self._absorb_fixtures(small, changed, bold)

    def _absorb_fixtures(self, small: np.ndarray, changed: np.ndarray, bold: np.ndarray) -> None:
        """What stays put while other things pass is part of the scene. On a stopped belt nothing is."""
        moved = above(largest_channel(cv2.absdiff(small, self._earlier)), _STILL_LEVELS)
        self._earlier = small
        self._stillness[(moved | ~changed) > 0] = 0
        travelling = cv2.erode(moved & changed, square(3 * self._thinnest_px))
        if cv2.countNonZero(travelling):
            # A shade that stays, as under dirt on the lens, is crossed by fruit too often ever to look still.
            shade = changed & ~moved & ~cv2.dilate(bold, square(2 * self._thinnest_px + 1))
            cv2.accumulateWeighted(small, self._learnt, _SHADE_RATE, shade)
            self._stillness += changed & 1
            fixed = above(self._stillness, _FIXTURE_CHECKS)
            if cv2.countNonZero(fixed):
                self._absorb(small, fixed)

    def _absorb(self, small: np.ndarray, mask: np.ndarray) -> None:
        cv2.accumulateWeighted(small, self._learnt, 1.0, mask)


def _detection(blob: Blob, shape: tuple[int, ...], factor: int) -> Detection:
    x, y, width, height = blob.rect
    box = (
        x * factor if x > 0 else -np.inf,
        y * factor if y > 0 else -np.inf,
        (x + width) * factor if x + width < shape[1] else np.inf,
        (y + height) * factor if y + height < shape[0] else np.inf,
    )
    centre = (x + width / 2) * factor, (y + height / 2) * factor
    roundness = min(1.0, blob.area / (np.pi * (cv2.minEnclosingCircle(blob.outline)[1] + 0.5) ** 2))
    return Detection(blob.outline, factor, box, math.isfinite(sum(box)), centre, blob.area * factor**2, roundness)
