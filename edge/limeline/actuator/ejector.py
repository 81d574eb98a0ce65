"""One lane's valve, and the rejects that are on their way to it."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from limeline.config.actuator import Timing
from limeline.shots.belt import Belt, Coast, Place
from limeline.shots.intake import DecidedFruit

_NOW_S = 5e-5  # closer than this is due, or rounding could ask for ever shorter waits


class ShotEvent(NamedTuple):
    name: str
    fruit: DecidedFruit
    details: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Shot:
    fruit: DecidedFruit
    place: Place
    target: float


class Ejector:
    def __init__(self, timing: Timing, belt: Belt, tolerance: float) -> None:
        """`tolerance` is how far from its mark a shot may be, in the belt's units."""
        self.is_open = False
        self._timing, self._belt, self._tolerance = timing, belt, tolerance
        # With the pulse centred on the fruit, one distance is right at every speed.
        self._lead_s = (timing.valve_latency_ms + timing.dwell_ms / 2) / 1000 if timing.distance_mm else 0.0
        self._gap_s = timing.min_gap_ms / 1000
        self._shots: list[Shot] = []
        self._unconfirmed: dict[Shot, Coast] = {}
        self._closes_s = self._rested_s = -math.inf

    @property
    def idle(self) -> bool:
        return not (self.is_open or self._shots or self._unconfirmed)

    def aim(self, fruit: DecidedFruit) -> None:
        assert fruit.place, "only a fruit with a place can be aimed at"
        for position in fruit.shot_positions():
            shot = Shot(fruit, fruit.place, position + (self._timing.distance_mm or self._timing.delay_ms))
            bisect.insort(self._shots, shot, key=lambda shot: (shot.place.epoch, shot.target))

    def review(self, now_s: float) -> Iterator[ShotEvent]:
        """Give up the queued shots that news of the belt has spoilt. `step` looks only at the next one."""
        for shot in list(self._shots):
            if reason := self._gives_up(shot, now_s):
                self._shots.remove(shot)
                yield ShotEvent("abandoned", shot.fruit, {"reason": reason})

    def step(self, now_s: float, can_fire: bool) -> Iterator[ShotEvent]:
        """Open or close the valve, and say what became of each shot."""
        yield from self._confirm(now_s) if can_fire else self._close("output_failed")
        while self._shots and (event := self._take_next(now_s, can_fire)):
            del self._shots[0]
            yield event
        # A valve that could not rest before the next shot stays open for it.
        if self.is_open and now_s >= self._closes_s - _NOW_S:
            held = self._due_in_s(now_s) < self._closes_s + self._gap_s - now_s
            if not held:
                self.is_open, self._rested_s = False, now_s + self._gap_s

    def wait_s(self, now_s: float) -> float:
        closing_s = self._closes_s - now_s
        if closing_s <= _NOW_S:
            closing_s += self._gap_s
        return min(self._due_in_s(now_s), max(_NOW_S, closing_s) if self.is_open else math.inf)

    def stop(self, reason: str) -> list[ShotEvent]:
        shots, self._shots = self._shots, []
        return self._close(reason) + [ShotEvent("abandoned", shot.fruit, {"reason": reason}) for shot in shots]

    def _take_next(self, now_s: float, can_fire: bool) -> ShotEvent | None:
        """What becomes of the first shot in the queue, or None if it must wait."""
        shot = self._shots[0]
        if reason := self._gives_up(shot, now_s):
            return ShotEvent("abandoned", shot.fruit, {"reason": reason})
        if not self._belt.known(now_s):
            return None
        past = self._past(now_s)
        if past > self._tolerance:
            return ShotEvent("late", shot.fruit, {"reason": "passed", "error_ms": self._in_ms(past)})
        if self._due_in_s(now_s) > _NOW_S:
            return None
        if not can_fire:
            return ShotEvent("abandoned", shot.fruit, {"reason": "output_failed"})
        details = {"dwell_ms": self._timing.dwell_ms, "merged": self.is_open, "error_ms": self._in_ms(past)}
        self.is_open, self._closes_s = True, now_s + self._timing.dwell_ms / 1000
        self._unconfirmed[shot] = Coast(shot.place.epoch, now_s + self._lead_s, shot.target, self._belt.speed)
        return ShotEvent("fire", shot.fruit, details)

    def _confirm(self, now_s: float) -> Iterator[ShotEvent]:
        for shot, coast in list(self._unconfirmed.items()):
            found = self._belt.hindsight(shot.place, coast, self._tolerance, now_s)
            if found != "pending":
                del self._unconfirmed[shot]
            if found not in ("pending", "confirmed"):
                yield ShotEvent("contradicted", shot.fruit, {"reason": found})

    def _close(self, reason: str) -> list[ShotEvent]:
        """The last shots may have been cut short, or never have reached the valve."""
        shots, self._unconfirmed, self.is_open = self._unconfirmed, {}, False
        return [ShotEvent("contradicted", shot.fruit, {"reason": reason}) for shot in shots]

    def _gives_up(self, shot: Shot, now_s: float) -> str | None:
        return self._belt.gives_up(shot.place, shot.target, self._tolerance, now_s)

    def _past(self, now_s: float) -> float:
        return self._belt.at(now_s) + self._belt.speed * self._lead_s - self._shots[0].target

    def _due_in_s(self, now_s: float) -> float:
        if not (self._shots and self._belt.known(now_s)):
            return math.inf
        past, speed = self._past(now_s), self._belt.speed
        arrives_s = 0.0 if past >= 0 else -past / speed if speed > 0 else math.inf
        return max(arrives_s, self._rested_s - now_s)

    def _in_ms(self, past: float) -> float | None:
        return round(1000 * past / self._belt.speed, 3) if self._belt.speed > 1e-6 else None
