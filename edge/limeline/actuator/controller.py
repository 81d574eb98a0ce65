"""From messages to valves, the permit and events. It has no clock, threads or sockets: the caller gives the time."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from limeline.actuator.belt import Belt, EncoderBelt, TimedBelt, VisionBelt
from limeline.actuator.ejector import Ejector
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.link import Link
from limeline.messages import Decision, Status

Event = dict[str, Any]
_LONGEST_WAIT_S = 0.01
_ALARM_S = 5.0
_HEARTBEAT_S = 0.05
_LONGEST_CLUMP = 50
_MISSES = ("late", "abandoned", "unplaced")


@dataclass(frozen=True)
class Levels:
    """What the outputs must show. The defaults are the safe state."""

    valves: frozenset[int] = frozenset()
    permit: bool = False
    divert: bool = True
    alarm: bool = True
    heartbeat: bool = False


@dataclass(frozen=True)
class _Mark:
    time_s: float
    epoch: int
    position: float | None


class Actuator:
    def __init__(self, config: ActuatorConfig, bus: BusConfig, report: Callable[[Event], None], now_s: float) -> None:
        config.check()
        self.levels = Levels()
        self.counts: Counter[str] = Counter()
        self.output_failed = False
        """The caller sets this while it cannot reach the valves."""
        self._config, self._report, self._link = config, report, Link(bus)
        self._by_position = config.by_position
        self._belt = _choose_belt(config)
        furthest = max(timing.distance_mm or timing.delay_ms for timing in config.timings)
        self._gate_distance = (self._by_position and config.divert_distance_mm) or furthest
        self._ejectors: dict[int, Ejector] = {}
        self._patient_until_s = now_s + bus.silence_ms / 1000
        self._fault: str | None = ""  # neither armed nor faulted yet
        self._feeding = False  # for vision to learn from: a fault in all but the permit
        self._judged: _Mark | None = None
        self._rearmed: _Mark | None = None
        self._alarm_until_s = -math.inf

    def receive(self, message: Decision | Status, now_s: float) -> None:
        """Call `tick` next: only that moves the outputs."""
        heard = self._link.hear(message, now_s)
        if heard.repeated:
            return
        exposed_s = heard.captured_s - self._config.camera_latency_ms / 1000
        self._belt.hear(message, exposed_s)
        self._judge(now_s)
        if self._fault is None:
            self._judged = self._mark(now_s)
        if isinstance(message, Status) or not message.eject:
            return
        if now_s > heard.expires_s:
            self._outcome("late", message, {"reason": "expired"}, now_s)
        elif not self._link.running(heard.sent_s):
            self._outcome("not_armed", message, {}, now_s)
        elif not (ejector := self._ejector(message.lane)):
            self._outcome("unplaced", message, {"reason": "no_ejector"}, now_s)
        elif (place := self._belt.place(message, exposed_s)) is None:
            self._outcome("unplaced", message, {"reason": self._belt.fault(now_s) or "no_position"}, now_s)
        else:
            for shift in _centres_mm(message, self._belt.mm_per_px, self._config.fruit_mm):
                ejector.aim(message, place + shift)

    def count(self, time_s: float, count: int | None) -> None:
        """An encoder's reading, or None if it has missed pulses. Give one at least every 100 ms, moving or not."""
        assert isinstance(self._belt, EncoderBelt), "no encoder is configured"
        self._belt.count(time_s, count)

    def tick(self, now_s: float) -> float:
        """Bring `levels` up to date. Returns how long the caller may wait before the next tick."""
        self._judge(now_s)
        for ejector in self._ejectors.values():
            for name, decision, details in ejector.step(now_s):
                if name == "fire" and self.output_failed:
                    name, details, ejector.is_open = "abandoned", {"reason": "output_failed"}, False
                self._outcome("shadow" if name == "fire" and self._config.shadow else name, decision, details, now_s)
        live = not (self._config.shadow or self.output_failed)
        well = self._fault is None
        self.levels = Levels(
            valves=frozenset(lane for lane, ejector in self._ejectors.items() if live and ejector.is_open),
            permit=well or self._feeding,
            divert=not well or self._still_diverting(now_s),
            alarm=not well or now_s < self._alarm_until_s,
            heartbeat=int(now_s / _HEARTBEAT_S) % 2 == 1,
        )
        return min([_LONGEST_WAIT_S, *(ejector.wait_s(now_s) for ejector in self._ejectors.values())])

    def stop(self, now_s: float) -> None:
        """Go to the safe state, and account for what was still on its way."""
        self.levels = Levels()
        self._abandon_shots("stopped", now_s)
        if self._fault:
            self._report_unjudged(now_s)
        self._report({"event": "stopped", "counts": dict(self.counts), "lost": self._link.lost})

    def _judge(self, now_s: float) -> None:
        if self._link.status is None and now_s < self._patient_until_s and self._fault == "":
            return
        fault, feeding = self._find_fault(now_s)
        if (fault, feeding) == (self._fault, self._feeding):
            return
        if fault is None or (self._feeding and not feeding):
            self._report_unjudged(now_s)
            self._judged = self._mark(now_s)
        if fault is None:
            self._rearmed = self._judged
            self._report({"event": "armed"})
        elif not feeding:
            self.counts["fault"] += 1
            self._report({"event": "fault", "reason": fault})
        elif not self._feeding:
            self._judged = self._judged or self._mark(now_s)
            self._abandon_shots("learning_feed", now_s)
            self._report({"event": "learning_feed"})
        self._fault, self._feeding = fault, feeding

    def _find_fault(self, now_s: float) -> tuple[str | None, bool]:
        """Why the ejectors are not armed, and whether fruit may be fed all the same."""
        if self.output_failed:
            return "output_failed", False
        reason = self._link.health(now_s)[1]
        if not self._link.learning_feed(now_s):
            return reason or self._belt.fault(now_s), False
        if encoder_fault := self._belt.encoder_fault(now_s):
            return encoder_fault, False
        return reason, True

    def _abandon_shots(self, reason: str, now_s: float) -> None:
        for ejector in self._ejectors.values():
            for decision in ejector.stop():
                self._outcome("abandoned", decision, {"reason": reason}, now_s)

    def _report_unjudged(self, now_s: float) -> None:
        if start := self._judged:
            length = self._run_since(start, now_s) if self._by_position else None
            from_mm = start.position if self._by_position else None
            seconds = round(now_s - start.time_s, 3)
            self._report(
                {"event": "unjudged", "seconds": seconds, "from_mm": _whole(from_mm), "length_mm": _whole(length)}
            )

    def _still_diverting(self, now_s: float) -> bool:
        """When a fault ends, unjudged fruit are still between the camera and the gate."""
        if self._rearmed and (self._run_since(self._rearmed, now_s) or 0) >= self._gate_distance:
            self._rearmed = None
        elif self._rearmed and self._rearmed.epoch != self._belt.epoch:
            self._rearmed = self._mark(now_s)
        return self._rearmed is not None

    def _mark(self, now_s: float) -> _Mark:
        return _Mark(now_s, self._belt.epoch, self._belt.at(now_s) if self._belt.known(now_s) else None)

    def _run_since(self, start: _Mark, now_s: float) -> float | None:
        end = self._mark(now_s)
        if start.position is None or end.position is None or start.epoch != end.epoch:
            return None
        return end.position - start.position

    def _ejector(self, lane: int) -> Ejector | None:
        if lane not in self._ejectors and (timing := self._config.timing(lane)):
            tolerance = self._config.tolerance_mm if self._by_position else self._config.tolerance_ms
            self._ejectors[lane] = Ejector(timing, self._belt, tolerance)
        return self._ejectors.get(lane)

    def _outcome(self, name: str, decision: Decision, details: Event, now_s: float) -> None:
        self.counts[name] += 1
        if name in _MISSES:
            self._alarm_until_s = now_s + _ALARM_S
        shot = {"session": decision.session, "seq": decision.seq, "lane": decision.lane}
        self._report({"event": name, **shot, **details, "count": self.counts[name]})


def _choose_belt(config: ActuatorConfig) -> Belt:
    if config.encoder.source != "none" and config.encoder.mm_per_count:
        return EncoderBelt(config.encoder.mm_per_count)
    return VisionBelt(config.coast_ms / 1000) if config.by_position else TimedBelt()


def _centres_mm(decision: Decision, mm_per_px: float | None, fruit_mm: float) -> list[float]:
    """A clump that could not be split has one decision, but each fruit in it needs a shot."""
    length_mm = (decision.length_px or 0) * (mm_per_px or 0) if decision.verdict == "uninspected" else 0
    count = max(1, min(_LONGEST_CLUMP, round(length_mm / fruit_mm)))
    return [length_mm * ((number + 0.5) / count - 0.5) for number in range(count)]


def _whole(value: float | None) -> int | None:
    return None if value is None else round(value)
