"""Stand-ins for pycuda and TensorRT, so that the run path is tested with no GPU.

The TensorRT one reads and writes device memory through the driver, and runs the graph in ONNX Runtime.
Copies happen only when the stream is waited for, as on a GPU.
"""

from types import SimpleNamespace

import numpy as np
import onnxruntime


class Driver:
    class Error(Exception):
        pass

    def __init__(self):
        self.memory, self.queued, self.pinned = {}, [], []
        self.pushed = self.downloads = self.uploads = 0
        self.broken = False

    def init(self):
        pass

    def Device(self, index):
        return SimpleNamespace(name=lambda: "Stand-in", retain_primary_context=lambda: self)

    def push(self):
        self.pushed += 1

    def pop(self):
        self.pushed -= 1

    def Stream(self):
        return SimpleNamespace(handle=1, synchronize=self.synchronize)

    @property
    def Context(self):
        return self

    def synchronize(self):
        queued, self.queued = self.queued, []
        if self.broken:
            raise self.Error("cuStreamSynchronize failed: an illegal memory access was encountered")
        for copy, arguments in queued:
            copy(*arguments)

    def pagelocked_empty(self, shape, dtype):
        self.pinned.append(np.full(shape, 77, dtype))
        return self.pinned[-1]

    def mem_alloc(self, size):
        assert self.pushed
        self.memory[len(self.memory) + 1] = np.full(size, 255, np.uint8)  # NaN, if read as floats
        return len(self.memory) << 32

    def at(self, address, size):
        assert address % 256 == 0
        return self.memory[address >> 32][address & 0xFFFFFFFF :][:size]

    def memcpy_htod(self, address, host):
        self.at(address, host.nbytes)[:] = host.reshape(-1).view(np.uint8)

    def memcpy_dtoh(self, host, address):
        host.reshape(-1).view(np.uint8)[:] = self.at(address, host.nbytes)

    def memcpy_htod_async(self, address, host, stream):
        assert self.pushed and any(host.base is buffer for buffer in self.pinned)
        self.uploads += 1
        self.queued.append((self.memcpy_htod, (address, host)))

    def memcpy_dtoh_async(self, host, address, stream):
        assert self.pushed and any(host.base is buffer for buffer in self.pinned)
        self.downloads += 1
        self.queued.append((self.memcpy_dtoh, (host, address)))


class TensorRt:
    """Its plan is the ONNX graph itself. Name a call in `failing`, and it returns as TensorRT's does on failure."""

    __version__ = "stand-in"
    uint8, float32 = "tensor(uint8)", "tensor(float)"
    TensorIOMode = SimpleNamespace(INPUT="input", OUTPUT="output")

    def __init__(self, driver):
        self.driver, self.failing, self.built, self.half_error = driver, set(), 0, 0.0

    class Logger:
        ERROR = 1

        def __init__(self, level):
            pass

    def build(self, trt, graph):
        self.built += 1
        return graph

    def Runtime(self, logger):
        return self

    def deserialize_cuda_engine(self, plan):
        return None if "deserialize_cuda_engine" in self.failing else _Engine(self, plan)


class _Engine:
    def __init__(self, trt, plan):
        self.trt, self.session, self.half = trt, onnxruntime.InferenceSession(plan), b".half" in plan
        self.tensors = {tensor.name: tensor for tensor in self.session.get_inputs() + self.session.get_outputs()}
        self.num_io_tensors, self.input = len(self.tensors), self.session.get_inputs()[0].name
        self.addresses = {}

    def get_tensor_name(self, index):
        return list(self.tensors)[index]

    def get_tensor_shape(self, name):
        return [size if isinstance(size, int) else -1 for size in self.tensors[name].shape]

    def get_tensor_dtype(self, name):
        return self.tensors[name].type

    def get_tensor_mode(self, name):
        return "input" if name == self.input else "output"

    def create_execution_context(self):
        return None if "create_execution_context" in self.trt.failing else self

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return "set_tensor_address" not in self.trt.failing

    def set_input_shape(self, name, shape):
        self.shape = shape
        return "set_input_shape" not in self.trt.failing

    def execute_async_v3(self, stream):
        driver = self.trt.driver
        driver.Context.synchronize()
        batch = np.empty(self.shape, np.uint8 if self.get_tensor_dtype(self.input) == TensorRt.uint8 else np.float32)
        driver.memcpy_dtoh(batch, self.addresses[self.input])
        for name, values in zip(list(self.tensors)[1:], self.session.run(None, {self.input: batch}), strict=True):
            driver.memcpy_htod(self.addresses[name], values * np.float32(1 + self.trt.half_error if self.half else 1))
        return "execute_async_v3" not in self.trt.failing
