"""A few lines of ONNX, so that a graph can be built from plain arrays with no torch."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from limeline.crop import CROP_SHAPE
from limeline.engine.half import HALF_SAFE
from limeline.engine.interface import INPUT

_OPSET, _IR_VERSION = 17, 8  # what TensorRT 10.3 on JetPack 6 reads
Tensor = str


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Tensor | np.ndarray | float, half_safe: bool = False, **options: Any) -> Tensor:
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
        pixels = self.op("Transpose", self.op("Cast", INPUT, to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
        pick = np.eye(4)[:, :, None, None] / 255
        return self.conv(pixels, pick[[2, 1, 0]]), self.conv(pixels, pick[[3]])

    def export(self, **outputs: Tensor) -> bytes:
        """As much of the graph as these outputs need."""
        nodes = [*self._nodes, *(helper.make_node("Identity", [x], [name]) for name, x in outputs.items())]
        needed = set(outputs)
        for node in reversed(nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        nodes = [node for node in nodes if node.output[0] in needed]
        weights = [weight for weight in self._weights if weight.name in needed]
        source = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, ["batch", *CROP_SHAPE])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes, "limeline", [source], results, weights),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        del model.graph.value_info[:]
        return model.SerializeToString()

    def _constant(self, values: np.ndarray | float) -> Tensor:
        array = np.asarray(values)
        name = f"constant{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(array.astype("f4" if array.dtype.kind == "f" else "i8"), name))
        return name
