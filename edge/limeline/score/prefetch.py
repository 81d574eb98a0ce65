"""Scores a fruit's early views on the other cores, so that only its last is left to do when it passes."""

import functools
import itertools
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakKeyDictionary

import numpy as np

from limeline.engine.interface import Outputs
from limeline.process.cores import CORES
from limeline.score.inspector import Inspector
from limeline.score.scorer import measure
from limeline.track.fruit import Fruit

_JOB_CROPS = 4


@functools.cache
def _spare_cores() -> ThreadPoolExecutor:
    """Apart from the engine's own pool, where a decision would wait behind this work."""
    return ThreadPoolExecutor(max(CORES - 1, 1))


class _Job:
    def __init__(self, inspector: Inspector, crops: list[np.ndarray]) -> None:
        self._run = functools.partial(inspector.cpu.run, np.array(crops), Outputs._fields, spread=False)
        self._future: Future[list[np.ndarray]] = _spare_cores().submit(self._run)

    @functools.cached_property
    def outputs(self) -> list[np.ndarray]:
        return self._run() if self._future.cancel() or self._future.exception() else self._future.result()


class Prefetch:
    """One for each inspector. A GPU has no need of it: it takes all the views of the fruit that pass as one batch."""

    def __init__(self, inspector: Inspector) -> None:
        self.inspector = inspector
        self._begun: WeakKeyDictionary[Fruit, dict[int, tuple[_Job, int]]] = WeakKeyDictionary()

    def begin(self, fruits: Iterable[Fruit]) -> None:
        """Start on the latest view of each."""
        fruits = iter(fruits)
        while some := list(itertools.islice(fruits, _JOB_CROPS)):
            if self.inspector.engine is self.inspector.cpu:
                job = _Job(self.inspector, [fruit.crops[-1] for fruit in some])
                for row, fruit in enumerate(some):
                    self._begun.setdefault(fruit, {})[len(fruit.crops) - 1] = job, row

    def measure(self, fruits: list[Fruit]) -> list[np.ndarray]:
        """For each fruit, a row of figures for each of its views."""
        views = [(crop, self._begun.get(fruit, {}).get(n)) for fruit in fruits for n, crop in enumerate(fruit.crops)]
        figures = np.empty((len(views), len(self.inspector.model.taught.measures)))
        early = np.array([begun is not None for _, begun in views], bool)
        if not early.all():
            figures[~early] = self.inspector.measure([crop for crop, begun in views if not begun])
        if early.any():
            rows = [[values[begun[1]] for values in begun[0].outputs] for _, begun in views if begun]
            errors, latent = map(np.array, zip(*rows, strict=True))
            figures[early] = measure(errors, latent, self.inspector.model.taught.density)
        return np.split(figures, np.cumsum([len(fruit.crops) for fruit in fruits])[:-1])
