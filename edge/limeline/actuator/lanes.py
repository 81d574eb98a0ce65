"""Holds vision's lanes against the valves: if they differ, a reject is fired on in the wrong lane or not at all."""

import logging

from limeline.messages import Status

log = logging.getLogger(__name__)


class LaneCheck:
    def __init__(self, valves: int) -> None:
        """With no `valves`, every lane has a simulated ejector."""
        self._valves = valves
        self._lanes: int | None = None

    @property
    def fault(self) -> str | None:
        return "lanes_mismatch" if self._valves and self._lanes not in (None, self._valves) else None

    def hear(self, status: Status) -> None:
        if status.lanes in (None, self._lanes):
            return
        self._lanes = status.lanes
        if self.fault:
            log.error(
                "Vision divides the belt into %s, but the actuator has %s. Set line.lanes = %d or draw as many "
                "on the page, or give each lane one [[actuator.lanes]] table.",
                _counted(self._lanes or 0, "lane"),
                _counted(self._valves, "valve"),
                self._valves,
            )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
