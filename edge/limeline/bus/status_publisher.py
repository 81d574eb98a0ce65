"""Speaks for the vision loop: its decisions, and a status that stops when the loop does."""

import logging
import threading
import time
import uuid

from limeline.bus.sockets import Publisher
from limeline.errors import Fault
from limeline.messages import Alarm, Decision, State, Status, Verdict

log = logging.getLogger(__name__)
_PERIOD_S = 0.05


class StatusPublisher:
    def __init__(self, publisher: Publisher) -> None:
        self.session = uuid.uuid4().hex[:12]
        self.status = Status(session=self.session, state="starting", verdicts=dict.fromkeys(_VERDICTS, 0))
        self._publisher = publisher
        self._alive_until_s = float("inf")  # starting up has no loop to watch
        self._lock = threading.RLock()  # keeps a status's `seq` behind the decisions that it counts
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def start(self) -> None:
        """From now on a thread calls `beat`."""
        self._thread.start()

    def beat(self) -> None:
        if time.monotonic() < self._alive_until_s:
            self._send_status()

    def alive(self, for_s: float) -> None:
        """The loop has come round, and should again within this time."""
        if self._thread.ident and not self._thread.is_alive():
            raise Fault("The status can no longer be sent. Start edge-run again, and report its log.")
        self._alive_until_s = time.monotonic() + for_s

    def update(self, **fields: object) -> None:
        with self._lock:
            self.status = self.status.model_copy(update=fields)

    def set_state(self, state: State, reason: str | None = None) -> None:
        if (state, reason) != (self.status.state, self.status.reason):
            log.info("State: %s%s.", state, f" ({reason})" if reason else "")
            self.update(state=state, reason=reason)
            self._send_status()

    def set_alarms(self, alarms: set[Alarm]) -> None:
        if changed := alarms.symmetric_difference(self.status.alarms):
            for alarm in sorted(changed):
                log.warning("Alarm %s: %s.", "raised" if alarm in alarms else "ended", alarm)
            self.update(alarms=sorted(alarms))

    def announce(self, decision: Decision) -> Decision:
        """Publish it, and return it as published."""
        decision = decision.model_copy(update={"published_at": time.time()})
        with self._lock:
            self._publisher.send(decision)
            verdicts = self.status.verdicts
            self.update(seq=decision.seq, verdicts=verdicts | {decision.verdict: verdicts[decision.verdict] + 1})
        return decision

    def close(self) -> None:
        self._closed.set()
        if self._thread.ident:
            self._thread.join()
        self._send_status()

    def _send_status(self) -> None:
        with self._lock:
            self._publisher.send(self.status.model_copy(update={"published_at": time.time()}))

    def _keep_beating(self) -> None:
        while not self._closed.wait(_PERIOD_S):
            self.beat()


_VERDICTS: tuple[Verdict, ...] = ("accept", "reject", "uninspected")
