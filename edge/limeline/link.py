"""Judges vision from its messages, for every subscriber. It has no clock of its own: the caller gives the time."""

import math
from collections import Counter
from dataclasses import dataclass

from limeline.bus.sender_clock import SenderClock
from limeline.config.bus import BusConfig
from limeline.messages import Decision, State, Status

HOLD_S = 1.0  # a gap or a restart is over in an instant, and a PLC's scan would miss it
RETRY_S = 5.0  # a fault that stops the feed must lapse, or no fruit could ever come to clear it
_FRAME_GAP_S = 0.2
_HELD_FAULTS = ("new_session", "seq_gap", "travel_lost", "uninspected_run")


@dataclass(frozen=True)
class Heard:
    """A message's times on the receiver's clock."""

    sent_s: float
    captured_s: float
    expires_s: float
    repeated: bool
    """A decision that was heard before, and must not be acted on twice."""


class Link:
    def __init__(self, config: BusConfig) -> None:
        self.status: Status | None = None
        """The last one of the present session, however old."""
        self.lost = 0
        """Decisions that were sent but never came."""
        self.restarts = 0
        self.joined_late = False
        """Whether decisions had been sent before we first heard anything."""
        self._config = config
        self._session: str | None = None
        self._clock = SenderClock()
        self._status_s = -math.inf
        self._counted_seq = self._decided_seq = -1
        self._uninspected: Counter[int] = Counter()
        self._held: dict[str, float] = {}

    def hear(self, message: Decision | Status, now_s: float) -> Heard:
        sent_before = message.seq - 1 if isinstance(message, Decision) else -1 if message.seq is None else message.seq
        if message.session != self._session:
            self._start_session(message.session, sent_before, now_s)
        if sent_before > self._counted_seq:
            self.lost += sent_before - self._counted_seq
            self._counted_seq = sent_before
            self._held["seq_gap"] = now_s + HOLD_S

        sent_s = now_s if message.published_at is None else self._clock.sent_s(message.published_at, now_s)
        sent_at = message.published_at or message.captured_at or 0.0
        captured_s = sent_s - max(0.0, sent_at - (message.captured_at or sent_at))
        if isinstance(message, Status):
            if self._hides_lost_travel(message):
                self._held["travel_lost"] = now_s + HOLD_S
            self.status, self._status_s = message, sent_s  # so a backlog of old ones is no sign of life
            return Heard(sent_s, captured_s, math.inf, repeated=False)
        repeated = message.seq <= self._decided_seq
        if not repeated:
            self._count(message, now_s)
        expires_s = math.inf if message.expires_at is None else sent_s + message.expires_at - sent_at
        return Heard(sent_s, captured_s, expires_s, repeated)

    def silent(self, now_s: float) -> bool:
        return self.status is None or now_s - self._status_s > self._config.silence_ms / 1000

    def running(self, now_s: float) -> bool:
        """Whether vision is alive and sorting, so that its decisions may be acted on."""
        return self.status is not None and self.status.state == "running" and not self.silent(now_s)

    def learning_feed(self, now_s: float) -> bool:
        """Whether fruit may be fed unjudged, for vision to learn from. Any fault, its own or ours, forbids it."""
        if self.status is None or self.status.state in ("running", "fault"):
            return False
        return self.status.learning_feed and not self.faults(now_s)

    def faults(self, now_s: float) -> list[str]:
        """Our own findings, most serious first."""
        held = [name for name in _HELD_FAULTS if now_s < self._held.get(name, now_s)]
        return ["status_silent", *held] if self.silent(now_s) else held

    def health(self, now_s: float) -> tuple[State, str | None]:
        """The state to show, and its reason. Only `running` means that all is well."""
        if self.status and not self.silent(now_s) and self.status.state != "running":
            return self.status.state, self.status.reason or self.status.state
        faults = self.faults(now_s)
        return ("fault", faults[0]) if faults else ("running", None)

    def reset(self) -> None:
        """End at once the faults that would lapse by themselves."""
        self._held.clear()
        self._uninspected.clear()

    def _hides_lost_travel(self, status: Status) -> bool:
        """Whether vision lost sight of the belt with no other state to show for it. Fruit may have passed unseen."""
        last = self.status
        if not (last and last.state == status.state == "running" and status.epoch > last.epoch):
            return False
        # With no gap in the frames it has missed no fruit, as when the first one shows that an empty belt is running.
        return (status.captured_at or 0.0) - (last.captured_at or 0.0) > _FRAME_GAP_S

    def _start_session(self, session: str, sent_before: int, now_s: float) -> None:
        if self._session is None:
            self.joined_late, self._counted_seq = sent_before >= 0, max(-1, sent_before)
        else:
            self.restarts += 1
            self._counted_seq = -1
            self._held["new_session"] = now_s + HOLD_S
        self._session, self._clock, self.status, self._decided_seq = session, SenderClock(), None, -1
        self._uninspected.clear()

    def _count(self, decision: Decision, now_s: float) -> None:
        self._decided_seq, self._counted_seq = decision.seq, max(self._counted_seq, decision.seq)
        # By lane, since the good lanes would hide one that has gone blind.
        if decision.verdict != "uninspected":
            del self._uninspected[decision.lane]
            if max(self._uninspected.values(), default=0) < self._config.uninspected_run:
                self._held.pop("uninspected_run", None)
        elif self.status and self.status.state == "running":
            self._uninspected[decision.lane] += 1
            if self._uninspected[decision.lane] >= self._config.uninspected_run:
                self._held["uninspected_run"] = now_s + RETRY_S
