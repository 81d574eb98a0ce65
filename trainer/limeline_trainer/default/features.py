"""The fixed part of the default graph: what it sees in a crop before anything is fitted."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from limeline.crop.square import CROP_PX
from limeline_trainer.encoder import MEAN, STD, FeatureEncoder, Weights
from limeline_trainer.graph import Graph, Tensor

CELLS = CROP_PX // 4  # a side
_RIM_PX = 2  # where the belt's colour bleeds in
_LEAST_SPREAD = 0.05
T = TypeVar("T")


@dataclass(frozen=True)
class Features(Generic[T]):
    """Tensors of the graph, or their values for some crops."""

    pooled: T  # the mean and spread of each channel over the fruit
    cells: T  # the middle feature map
    inside: T  # 1 in the cells that lie wholly on the fruit, else 0
    colour: T  # the shares of red and of blue
    brightness: T  # its logarithm
    shape: T


def add_features(g: Graph, weights: Weights) -> Features[Tensor]:
    image, mask = g.planes()
    side = 2 * _RIM_PX + 1
    core = _only_full(
        g, g.op("AveragePool", mask, kernel_shape=[side] * 2, pads=[_RIM_PX] * 4, count_include_pad=1), side
    )
    image = g.op("Mul", image, core)
    coarse, covers = g.cells(g.pool(image, 8)), [g.pool(core, 2)]
    covers += [g.pool(covers[0], 2), g.pool(covers[0], 4)]
    grey = g.op("ReduceMean", coarse, axes=[1])
    level = g.op("Div", g.op("Max", g.total(grey), 1e-3), g.op("Max", g.total(g.cells(covers[2])), 1e-3))
    # Each fruit is brought to one brightness, so that a lamp's ageing does not look like a defect.
    gain = g.op("Div", (0.5 / STD)[:, None, None], g.op("Unsqueeze", level, [3]))
    maps = FeatureEncoder(g, weights).maps(g.op("Sub", g.op("Mul", image, gain), (MEAN / STD)[:, None, None]))
    means, spreads = zip(*(_moments(g, x, cover) for x, cover in zip(maps, covers, strict=True)), strict=True)
    shares = g.op("Div", g.op("Gather", coarse, [0, 2], axis=1), g.op("Add", grey, 1e-3))
    return Features(
        pooled=g.op("Flatten", g.op("Concat", *means, *spreads, axis=1)),
        cells=maps[1],
        inside=_only_full(g, covers[1], 4),
        colour=g.op("Flatten", g.total(g.op("Mul", shares, g.normalised(g.square(g.cells(covers[2])))))),
        brightness=g.op("Flatten", g.op("Log", level)),
        shape=_shape(g, g.cells(g.pool(mask, 2))),
    )


def _only_full(g: Graph, cover: Tensor, side: int) -> Tensor:
    """From the mean of a mask over squares of that side: 1 where a square is full, and else 0."""
    return g.op("HardSigmoid", cover, alpha=float(side**2), beta=1.0 - side**2)


def _moments(g: Graph, feature_map: Tensor, cover: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean, and the root of its standard deviation, which is nearer to Gaussian.

    The root is steep near 0, where it would turn the rounding of a nearly dead channel into a defect.
    """
    x, weights = g.cells(feature_map), g.op("Reshape", g.normalised(g.cells(cover)), [0, -1, 1])
    mean = g.op("MatMul", x, weights)
    variance = g.op("MatMul", g.square(g.op("Sub", x, mean)), weights)
    return mean, g.op("Sqrt", g.op("Sqrt", g.op("Add", variance, _LEAST_SPREAD**2)))


def _shape(g: Graph, mask: Tensor) -> Tensor:
    """The area between the outline and the ellipse with the same moments, as a share of the fruit's."""
    weights, area = g.normalised(mask), g.op("Max", g.total(mask), 1.0)

    def mean(x: Tensor | np.ndarray) -> Tensor:
        return g.total(g.op("Mul", x, weights))

    def standardised(x: Tensor) -> Tensor:
        return g.op("Div", x, g.op("Sqrt", g.op("Max", mean(g.square(x)), 1e-4)))

    y, x = (g.op("Sub", axis, mean(axis)) for axis in np.mgrid[: 2 * CELLS, : 2 * CELLS].reshape(2, 1, 1, -1) / CELLS)
    x = standardised(x)
    y = standardised(g.op("Sub", y, g.op("Mul", x, mean(g.op("Mul", x, y)))))
    depth = g.op("Sub", 2.0, g.op("Sqrt", g.op("Add", g.square(x), g.square(y))))  # its rim is two deviations out
    depth_px = g.op("Mul", depth, g.op("Sqrt", g.op("Div", area, 4 * np.pi)))
    ellipse = g.op("HardSigmoid", depth_px, alpha=1.0, beta=0.5)
    return g.op("Flatten", g.op("Div", g.total(g.op("Abs", g.op("Sub", ellipse, mask))), area))
