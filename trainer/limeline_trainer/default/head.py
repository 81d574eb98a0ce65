"""The fitted part of the default graph. Every fit has a closed form, so teaching takes seconds."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from limeline.score.scorer import Density
from limeline_trainer.default.features import Features
from limeline_trainer.fit import MAX_POINTS, evenly
from limeline_trainer.graph import Graph, Tensor

_RIDGE, _KNOWN_RIDGE = 0.02, 1.0  # added to correlation matrices
_BANDWIDTH = 2.0
_LOST_DIRECTIONS = 3
_SHAPE_GAIN = 4.0  # the ridge holds the one figure of shape this much more loosely than each of the skin


@dataclass(frozen=True)
class Whitening:
    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> "Whitening":
        mean, spread = rows.mean(axis=0), _spread(rows)
        scaled, identity = (rows - mean) / spread, np.eye(rows.shape[1])
        root = np.linalg.cholesky(scaled.T @ scaled / len(rows) + _RIDGE * identity)
        return cls(mean, (solve_triangular(root, identity, lower=True).T / spread[:, None]).astype(np.float32))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.matrix

    def add(self, g: Graph, x: Tensor) -> Tensor:
        return g.op("MatMul", g.op("Sub", x, self.mean), self.matrix)


def fit_skin(pooled: np.ndarray, fruit: np.ndarray) -> tuple[Whitening, Density]:
    """The latent, and a KDE with a kernel at the mean look of each of a bounded number of fruit."""
    whitening, numbers = Whitening.fit(pooled), np.unique(fruit)
    centres = [pooled[fruit == number].mean(axis=0) for number in numbers[evenly(len(numbers), MAX_POINTS)]]
    return whitening, Density(whitening(np.array(centres)), _BANDWIDTH)


def add_decoder(g: Graph, x: Features[Tensor], good: np.ndarray, marked: np.ndarray) -> tuple[Tensor, Tensor]:
    """The reconstruction error and the heat map, from the cells of good skin and of painted marks.

    The bottleneck keeps each whitened cell but for the few directions in which marks move it most. So stems,
    glare and grain are reconstructed, and a spot is not.
    """
    whitening = Whitening.fit(good)
    moved = whitening(marked)
    basis = whitening.matrix @ np.linalg.eigh(moved.T @ moved)[1][:, ::-1]
    parts = ((good - whitening.mean) @ basis) ** 2
    residual = g.square(g.conv(x.cells, basis.T[:, :, None, None], -whitening.mean @ basis))
    lost = g.op("Mul", g.op("ReduceSum", g.op("Slice", residual, [0], [_LOST_DIRECTIONS], [1]), [1]), x.inside)
    # The heat map also shows what is odd in any direction, such as a blotch that is wider than a cell's view.
    odd = g.op("Mul", g.op("ReduceSum", residual, [1]), x.inside)
    rare_lost, rare_odd = np.quantile([parts[:, :_LOST_DIRECTIONS].sum(axis=1), parts.sum(axis=1)], 0.999, axis=1)
    heatmap = g.op("Max", g.op("Div", lost, rare_lost), g.op("Div", odd, rare_odd))
    return g.op("ReduceMax", g.op("Flatten", lost), axes=[1]), heatmap


def add_known(g: Graph, x: Features[Tensor], good: Features[np.ndarray], bad: Features[np.ndarray]) -> Tensor:
    """How far a crop lies towards the known defects: a ridge discriminant on its skin and shape."""
    goods, bads = (np.hstack([each.pooled, np.log(each.shape + 0.01)]) for each in (good, bad))
    mean, spread = goods.mean(axis=0), _spread(goods)
    spread[-1] = goods[:, -1].std() / _SHAPE_GAIN + 1e-3
    scaled = (goods - mean) / spread
    covariance = scaled.T @ scaled / len(scaled) + _KNOWN_RIDGE * np.eye(len(mean))
    direction = np.linalg.solve(covariance, (bads.mean(axis=0) - mean) / spread)
    direction /= spread * (scaled @ direction).std()
    both = g.op("Concat", x.pooled, g.op("Log", g.op("Add", x.shape, 0.01)), axis=1)
    return Whitening(mean, direction[:, None]).add(g, both)


def _spread(rows: np.ndarray) -> np.ndarray:
    spread = rows.std(axis=0)
    return spread + 0.05 * np.median(spread) + 1e-6  # a channel that good fruit never light must not explode
