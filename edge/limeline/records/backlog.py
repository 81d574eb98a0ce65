"""The decisions that wait to be written, and a count of those that never will be."""

import itertools
import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from limeline.messages import Decision
from limeline.records.gaps import Gap, lot_hash
from limeline.records.writing import period_of

MOST_WAITING = 20_000


class Entry(NamedTuple):
    decision: Decision
    folder: str
    figures: np.ndarray
    crops: list[np.ndarray]
    collected: bool


class Backlog:
    """The vision loop adds, and the recorder's thread takes."""

    def __init__(self, recorder: str) -> None:
        self.lost = 0
        self._recorder, self._lock = recorder, threading.Lock()
        self._waiting: deque[Entry] = deque()
        self._losses: dict[str | None, Gap] = {}  # by lot, until they are in the records
        self._gap_numbers = itertools.count()
        self._latest: Decision | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, entry: Entry) -> None:
        with self._lock:
            self._latest = entry.decision
            if len(self._waiting) < MOST_WAITING:
                self._waiting.append(entry)
            else:
                self._lose(entry.decision)

    def first(self, count: int) -> list[Entry]:
        with self._lock:
            return list(itertools.islice(self._waiting, count))

    def remove(self, count: int, lost: bool = False) -> None:
        with self._lock:
            for _ in range(count):
                entry = self._waiting.popleft()
                if lost:
                    self._lose(entry.decision)

    def losses(self) -> list[Gap]:
        with self._lock:
            return list(self._losses.values())

    def forget(self, recorded: list[Gap]) -> None:
        """One that has grown meanwhile stays, and takes the place of its row at the next write."""
        with self._lock:
            self._losses = {lot: gap for lot, gap in self._losses.items() if gap not in recorded}

    def waiting_gaps(self) -> list[Gap]:
        """What would be missing if nothing more were written."""
        gaps: dict[str | None, Gap] = {}
        for entry in self.first(MOST_WAITING):
            lot = entry.decision.lot
            gap = gaps.get(lot) or self._gap(f"waiting{len(gaps)}", entry.decision)
            gaps[lot] = gap.with_fruit(period_of(entry.decision))
        return list(gaps.values())

    def end_gaps(self) -> list[Gap]:
        """Where the records would end if the process were killed now."""
        return [self._gap("end", self._latest)] if self._latest else []

    def _lose(self, decision: Decision) -> None:
        gap = self._losses.get(decision.lot) or self._gap(f"lost{next(self._gap_numbers)}", decision)
        self._losses[decision.lot] = gap.with_fruit(period_of(decision))
        self.lost += 1

    def _gap(self, name: str, at: Decision) -> Gap:
        return Gap(f"{self._recorder}-{name}", lot_hash(at.lot), period_of(at), period_of(at), 0)
