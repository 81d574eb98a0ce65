"""Builds a TensorRT plan from an ONNX graph, and caches it. One code path serves TensorRT 10 and 11."""

import functools
import hashlib
import logging
from pathlib import Path
from typing import Any

from limeline.errors import Fault, first_line
from limeline.state.storage import state_folder, write_atomically

log = logging.getLogger(__name__)
# A change of batch size is slow, and a size's first use may take seconds. So batches are padded to a few.
BATCHES = (4, 16, 64)
_DIGEST_BYTES = 32


@functools.cache
def trt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, so that one must live as long as the process."""
    return trt.Logger(trt.Logger.ERROR)


def build_plan(trt: Any, graph: bytes) -> bytes:
    builder = trt.Builder(trt_logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse(graph):
        cause = parser.get_error(0).desc() if parser.num_errors else "no cause given"
        raise Fault(f"TensorRT cannot read the graph: {first_line(cause)}.")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # or FP32 would be no more exact than FP16
    source = network.get_input(0)
    if source.shape[0] < 0:
        profile = builder.create_optimization_profile()
        profile.set_shape(source.name, *((n, *tuple(source.shape)[1:]) for n in BATCHES))
        if config.add_optimization_profile(profile) < 0:
            raise Fault("TensorRT refused the range of batch sizes.")
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise Fault("TensorRT could not build an engine for this GPU.")
    return bytes(plan)


def plan_path(trt: Any, gpu: str, graph: bytes) -> Path:
    """A plan suits one graph, one version of TensorRT and one kind of GPU."""
    key = hashlib.sha256(f"{trt.__version__} {gpu} {BATCHES} ".encode() + graph).hexdigest()
    return state_folder() / "engines" / f"{key[:24]}.plan"


def read_plan(path: Path) -> bytes | None:
    """None if it is missing or damaged. TensorRT may crash on a damaged plan, so it never sees one."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, plan = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    return plan if hashlib.sha256(plan).digest() == digest else None


def write_plan(path: Path, plan: bytes) -> None:
    try:
        write_atomically(path, hashlib.sha256(plan).digest() + plan)
    except OSError as error:
        log.warning("Cannot cache the engine in %s: %s. Each start will build it.", path.parent, first_line(error))
