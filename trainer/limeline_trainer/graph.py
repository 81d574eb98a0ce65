"""A few lines of ONNX, so that a graph can be built from plain arrays with no torch."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from limeline.crop.square import CROP_SHAPE
from limeline.engine.half import HALF_SAFE
from limeline.engine.interface import INPUT

_OPSET, _IR_VERSION = 17, 8  # what TensorRT 10.3 on JetPack 6 reads
_FLOAT = TensorProto.FLOAT
Tensor = str


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Tensor | ArrayLike, half_safe: bool = False, **options: Any) -> Tensor:
        """Add a node. An input that is not a tensor's name becomes a constant."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"{kind}{len(self._nodes)}"
        name = (HALF_SAFE if half_safe else "") + output
        self._nodes.append(helper.make_node(kind, names, [output], name, **options))
        return output

    def conv(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, stride: int = 1, **options: Any
    ) -> Tensor:
        """A convolution that keeps the size, but for its stride."""
        constants = [weight] if bias is None else [weight, bias]
        return self.op("Conv", x, *constants, pads=[weight.shape[-1] // 2] * 4, strides=[stride] * 2, **options)

    def planes(self) -> tuple[Tensor, Tensor]:
        """The crops as RGB and their masks, both from 0 to 1 and with channels first."""
        pixels = self.op("Mul", self.op("Transpose", self.op("Cast", INPUT, to=_FLOAT), perm=[0, 3, 1, 2]), 1 / 255)
        return self.op("Gather", pixels, [2, 1, 0], axis=1), self.op("Slice", pixels, [3], [4], [1])

    def square(self, x: Tensor) -> Tensor:
        return self.op("Mul", x, x)

    def pool(self, x: Tensor, side: int) -> Tensor:
        return self.op("AveragePool", x, kernel_shape=[side] * 2, strides=[side] * 2)

    def cells(self, x: Tensor) -> Tensor:
        """A map as (batch, channels, cells)."""
        return self.op("Reshape", x, [0, 0, -1])

    def total(self, cells: Tensor) -> Tensor:
        return self.op("ReduceSum", cells, [2])

    def normalised(self, cells: Tensor) -> Tensor:
        return self.op("Div", cells, self.op("Max", self.total(cells), 1e-3))

    def export(
        self, inputs: dict[Tensor, np.ndarray] | None = None, any_batch: bool = True, /, **outputs: Tensor
    ) -> bytes:
        """As much of the graph as these outputs need. It starts from the crops, or from tensors like `inputs`."""
        sources = [helper.make_tensor_value_info(INPUT, TensorProto.UINT8, ["batch", *CROP_SHAPE])]
        if inputs:
            sources = [
                helper.make_tensor_value_info(
                    name,
                    TensorProto.UINT8 if like.dtype == np.uint8 else _FLOAT,
                    ["batch" if any_batch else len(like), *like.shape[1:]],
                )
                for name, like in inputs.items()
            ]
        needed = set(outputs.values())
        nodes: list[onnx.NodeProto] = []
        for node in reversed(self._nodes):
            if node.output[0] in needed and node.output[0] not in (inputs or ()):
                needed.update(node.input)
                nodes.insert(0, node)
        nodes += [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        weights = [weight for weight in self._weights if weight.name in needed]
        results = [helper.make_tensor_value_info(name, _FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes, "limeline", sources, results, weights),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        del model.graph.value_info[:]
        return model.SerializeToString()

    def _constant(self, values: ArrayLike) -> Tensor:
        array = np.asarray(values)
        name = f"constant{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(array.astype("f4" if array.dtype.kind == "f" else "i8"), name))
        return name
