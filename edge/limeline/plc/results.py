"""The queue of results for a PLC. Whatever leaves it unseen sets the overrun bit."""

import itertools
from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from limeline.plc.layout import INT_MAX, WINDOW

Item = TypeVar("Item")


@dataclass
class _Entry(Generic[Item]):
    id: int
    item: Item
    shown: bool = False


class ResultQueue(Generic[Item]):
    def __init__(self, depth: int, handshake: bool, first_id: int = 1) -> None:
        self.overrun = False
        self.lost = 0
        self._depth, self._handshake = depth if handshake else WINDOW, handshake
        self._next_id = first_id
        self._entries: deque[_Entry[Item]] = deque()

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, item: Item) -> None:
        if len(self._entries) == self._depth:
            oldest = self._entries.popleft()  # its fruit is the likeliest to have passed already
            if self._handshake or not oldest.shown:
                self.overrun, self.lost = True, self.lost + 1
        self._entries.append(_Entry(self._next_id, item))
        self._next_id = self._next_id % INT_MAX + 1

    def window(self) -> list[tuple[int, Item]]:
        return [(entry.id, entry.item) for entry in itertools.islice(self._entries, WINDOW)]

    def show(self) -> list[tuple[int, Item]]:
        """The window, whose results may then be acknowledged."""
        for entry in itertools.islice(self._entries, WINDOW):
            entry.shown = True
        return self.window()

    def acknowledge(self, result_id: int | None = None) -> None:
        """Drop that result and all before it, or only the oldest. One that was never shown stays."""
        for place, entry in enumerate(self._entries):
            if not (self._handshake and entry.shown):
                return
            if result_id in (None, entry.id):
                for _ in range(place + 1):
                    self._entries.popleft()
                return
