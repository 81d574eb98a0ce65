"""Where the belt is at any moment: straight lines between its readings, and its last speed beyond them."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

from limeline.messages import Decision, Status
from limeline.shots.view import View

HISTORY_S = 60.0  # a decision may be placed by a frame as old as its expiry
_SPEED_SPAN_S = 0.05
_GAP_S = 0.15  # between readings further apart than this, the belt may have done anything

Hindsight = Literal["pending", "confirmed", "speed_changed", "position_lost"]


@dataclass(frozen=True)
class Coast:
    """A run at one speed, which a shot relied on."""

    epoch: int
    time_s: float
    position: float
    speed: float

    def at(self, time_s: float) -> float:
        return self.position + self.speed * (time_s - self.time_s)


@dataclass(frozen=True)
class Place:
    """A fruit's place on the belt: the belt's position when the fruit passes the datum."""

    epoch: int
    position: float
    per_px: float  # the belt's units in a pixel


class Belt:
    """Its unit is the millimetre and its datum the middle of the picture, unless a subclass says otherwise."""

    unplaced = "no_position"
    """Why `place` gives None, where there is no fault to explain it."""

    def __init__(self, coast_s: float) -> None:
        self.speed = 0.0
        self.per_px: float | None = None
        self.view: View | None = None
        self.epoch = 0
        """Rises when travel is lost. Positions from different epochs cannot be compared."""
        self._coast_s = coast_s
        self._readings: deque[tuple[float, float]] = deque()

    def hear(self, message: Decision | Status, exposed_s: float, sent_s: float) -> None:
        raise NotImplementedError

    def place(self, decision: Decision, exposed_s: float) -> Place | None:
        """Call `hear` first."""
        raise NotImplementedError

    def fault(self, now_s: float) -> str | None:
        raise NotImplementedError

    def encoder_fault(self, now_s: float) -> str | None:
        """The part of `fault` that is not vision's, which gives no scale or odometer until it has learnt the belt."""
        return None

    def known(self, now_s: float) -> bool:
        """Whether a shot may be fired by `at`."""
        return self._read_lately(now_s)

    def at(self, time_s: float) -> float:
        later_s, later = self._readings[-1]
        if time_s >= later_s:
            return later + self.speed * (time_s - later_s)
        for earlier_s, earlier in reversed(self._readings):
            if earlier_s <= time_s:
                return earlier + (later - earlier) * (time_s - earlier_s) / (later_s - earlier_s)
            later_s, later = earlier_s, earlier
        return later

    @property
    def first_read_s(self) -> float:
        """How far back `at` reaches."""
        return self._readings[0][0] if self._readings else math.inf

    def last_reading(self, now_s: float) -> tuple[float, float]:
        """Its time and the position, with no coasting in it. Only while the belt is `known`."""
        return self._readings[-1]

    def gives_up(self, place: Place, target: float, tolerance: float, now_s: float) -> str | None:
        """Why a shot that waits for that position can no longer be fired, if it cannot."""
        return None if place.epoch == self.epoch and self.known(now_s) else "position_lost"

    def hindsight(self, place: Place, coast: Coast, tolerance: float, now_s: float) -> Hindsight:
        """Every shot is fired ahead of the readings. This holds it to the first one after `coast.time_s`."""
        return self.compare(coast, coast.time_s, tolerance, now_s)

    def compare(self, coast: Coast, time_s: float, tolerance: float, now_s: float) -> Hindsight:
        """Whether the belt was where `coast` has it at that time."""
        if coast.epoch != self.epoch or not self._readings:
            return "position_lost"
        if self._readings[-1][0] < time_s:
            return "pending" if now_s - time_s <= self._coast_s else "position_lost"
        before_s, after_s = self._readings_around(time_s)
        checked_s = time_s if after_s - before_s <= _GAP_S else after_s
        return "confirmed" if abs(self.at(checked_s) - coast.at(checked_s)) <= tolerance else "speed_changed"

    def _readings_around(self, time_s: float) -> tuple[float, float]:
        after_s = self._readings[-1][0]
        for before_s, _ in reversed(self._readings):
            if before_s < time_s:
                break
            after_s = before_s
        return before_s, after_s

    def _read_lately(self, now_s: float) -> bool:
        return bool(self._readings) and now_s - self._readings[-1][0] <= self._coast_s

    def _add(self, time_s: float, position: float, speed: float | None = None) -> bool:
        """False if there is a later reading already."""
        if self._readings and time_s <= self._readings[-1][0]:
            return False
        self._readings.append((time_s, position))
        while self._readings[0][0] < time_s - HISTORY_S:
            self._readings.popleft()
        if speed is None:
            span_s = min(_SPEED_SPAN_S, time_s - self._readings[0][0])
            speed = (position - self.at(time_s - span_s)) / span_s if span_s else 0.0
        self.speed = speed
        return True

    def _forget(self) -> None:
        self._readings.clear()
        self.epoch += 1
