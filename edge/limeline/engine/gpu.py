"""The TensorRT back end: pinned buffers for the largest batch, and one stream."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from limeline.engine.interface import Outputs
from limeline.engine.plan import MAX_BATCH, build_plan, plan_path, read_plan, trt_logger, write_plan
from limeline.errors import Fault, InputError, first_line

log = logging.getLogger(__name__)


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
        self._host: dict[str, np.ndarray] = {}
        self._device: dict[str, Any] = {}
        with gpu.current():
            self._engine = gpu.load(graph)
            self._context = _checked(self._engine.create_execution_context(), "create a context")
            self._stream = gpu.cuda.Stream()
            self._allocate()

    def infer(self, crops: np.ndarray) -> Outputs:
        return Outputs(*self.run(crops, Outputs._fields))

    def run(self, batch: np.ndarray, outputs: Sequence[str]) -> list[np.ndarray]:
        """Any of the graph's outputs, by name. The others stay on the GPU."""
        results = [np.empty((len(batch), *self._host[name].shape[1:]), np.float32) for name in outputs]
        most = len(self._host[self._input])
        with self._gpu.current():
            for start in range(0, len(batch), most):
                chunk = batch[start : start + most]
                self._execute(chunk, outputs)
                for name, result in zip(outputs, results, strict=True):
                    result[start : start + most] = self._host[name][: len(chunk)]
        return results

    def close(self) -> None:
        with contextlib.suppress(Fault), self._gpu.current():
            self._context = self._engine = self._stream = None
            self._device.clear()
            self._host.clear()

    def _allocate(self) -> None:
        cuda, trt, engine = self._gpu.cuda, self._gpu.trt, self._engine
        types = {trt.uint8: np.uint8, trt.float32: np.float32}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            batch, *shape = engine.get_tensor_shape(name)
            shape = [MAX_BATCH if batch < 0 else batch, *shape]
            self._host[name] = cuda.pagelocked_empty(tuple(shape), types[engine.get_tensor_dtype(name)])
            self._device[name] = cuda.mem_alloc(self._host[name].nbytes)
            _checked(self._context.set_tensor_address(name, int(self._device[name])), f"bind {name}")
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self._input = name

    def _execute(self, chunk: np.ndarray, outputs: Sequence[str]) -> None:
        cuda, count = self._gpu.cuda, len(chunk)
        staged = self._host[self._input][:count]
        staged[:] = chunk
        _checked(self._context.set_input_shape(self._input, staged.shape), f"take a batch of {count}")
        cuda.memcpy_htod_async(self._device[self._input], staged, self._stream)
        _checked(self._context.execute_async_v3(self._stream.handle), "run the engine")
        for name in outputs:
            cuda.memcpy_dtoh_async(self._host[name][:count], self._device[name], self._stream)
        self._stream.synchronize()


def _checked(result: Any, action: str) -> Any:
    """TensorRT reports most failures by returning False or None."""
    if result is None or result is False:
        raise Fault(f"TensorRT could not {action}.")
    return result
