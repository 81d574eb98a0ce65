"""Jobs that go on after a failure. Each one's alarm stands until it next succeeds."""

import contextlib
import logging
from collections.abc import Iterator

from limeline.errors import LimelineError, first_line
from limeline.messages import Alarm

log = logging.getLogger(__name__)
_OUTCOMES: dict[Alarm, str] = {
    "change_refused": "A change was refused, and the line goes on as before.",
    "gpu_failed": "The CPU goes on sorting.",
}


class Failures:
    def __init__(self) -> None:
        self._standing: dict[str, tuple[Alarm, str]] = {}

    @property
    def alarms(self) -> set[Alarm]:
        return {alarm for alarm, _ in self._standing.copy().values()}  # a copy, since other threads change it

    @contextlib.contextmanager
    def watching(self, job: str, alarm: Alarm) -> Iterator[None]:
        """No exception leaves this. One that repeats is logged once."""
        try:
            yield
        except Exception as error:
            expected = isinstance(error, LimelineError)
            cause = str(error) if expected else f"Unexpected {type(error).__name__} in {job}: {first_line(error)}."
            if self._standing.get(job) != (alarm, cause):
                log.error("%s %s", _OUTCOMES.get(alarm, "The line goes on."), cause, exc_info=not expected)
            self._standing[job] = alarm, cause
        else:
            self.clear(job)

    def clear(self, job: str) -> None:
        self._standing.pop(job, None)
