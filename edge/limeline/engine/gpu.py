"""The TensorRT back end: pinned buffers for the largest batch, and one stream."""

import contextlib
import logging
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from limeline.engine.interface import Outputs
from limeline.engine.plan import BATCHES, build_plan, plan_path, read_plan, trt_logger, write_plan
from limeline.errors import Fault, InputError, first_line

log = logging.getLogger(__name__)
_ALIGN_FLOATS = 64  # TensorRT wants each tensor on a multiple of 256 bytes


class Gpu:
    """The first CUDA device, with TensorRT."""

    def __init__(self) -> None:
        try:
            import pycuda.driver as cuda
            import tensorrt as trt
        except (ImportError, OSError) as error:
            raise Fault(f"TensorRT and pycuda cannot be loaded ({first_line(error)}).") from error
        self.cuda, self.trt = cuda, trt
        try:
            cuda.init()
            device = cuda.Device(0)
            self.name: str = device.name()
            self._context = device.retain_primary_context()
        except cuda.Error as error:
            raise Fault(f"No CUDA GPU works ({first_line(error)}).") from error

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """A context left pushed aborts the process at exit, so it is pushed only for the length of a call."""
        try:
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()
        except (self.cuda.Error, RuntimeError, TypeError) as error:  # TypeError: a TensorRT factory gave null
            raise Fault(f"The GPU failed: {first_line(error)}.") from error

    def load(self, graph: bytes) -> Any:
        """The graph's engine, from the cache or else built now."""
        path, runtime = plan_path(self.trt, self.name, graph), self.trt.Runtime(trt_logger(self.trt))
        plan = read_plan(path)
        if plan is None or (engine := runtime.deserialize_cuda_engine(plan)) is None:
            log.info("Building a TensorRT engine for the %s. This is done once, and may take minutes.", self.name)
            plan = build_plan(self.trt, graph)
            engine = _checked(runtime.deserialize_cuda_engine(plan), "load the engine")
            write_plan(path, plan)
        return engine


def gpu_present() -> bool:
    try:
        return bool(Gpu())
    except Fault:
        return False


def require_gpu() -> Gpu:
    try:
        return Gpu()
    except Fault as error:
        raise InputError(
            f"{error} Install limeline's gpu extra on a box with an NVIDIA GPU, or use --backend auto."
        ) from error


class TensorRtEngine:
    def __init__(self, gpu: Gpu, graph: bytes, precision: str) -> None:
        self.name = f"tensorrt {gpu.trt.__version__} ({gpu.name}, {precision})"
        self._gpu = gpu
        self._shapes: dict[str, tuple[int, ...]] = {}  # of one item of each output
        self._layout: tuple[int, tuple[str, ...]] | None = None
        self._needed: deque[int] = deque(maxlen=32)  # the size goes up at once, and down only after a while
        self._results: dict[str, np.ndarray] = {}
        with gpu.current():
            self._engine = gpu.load(graph)
            self._context = _checked(self._engine.create_execution_context(), "create a context")
            self._stream = gpu.cuda.Stream()
            self._allocate()
            for size in self._sizes:
                self._execute(self._host_in[:size], tuple(self._shapes))

    def infer(self, crops: np.ndarray) -> Outputs:
        return Outputs(*self.run(crops, Outputs._fields))

    def run(self, batch: np.ndarray, outputs: Sequence[str]) -> list[np.ndarray]:
        """Any of the graph's outputs, by name. The others stay on the GPU."""
        results = [np.empty((len(batch), *self._shapes[name]), np.float32) for name in outputs]
        most = len(self._host_in)
        with self._gpu.current():
            for start in range(0, len(batch), most):
                self._execute(batch[start : start + most], tuple(outputs))
                for name, result in zip(outputs, results, strict=True):
                    result[start : start + most] = self._results[name][: len(batch) - start]
        return results

    def close(self) -> None:
        """Frees all while the context is current, which pycuda needs."""
        with contextlib.suppress(Fault), self._gpu.current():
            self._results.clear()
            for name in ("_context", "_engine", "_stream", "_wanted", "_host_in", "_host_out", "_gpu_in", "_gpu_out"):
                vars(self).pop(name, None)

    def _allocate(self) -> None:
        cuda, trt, engine = self._gpu.cuda, self._gpu.trt, self._engine
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            batch, *shape = engine.get_tensor_shape(name)
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                kind = np.uint8 if engine.get_tensor_dtype(name) == trt.uint8 else np.float32
                self._input, self._sizes = name, BATCHES if batch < 0 else (batch,)
                self._host_in = cuda.pagelocked_empty((self._sizes[-1], *shape), kind)
                self._host_in[:] = 0
            else:
                self._shapes[name] = tuple(shape)
        floats = sum(len(self._host_in) * math.prod(shape) + _ALIGN_FLOATS for shape in self._shapes.values())
        self._host_out = cuda.pagelocked_empty((floats,), np.float32)
        self._gpu_in, self._gpu_out = cuda.mem_alloc(self._host_in.nbytes), cuda.mem_alloc(self._host_out.nbytes)
        _checked(self._context.set_tensor_address(self._input, int(self._gpu_in)), "bind its input")

    def _lay_out(self, count: int, outputs: tuple[str, ...]) -> None:
        """Put the wanted outputs side by side at the start of the buffer, so that one small copy fetches them."""
        self._layout, start = None, 0
        _checked(self._context.set_input_shape(self._input, (count, *self._host_in.shape[1:])), f"take {count} at once")
        for name in (*outputs, *(name for name in self._shapes if name not in outputs)):
            end = start + count * math.prod(self._shapes[name])
            _checked(self._context.set_tensor_address(name, int(self._gpu_out) + 4 * start), f"bind {name}")
            self._results[name] = self._host_out[start:end].reshape(count, *self._shapes[name])
            if name in outputs:
                self._wanted = self._host_out[:end]
            start = end + -end % _ALIGN_FLOATS
        self._layout = count, outputs

    def _execute(self, chunk: np.ndarray, outputs: tuple[str, ...]) -> None:
        self._needed.append(next(size for size in self._sizes if size >= len(chunk)))
        if self._layout != (layout := (max(self._needed), outputs)):
            self._lay_out(*layout)
        cuda, staged = self._gpu.cuda, self._host_in[: len(chunk)]
        staged[:] = chunk
        cuda.memcpy_htod_async(self._gpu_in, staged, self._stream)
        _checked(self._context.execute_async_v3(self._stream.handle), "run the engine")
        cuda.memcpy_dtoh_async(self._wanted, self._gpu_out, self._stream)
        self._stream.synchronize()


def _checked(result: Any, action: str) -> Any:
    """TensorRT reports most failures by returning False or None."""
    if result is None or result is False:
        raise Fault(f"TensorRT could not {action}.")
    return result
