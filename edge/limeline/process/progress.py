"""How long work reports its progress, with no knowledge of a terminal."""

from collections.abc import Callable, Iterable
from typing import Any

# Takes the items, what is being done, and how many there are if that is known. Gives the same items.
Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


def no_progress(items: Iterable[Any], description: str, total: int | None) -> Iterable[Any]:
    return items
