"""The features of each teaching fruit in several looks, and of marks painted on it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.process.cores import CORES
from limeline.process.progress import Progress
from limeline_trainer.augment import another_look, with_marks
from limeline_trainer.default.features import CELLS, Features


@dataclass(frozen=True)
class AugmentedFeatures:
    features: Features[np.ndarray]  # of each look, but with the cells of the real ones alone, since they are large
    fruit: np.ndarray  # of each look
    real: np.ndarray  # whether it is a view as the camera took it
    skin: list[np.ndarray]  # for each fruit, some of its cells
    marks: list[np.ndarray]  # for each fruit, the cells under marks painted on it

    def of(self, chosen: np.ndarray) -> Features[np.ndarray]:
        """The chosen looks, with no cells: a fit needs only `skin`."""
        small = {name: values[chosen] for name, values in vars(self.features).items() if name != "cells"}
        return Features(cells=np.empty(0), **small)


def study(
    views: list[np.ndarray], extra: int, engine: OnnxRuntimeEngine, seed: int, progress: Progress
) -> AugmentedFeatures:
    """`views` holds each fruit's crops. Each fruit gets `extra` more looks."""

    def one(number: int) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        rng, crops = np.random.default_rng([seed, number]), list(views[number])
        others = [another_look(crops[index % len(crops)], rng) for index in range(extra)]
        painted, covered = with_marks(others[0], rng)
        values = engine.run(np.array([*crops, *others, painted]), list(Features.__annotations__), spread=False)
        features = Features(*values)
        cells, inside = features.cells.transpose(0, 2, 3, 1), features.inside[:, 0] > 0.5
        under = cv2.resize(covered, (CELLS, CELLS), interpolation=cv2.INTER_AREA) > 0.4
        kept = [each[: len(crops) if each is features.cells else -1].copy() for each in values]
        return kept, cells[:-1][inside[:-1]][::7].copy(), cells[-1][inside[-1] & under]

    with ThreadPoolExecutor(CORES) as pool:
        try:
            results = list(progress(pool.map(one, range(len(views))), "Studying the fruit", len(views)))
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for all of it
    values, skin, marks = map(list, zip(*results, strict=True))
    return AugmentedFeatures(
        Features(*map(np.concatenate, zip(*values, strict=True))),
        np.repeat(np.arange(len(views)), [len(crops) + extra for crops in views]),
        np.concatenate([np.arange(len(crops) + extra) < len(crops) for crops in views]),
        skin,
        marks,
    )
