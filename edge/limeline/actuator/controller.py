"""From messages to valves, the permit and events. It has no clock, threads or sockets: the caller gives the time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from limeline.actuator.ejector import Ejector, ShotEvent
from limeline.actuator.encoder_belt import EncoderBelt
from limeline.actuator.gate import Gate
from limeline.actuator.lanes import LaneCheck
from limeline.actuator.timed_belt import TimedBelt
from limeline.actuator.unjudged import Unjudged
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.messages import Decision, Status
from limeline.shots.belt import Belt
from limeline.shots.coasting import has_new_frame
from limeline.shots.intake import DecidedFruit, Intake
from limeline.shots.vision_belt import VisionBelt

Event = dict[str, Any]
LOST = ("late", "abandoned", "unplaced", "not_armed", "contradicted")
"""The events that each tell of a reject on its way to the accept side."""
_LONGEST_WAIT_S = 0.01
_ALARM_S = 5.0
_HEARTBEAT_S = 0.05
_WAKING = ""  # in place of a fault, until vision has had time to be heard


@dataclass(frozen=True)
class Levels:
    """What the outputs must show. The defaults are the safe state."""

    valves: frozenset[int] = frozenset()
    permit: bool = False
    divert: bool = True
    alarm: bool = True
    heartbeat: bool = False


class Actuator:
    def __init__(self, config: ActuatorConfig, bus: BusConfig, report: Callable[[Event], None], now_s: float) -> None:
        config.check()
        self.levels = Levels()
        self.counts: Counter[str] = Counter()
        self.output_failed = False
        """The caller sets this while it cannot reach the valves."""
        self._config, self._report = config, report
        self._belt = _choose_belt(config, bus)
        self._intake = Intake(bus, self._belt, config.camera_latency_ms, config.fruit_mm)
        self._link, self._lanes = self._intake.link, LaneCheck(len(config.lanes))
        self._gate = Gate(config, self._belt)
        self._unjudged = Unjudged(self._gate, in_mm=config.by_position)
        self._ejectors: dict[int, Ejector] = {}
        self._patient_until_s = now_s + bus.silence_ms / 1000
        self._fault: str | None = _WAKING
        self._feeding = False  # for vision to learn from: a fault in all but the permit
        self._alarm_until_s = -math.inf

    @property
    def idle(self) -> bool:
        """Whether every shot has been accounted for."""
        return all(ejector.idle for ejector in self._ejectors.values())

    def receive(self, message: Decision | Status, now_s: float) -> None:
        """Call `tick` next: only that moves the outputs."""
        last = self._link.status
        fruit = self._intake.hear(message, now_s)
        if isinstance(message, Status):
            self._lanes.hear(message)
        self._judge(now_s)
        if isinstance(message, Status):
            if self._fault is None and has_new_frame(message, last):
                self._unjudged.judged(self._intake.exposed_s, now_s)
            for ejector in self._ejectors.values():
                self._account(ejector.review(now_s), now_s)
        elif fruit and fruit.decision.eject:
            self._account(self._aim(fruit, now_s), now_s)

    def count(self, time_s: float, count: int | None) -> None:
        """An encoder's reading, or None if it has missed pulses. Give one at least every 100 ms, moving or not."""
        assert isinstance(self._belt, EncoderBelt), "no encoder is configured"
        self._belt.count(time_s, count)

    def tick(self, now_s: float) -> float:
        """Bring `levels` up to date. Returns how long the caller may wait before the next tick."""
        self._judge(now_s)
        for ejector in self._ejectors.values():
            self._account(ejector.step(now_s, can_fire=not self.output_failed), now_s)
        if well := self._fault is None:
            self._report_unjudged()
        elif self._fault != _WAKING:
            self._unjudged.extend(now_s)
        open_lanes = frozenset(lane for lane, ejector in self._ejectors.items() if ejector.is_open)
        self.levels = Levels(
            valves=frozenset() if self._config.shadow else open_lanes,
            permit=well or self._feeding,
            divert=not well or self._gate.is_set(now_s),
            alarm=not well or now_s < self._alarm_until_s,
            heartbeat=int(now_s / _HEARTBEAT_S) % 2 == 1,
        )
        return min([_LONGEST_WAIT_S, *(ejector.wait_s(now_s) for ejector in self._ejectors.values())])

    def stop(self, now_s: float) -> None:
        """Go to the safe state, and account for what was still on its way."""
        self.levels = Levels()
        self._abandon_shots("stopped", now_s)
        if self._fault:
            self._unjudged.end(now_s)
        self._report_unjudged()
        self._report({"event": "stopped", "counts": dict(self.counts), "lost": self._link.lost})

    def _judge(self, now_s: float) -> None:
        if self._link.status is None and now_s < self._patient_until_s and self._fault == _WAKING:
            return
        fault, feeding = self._find_fault(now_s)
        if (fault, feeding) == (self._fault, self._feeding):
            return
        self._turn_stretch(fault, feeding, now_s)
        if fault is None:
            self._report({"event": "armed"})
        elif not feeding:
            self.counts["fault"] += 1
            self._report({"event": "fault", "reason": fault})
        elif not self._feeding:
            self._abandon_shots("learning_feed", now_s)
            self._report({"event": "learning_feed"})
        self._fault, self._feeding = fault, feeding

    def _find_fault(self, now_s: float) -> tuple[str | None, bool]:
        """Why the ejectors are not armed, and whether fruit may be fed all the same."""
        if self.output_failed:
            return "output_failed", False
        reason = self._link.health(now_s)[1]
        if not self._link.learning_feed(now_s):
            return reason or self._lanes.fault or self._belt.fault(now_s), False
        if encoder_fault := self._belt.encoder_fault(now_s):
            return encoder_fault, False
        return reason, True

    def _turn_stretch(self, fault: str | None, feeding: bool, now_s: float) -> None:
        """A stretch lasts as long as the faults do. A learning feed's is reported as soon as the feed stops."""
        ends = fault is None or (self._feeding and not feeding)
        if self._fault == _WAKING:
            self._gate.take(None)
            if self._link.joined_late:
                self._unjudged.begin_before_start(now_s)
        if self._fault and ends:
            self._unjudged.end(now_s)
            self._report_unjudged()
        if fault and (ends or not self._fault):
            self._unjudged.begin(now_s)

    def _aim(self, fruit: DecidedFruit, now_s: float) -> list[ShotEvent]:
        """Queue its shots, or say why not."""
        if not fruit.may_eject(now_s):
            expired = ShotEvent("late", fruit, {"reason": "expired"})
            return [expired if fruit.expired(now_s) else ShotEvent("not_armed", fruit, {})]
        ejector = self._ejector(fruit.decision.lane)
        if self._lanes.fault or not ejector:
            return [ShotEvent("unplaced", fruit, {"reason": self._lanes.fault or "no_ejector"})]
        if not fruit.place:
            return [ShotEvent("unplaced", fruit, {"reason": self._belt.fault(now_s) or self._belt.unplaced})]
        ejector.aim(fruit)
        return []

    def _ejector(self, lane: int) -> Ejector | None:
        if lane not in self._ejectors and (timing := self._config.timing(lane)):
            tolerance = self._config.tolerance_mm if self._config.by_position else self._config.tolerance_ms
            self._ejectors[lane] = Ejector(timing, self._belt, tolerance)
        return self._ejectors.get(lane)

    def _abandon_shots(self, reason: str, now_s: float) -> None:
        for ejector in self._ejectors.values():
            self._account(ejector.stop(reason), now_s)

    def _account(self, events: Iterable[ShotEvent], now_s: float) -> None:
        for name, fruit, details in events:
            name = "shadow" if name == "fire" and self._config.shadow else name
            self.counts[name] += 1
            if name in LOST:
                self._alarm_until_s = now_s + _ALARM_S
                self._unjudged.lose(fruit)
            shot = {"session": fruit.decision.session, "seq": fruit.decision.seq, "lane": fruit.decision.lane}
            self._report({"event": name, **shot, **details, "count": self.counts[name]})

    def _report_unjudged(self) -> None:
        if event := self._unjudged.close():
            self._report(event)


def _choose_belt(config: ActuatorConfig, bus: BusConfig) -> Belt:
    if config.encoder.source != "none" and config.encoder.mm_per_count:
        return EncoderBelt(config.encoder.mm_per_count, bus)
    coast_s = config.coast_ms / 1000
    return VisionBelt(coast_s, bus) if config.by_position else TimedBelt(coast_s, bus)
