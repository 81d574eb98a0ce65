"""Times the stages of the pipeline, on a clock that the caller lends it."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class StageTimer:
    clock: Callable[[], float] = lambda: 0.0
    record: Callable[[str, float], None] = lambda stage, seconds: None

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = self.clock()
        yield
        self.record(stage, self.clock() - start)
