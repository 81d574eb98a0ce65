"""Fits the student to scenes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from limeline_trainer.belt.labels import Labelled
from limeline_trainer.belt.student import Student, Weights

_HALF_BATCH = 4  # each half has a thread. The split is fixed, so that the result is the same on any box.
_RATE, _MOMENTUM = 0.02, 0.9
_RIM_EMPHASIS = 2.0


def train(student: Student, scenes: list[Labelled], steps: Iterable[int], count: int, rng: np.random.Generator) -> None:
    """`steps` counts up to `count`."""
    images = np.array([scene.image for scene in scenes])
    targets, emphasis = map(np.array, zip(*map(_targets, scenes), strict=True))
    optimiser = _Muon(student.weights)

    def gradients(seed: int) -> Weights:
        own = np.random.default_rng(seed)
        chosen = own.integers(len(scenes), size=_HALF_BATCH)
        flip = np.s_[:, :: own.choice((1, -1)), :: own.choice((1, -1))]
        light = np.exp(own.normal(0, 0.16, (_HALF_BATCH, 1, 1, 1)) + own.normal(0, 0.03, (_HALF_BATCH, 1, 1, 3)))
        lit = np.minimum(images[chosen][flip] * light.astype(np.float32), 255)
        return student.gradients(lit, targets[chosen][flip], emphasis[chosen][flip])

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as other_core:
        for step in steps:
            theirs = other_core.submit(gradients, int(rng.integers(2**32)))
            ours = gradients(int(rng.integers(2**32)))
            rate = _RATE * min(1, (step + 1) / 10, 1.4 * (1 - step / count))
            optimiser.step({name: slope + theirs.result()[name] for name, slope in ours.items()}, rate)


def _targets(scene: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, what the student should say, and how much that counts. Rims and seams count most."""
    maps = cv2.merge([scene.inside, scene.core, scene.known]).astype(np.float32) / 255
    maps = cv2.resize(cv2.GaussianBlur(maps, (3, 3), 0.6), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    near = cv2.dilate(maps[..., 0], np.ones((3, 3)))
    emphasis = (maps[..., 2] > 0.7) * (1 + (_RIM_EMPHASIS - 1) * near * (1 - maps[..., 1]))
    return maps[..., :2], emphasis[..., None].astype(np.float32)


class _Muon:
    """Momentum, with each kernel's step made orthogonal. It needs a fraction of Adam's steps on so small a network."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._momentum = {name: np.zeros_like(kernel) for name, kernel in weights.items()}

    def step(self, gradients: Weights, rate: float) -> None:
        for name, slope in gradients.items():
            momentum = self._momentum[name]
            momentum *= _MOMENTUM
            momentum += slope
            ahead = slope + _MOMENTUM * momentum
            wide = ahead.shape[0] < ahead.shape[1]
            tall = ahead.T if wide else ahead
            strengths, axes = np.linalg.eigh(tall.T @ tall)
            even = tall @ ((axes / np.sqrt(np.abs(strengths) + 1e-5 * strengths[-1] + 1e-20)) @ axes.T)
            self._weights[name] *= 1 - 0.03 * rate
            self._weights[name] -= rate * (even.T if wide else even)
