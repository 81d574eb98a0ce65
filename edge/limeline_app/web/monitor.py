"""Listens to the bus on a thread of its own, and keeps what the page and the metrics show."""

import logging
import math
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from limeline.bus.sockets import Subscriber
from limeline.config.bus import BusConfig
from limeline.link import Link
from limeline.messages import Decision, State, Status, Verdict

log = logging.getLogger(__name__)
WINDOW_S = 60
AGE_BUCKETS_S = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, math.inf
_TURN_S, _STUCK_S = 0.05, 5.0
_MOST_LANES, _MOST_REASONS = 64, 100  # whatever the bus says, the metrics stay few
_Counts = Counter[tuple[int, Verdict]]


@dataclass(frozen=True)
class Reading:
    """The line at one moment. Its counts are those since edge-web started."""

    state: State = "fault"
    reason: str | None = "status_silent"
    status: Status | None = None  # the last one, however old
    silent: bool = True
    decisions: _Counts = field(default_factory=Counter)
    reasons: Counter[tuple[Verdict, str]] = field(default_factory=Counter)
    recent: tuple[_Counts, ...] = ()  # one for each of the last whole seconds
    ages: Counter[float] = field(default_factory=Counter)  # by bucket
    age_sum_s: float = 0.0
    lost: int = 0
    restarts: int = 0
    malformed: int = 0
    learning_feed: bool = False

    @property
    def live(self) -> Status | None:
        return None if self.silent else self.status


class Monitor:
    def __init__(self, config: BusConfig) -> None:
        self._subscriber, self._link = Subscriber(config.endpoint, config), Link(config)
        self._reading = Reading()
        self._decisions: _Counts = Counter()
        self._reasons: Counter[tuple[Verdict, str]] = Counter()
        self._ages: Counter[float] = Counter()
        self._age_sum_s = 0.0
        self._seconds: deque[_Counts] = deque([Counter()], maxlen=WINDOW_S + 1)
        self._turned_s = self._second_s = time.monotonic()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._turned_s < _STUCK_S

    @property
    def reading(self) -> Reading:
        """A listener that has stopped must not leave `running` on the page."""
        return self._reading if self.alive else Reading()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._subscriber.close()

    def _listen(self) -> None:
        while not self._closed.is_set():
            first = self._subscriber.receive(_TURN_S)
            # The line is judged as of now, after all that has come, so a stall of our own is not its silence.
            now_s = time.monotonic()
            if first:
                self._hear(first)
            for message in self._subscriber.waiting():
                self._hear(message)
            while now_s - self._second_s >= 1:
                self._second_s += 1
                if self._decisions:  # the wait for the first fruit would dilute the first minute's rate
                    self._seconds.append(Counter())
            self._publish(now_s)
            self._turned_s = now_s

    def _hear(self, message: Decision | Status) -> None:
        heard = self._link.hear(message, time.monotonic())
        if not isinstance(message, Decision) or heard.repeated:
            return
        key = min(message.lane, _MOST_LANES), message.verdict
        self._decisions[key] += 1
        self._seconds[-1][key] += 1
        if message.reason:
            reason = message.verdict, message.reason[:40]
            known = reason in self._reasons or len(self._reasons) < _MOST_REASONS
            self._reasons[reason if known else (message.verdict, "other")] += 1
        age_s = heard.sent_s - heard.captured_s
        self._ages[next(bucket for bucket in AGE_BUCKETS_S if age_s <= bucket)] += 1
        self._age_sum_s += age_s

    def _publish(self, now_s: float) -> None:
        link = self._link
        state, reason = link.health(now_s)
        if (state, reason) != (self._reading.state, self._reading.reason):
            cause = f" ({ascii(reason)[1:-1]})" if reason else ""
            log.info("State: %s%s.", state, cause, extra={"fields": {"state": state, "reason": reason}})
        self._reading = Reading(
            state,
            reason,
            link.status,
            link.silent(now_s),
            self._decisions.copy(),
            self._reasons.copy(),
            tuple(self._seconds)[:-1],
            self._ages.copy(),
            self._age_sum_s,
            link.lost,
            link.restarts,
            self._subscriber.malformed,
            link.learning_feed(now_s),
        )
