"""Makes a graph's convolutions FP16. TensorRT 11 takes precision from the graph's types alone."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Nodes named so may run in FP16. The rest hold sums of squares, which would overflow it.
HALF_SAFE = "half_safe/"


def to_half(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    outputs = {output.name for output in model.graph.output}
    nodes: list[onnx.NodeProto] = []
    halves: set[str] = set()  # tensors that have an FP16 twin
    only_half: set[str] = set()

    def half(name: str) -> str:
        if name not in halves:
            halves.add(name)
            if name in weights:
                values = numpy_helper.to_array(weights[name]).astype(np.float16)
                model.graph.initializer.append(numpy_helper.from_array(values, f"{name}.half"))
            else:
                nodes.append(helper.make_node("Cast", [name], [f"{name}.half"], to=TensorProto.FLOAT16))
        return f"{name}.half"

    def widen(names: set[str]) -> None:
        for name in sorted(names & only_half):
            only_half.remove(name)
            nodes.append(helper.make_node("Cast", [f"{name}.half"], [name], to=TensorProto.FLOAT))

    for node in model.graph.node:
        if node.name.startswith(HALF_SAFE):
            node.input[:] = [half(name) for name in node.input]
            halves.update(node.output)
            only_half.update(node.output)
            node.output[:] = [f"{name}.half" for name in node.output]
        else:
            widen(set(node.input))
        nodes.append(node)
    widen(outputs)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in model.graph.initializer if tensor.name in used]
    rebuilt = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, kept)
    return helper.make_model(rebuilt, ir_version=model.ir_version, opset_imports=model.opset_import).SerializeToString()
