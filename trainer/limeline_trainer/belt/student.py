"""The student: a tiny U-shaped network, fitted from scratch with numpy, so that it needs no torch and no weights.

For each cell of 2×2 pixels it gives the chance of being inside an object, and of being in its core.
Arrays are (batch, height, width, channels).
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto

from limeline.segment.detector import INPUT, OUTPUT
from limeline_trainer.graph import Graph, Tensor

_FINE, _COARSE = 16, 32  # channels
# Name: the side of its kernel, the gap between its taps, and its channels in and out.
_LAYERS = {
    "stem": (3, 1, 12, _FINE),
    "down": (1, 1, 4 * _FINE, _COARSE),
    "near": (3, 1, _COARSE, _COARSE),
    "far": (3, 2, _COARSE, _COARSE),
    "join": (3, 1, _COARSE, _COARSE),
    "up": (1, 1, _COARSE, 4 * _FINE),
    "mix": (1, 1, _FINE, _FINE),
    "head": (1, 1, _FINE, 2),
}
# From the roots of blue, green and red to brightness and two axes of hue, each with a spread of about 1.
_AXES = np.array([[1.7, 0, -9], [1.7, -8, 4.5], [1.7, 8, 4.5]], np.float32) / 255**0.5
Weights = dict[str, np.ndarray]  # for each layer, a row for each tap and channel, and a last one for the bias
Backward = Callable[[np.ndarray], np.ndarray]


class Student:
    def __init__(self, images: np.ndarray, rng: np.random.Generator) -> None:
        self._centre = (np.sqrt(images, dtype=np.float32) @ _AXES).reshape(-1, 3).mean(axis=0, dtype=float)
        self.weights: Weights = {}
        for name, (side, _, inputs, outputs) in _LAYERS.items():
            taps = side * side * inputs
            kernel = rng.normal(0, (0.01 if name == "head" else 1 / taps) ** 0.5, (taps, outputs))
            self.weights[name] = np.vstack([kernel, np.zeros(outputs)]).astype(np.float32)

    def gradients(self, images: np.ndarray, targets: np.ndarray, emphasis: np.ndarray) -> Weights:
        """Of the cross-entropy, summed over the cells with that emphasis."""
        found: Weights = {}

        def layer(name: str, x: np.ndarray) -> tuple[np.ndarray, Backward]:
            side, gap, inputs, outputs = _LAYERS[name]
            kernel, columns = self.weights[name][:-1], _columns(x, side, gap)

            def backward(slope: np.ndarray) -> np.ndarray:
                rows = slope.reshape(-1, outputs)
                found[name] = np.vstack([columns.T @ rows, np.ones(len(rows), np.float32) @ rows])
                if name == "stem":
                    return slope
                turned = kernel.reshape(side * side, inputs, outputs)[::-1].transpose(0, 2, 1).reshape(-1, inputs)
                return (_columns(slope, side, gap) @ turned).reshape(x.shape)

            y = columns @ kernel
            y += self.weights[name][-1]
            return y.reshape(*x.shape[:3], outputs), backward

        def active(name: str, x: np.ndarray) -> tuple[np.ndarray, Backward]:
            y, backward = layer(name, x)
            np.maximum(y, 0, out=y)
            return y, lambda slope: backward(slope * (y > 0))

        fine, stem = active("stem", _folded(np.sqrt(images) @ _AXES - self._centre.astype(np.float32)))
        coarse, down = active("down", _folded(fine))
        blocks = []
        for name in ("near", "far", "join"):
            more, block = active(name, coarse)
            coarse = coarse + more
            blocks.append(block)
        context, up = layer("up", coarse)
        mixed, mix = active("mix", fine + _unfolded(context))
        logits, head = layer("head", mixed)

        fine_slope = mix(head((0.5 + 0.5 * np.tanh(logits / 2) - targets) * emphasis))
        slope = up(_folded(fine_slope))
        for block in reversed(blocks):
            slope = slope + block(slope)
        stem(fine_slope + _unfolded(down(slope)))
        return found

    def export(self, size: tuple[int, int]) -> bytes:
        """The same network in ONNX, for one BGR picture of that width and height."""
        g = Graph()

        def layer(name: str, x: Tensor) -> Tensor:
            side, gap, inputs, outputs = _LAYERS[name]
            kernel = self.weights[name][:-1].reshape(side, side, inputs, outputs).transpose(3, 2, 0, 1)
            return g.op("Conv", x, kernel, self.weights[name][-1], pads=[side // 2 * gap] * 4, dilations=[gap] * 2)

        roots = g.op("Sqrt", g.op("Transpose", g.op("Cast", INPUT, to=TensorProto.FLOAT), perm=[0, 3, 1, 2]))
        colours = g.op("Conv", roots, _AXES.T[..., None, None], -self._centre)
        fine = g.op("Relu", layer("stem", g.op("SpaceToDepth", colours, blocksize=2)))
        coarse = g.op("Relu", layer("down", g.op("SpaceToDepth", fine, blocksize=2)))
        for name in ("near", "far", "join"):
            coarse = g.op("Add", coarse, g.op("Relu", layer(name, coarse)))
        context = g.op("DepthToSpace", layer("up", coarse), blocksize=2)
        chances = g.op("Sigmoid", layer("head", g.op("Relu", layer("mix", g.op("Add", fine, context)))))
        return g.export({INPUT: np.zeros((1, size[1], size[0], 3), np.uint8)}, False, **{OUTPUT: chances})


def _columns(x: np.ndarray, side: int, gap: int) -> np.ndarray:
    """A row for each cell, with all that a kernel sees there."""
    if side > 1:
        batch, height, width, channels = x.shape
        padded = np.zeros((batch, height + 2 * gap, width + 2 * gap, channels), np.float32)
        padded[:, gap:-gap, gap:-gap] = x
        windows = sliding_window_view(padded, (2 * gap + 1,) * 2, axis=(1, 2))[..., ::gap, ::gap]
        return windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, side * side * channels)
    return x.reshape(-1, x.shape[3])


def _folded(x: np.ndarray) -> np.ndarray:
    """Each 2×2 block as one cell with four times the channels."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height // 2, 2, width // 2, 2 * channels).swapaxes(2, 3)
    return blocks.reshape(batch, height // 2, width // 2, 4 * channels)


def _unfolded(x: np.ndarray) -> np.ndarray:
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height, width, 2, channels // 2).swapaxes(2, 3)
    return blocks.reshape(batch, 2 * height, 2 * width, channels // 4)
