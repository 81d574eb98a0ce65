"""Whether the belt model can still see: the view is not blocked, and the camera, belt and fruit are as learnt."""

import math
import statistics
from collections import deque
from typing import Literal

import numpy as np

from limeline.segment.belt import Belt
from limeline.segment.detection import Detection
from limeline.segment.look import Glance, Look, Obstruction

Trouble = Obstruction | Literal["belt_changed"]
BAD_LIGHT = "dark", "glare"  # in which no belt should be learnt
# Shares of the belt that look strange.
_BLOCKED, _CHANGED, _MAYBE_MOVED, _AS_NEW = 0.5, 0.3, 0.02, 0.012
_BLOCKED_THROUGHOUT, _CHANGED_THROUGHOUT = 0.6, 0.1
_PATIENCE_S, _SHIFT_EVERY_S, _SMOOTHING_S = 2.0, 1.0, 0.4
_SIZES, _SIZE_RATIO, _SIZE_RATIO_AS_NEW = 25, 1.7, 1.3
_MOST_STRAYS = 6


class BeltCheck:
    """A first frame must pass at once. After that, a change must last, since a hand or a wet patch does not."""

    def __init__(self, belt: Belt) -> None:
        self.trouble: Trouble | None = None
        self._look, self._fruit_px = Look(belt), belt.facts.fruit_px
        self._time_s = self._well_s = self._shift_tried_s = -math.inf
        self._throughout = 0.0
        self._moved = self._given_up = False
        self._sizes: deque[float] = deque(maxlen=_SIZES)
        self._strays = 0

    def see(self, seen: Glance, time_s: float) -> None:
        strange = self._look.strange_share(seen)
        throughout = self._look.strange_throughout(seen) if strange > _MAYBE_MOVED else 0.0
        obstruction = self._look.bad_light(seen)
        if not obstruction and (strange > _BLOCKED or throughout > _BLOCKED_THROUGHOUT or self._look.is_blank(seen)):
            obstruction = "covered" if seen.is_plain else "view_blocked"
        blocked = obstruction is not None
        weight = 0.0 if blocked else min(1.0, (time_s - self._time_s) / _SMOOTHING_S)
        self._throughout += weight * (throughout - self._throughout)
        self._time_s = time_s
        if strange < _MAYBE_MOVED:
            self._moved = False
        elif strange < _CHANGED and time_s - self._shift_tried_s >= _SHIFT_EVERY_S:
            self._moved, self._shift_tried_s = self._look.has_moved(seen), time_s
        if not (blocked or self._moved or strange > _CHANGED or self._throughout > _CHANGED_THROUGHOUT):
            self._well_s = time_s
        changed = self._given_up or time_s - self._well_s > _PATIENCE_S
        self.trouble = obstruction or ("belt_changed" if changed else None)

    def count(self, rode: list[Detection], strays: int, off_course: bool) -> None:
        """Objects that were followed through the view, and how many crossed it some other way, and if all now do."""
        self._sizes.extend(each.area_px for each in rode)
        self._strays = 0 if rode else self._strays + strays
        other_fruit = bool(rode) and len(self._sizes) == _SIZES and self._size_ratio(list(self._sizes)) > _SIZE_RATIO
        self._given_up |= other_fruit or off_course or self._strays >= _MOST_STRAYS

    def is_as_new(self, glances: list[Glance], whole: list[Detection]) -> bool:
        """A stricter test, for where learning again costs only time."""
        strange = np.median([self._look.strange_share(seen) for seen in glances])
        return bool(
            strange < _AS_NEW and (not whole or self._size_ratio([x.area_px for x in whole]) < _SIZE_RATIO_AS_NEW)
        )

    def _size_ratio(self, areas_px: list[float]) -> float:
        ratio = 2 * math.sqrt(statistics.median_high(areas_px) / math.pi) / self._fruit_px
        return max(ratio, 1 / ratio)
