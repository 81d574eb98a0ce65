"""Fires an ejector a set time after a reject was seen. It has no clock of its own: the caller gives the time."""

import heapq
from collections.abc import Callable
from typing import Any

from limeline.config.actuator import ActuatorConfig
from limeline.messages import Decision, Status

Event = dict[str, Any]


class Actuator:
    def __init__(self, config: ActuatorConfig, silence_s: float, report: Callable[[Event], None], now_s: float) -> None:
        self._config, self._silence_s, self._report = config, silence_s, report
        self._heard_s = now_s
        self._state: tuple[bool, str | None] | None = None
        self._shots: list[tuple[float, str, int, int]] = []

    def receive(self, message: Decision | Status, now_s: float) -> None:
        if isinstance(message, Status):
            self._heard_s = now_s
            self._set_state(message.state == "running", message.reason or message.state)
        elif message.eject:
            # Both times are the sender's, so its clock need not agree with ours.
            age_s = max(0.0, (message.published_at or message.captured_at) - message.captured_at)
            due_s = now_s - age_s + self._config.delay_ms / 1000
            shot = {"session": message.session, "seq": message.seq, "lane": message.lane}
            if self._state != (True, None):
                self._report({"event": "not_armed", **shot})
            elif due_s < now_s:
                self._report({"event": "late", **shot})
            else:
                heapq.heappush(self._shots, (due_s, message.session, message.seq, message.lane))

    def tick(self, now_s: float) -> float:
        """Fire what is due. Returns how long the caller may wait before the next tick."""
        if now_s - self._heard_s > self._silence_s:
            self._set_state(False, "status_silent")
        while self._shots and self._shots[0][0] <= now_s:
            _, session, seq, lane = heapq.heappop(self._shots)
            self._report(
                {
                    "event": "fire",
                    "session": session,
                    "seq": seq,
                    "lane": lane,
                    "dwell_ms": self._config.dwell_ms,
                }
            )
        return min(0.02, self._shots[0][0] - now_s) if self._shots else 0.02

    def _set_state(self, armed: bool, reason: str) -> None:
        state = armed, None if armed else reason
        if state != self._state:
            self._state = state
            self._report({"event": "armed"} if armed else {"event": "fault", "reason": reason})
