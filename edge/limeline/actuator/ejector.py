"""One lane's valve, and the rejects that are on their way to it."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from limeline.actuator.belt import Belt
from limeline.config.actuator import Timing
from limeline.messages import Decision

_NOW_S = 5e-5  # closer than this is due, or rounding could ask for ever shorter waits
ShotEvent = tuple[str, Decision, dict[str, Any]]


@dataclass(frozen=True)
class Shot:
    target: float
    epoch: int
    decision: Decision


class Ejector:
    def __init__(self, timing: Timing, belt: Belt, tolerance: float) -> None:
        """`tolerance` is how far past its mark a shot may still be fired, in the belt's units."""
        self.is_open = False
        self._timing, self._belt, self._tolerance = timing, belt, tolerance
        # With the pulse centred on the fruit, one distance is right at every speed.
        self._lead_s = (timing.valve_latency_ms + timing.dwell_ms / 2) / 1000 if timing.distance_mm else 0.0
        self._gap_s = timing.min_gap_ms / 1000
        self._shots: list[Shot] = []
        self._closes_s = self._rested_s = -math.inf

    def aim(self, decision: Decision, place: float) -> None:
        shot = Shot(place + (self._timing.distance_mm or self._timing.delay_ms), self._belt.epoch, decision)
        bisect.insort(self._shots, shot, key=lambda shot: (shot.epoch, shot.target))

    def step(self, now_s: float) -> Iterator[ShotEvent]:
        """Open or close the valve, and say what became of each shot that left the queue."""
        while self._shots:
            shot = self._shots[0]
            if not self._belt.known(now_s) or shot.epoch != self._belt.epoch:
                yield "abandoned", shot.decision, {"reason": "position_lost"}
            elif (past := self._past(now_s)) > self._tolerance:
                yield "late", shot.decision, {"reason": "passed", "error_ms": self._in_ms(past)}
            elif self._due_in_s(now_s) <= _NOW_S:
                details = {"dwell_ms": self._timing.dwell_ms, "merged": self.is_open, "error_ms": self._in_ms(past)}
                self.is_open, self._closes_s = True, now_s + self._timing.dwell_ms / 1000
                yield "fire", shot.decision, details
            else:
                break
            del self._shots[0]
        # A valve that could not rest before the next shot stays open for it.
        held = self._due_in_s(now_s) < self._closes_s + self._gap_s - now_s
        if self.is_open and now_s >= self._closes_s - _NOW_S and not held:
            self.is_open, self._rested_s = False, now_s + self._gap_s

    def wait_s(self, now_s: float) -> float:
        closing_s = self._closes_s - now_s
        if closing_s <= _NOW_S:
            closing_s += self._gap_s
        return min(self._due_in_s(now_s), max(_NOW_S, closing_s) if self.is_open else math.inf)

    def stop(self) -> list[Decision]:
        shots, self._shots, self.is_open = self._shots, [], False
        return [shot.decision for shot in shots]

    def _past(self, now_s: float) -> float:
        return self._belt.at(now_s) + self._belt.speed * self._lead_s - self._shots[0].target

    def _due_in_s(self, now_s: float) -> float:
        if not self._shots:
            return math.inf
        past, speed = self._past(now_s), self._belt.speed
        arrives_s = 0.0 if past >= 0 else -past / speed if speed > 0 else math.inf
        return max(arrives_s, self._rested_s - now_s)

    def _in_ms(self, past: float) -> float | None:
        return round(1000 * past / self._belt.speed, 3) if self._belt.speed > 1e-6 else None
