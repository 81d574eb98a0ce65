"""Cutting out with rembg's u2netp, which needs no belt but is slow on a CPU."""

import contextlib
import functools
import io
import logging
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from limeline.engine.gpu import Gpu, TensorRtEngine
from limeline.errors import Fault, InputError, first_line
from limeline.process.cores import CORES

log = logging.getLogger(__name__)
_MEAN, _STD = (np.array(values, np.float32)[:, None, None] for values in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
_INPUT_PX = 320
_lock = threading.RLock()  # one image at a time: each takes every core, and much memory


class U2net:
    def __init__(self) -> None:
        self._session = _open_session()
        self._input, self._output = self._session.get_inputs()[0].name, self._session.get_outputs()[0].name
        self.gpu: TensorRtEngine | None = None

    def move_to_gpu(self) -> None:
        """Raises Fault, and stays on the CPU, unless the GPU cuts out a ball as the CPU does."""
        engine = TensorRtEngine(Gpu(), weights_file().read_bytes(), "FP32")
        ball = network_input(cv2.circle(np.full((200, 200, 3), 120, np.uint8), (100, 100), 60, (40, 150, 90), -1))
        with _lock:
            gap = np.abs(engine.run(ball, [self._output])[0] - self._on_cpu(ball)).mean()
            if not gap < 0.005:
                engine.close()
                raise Fault(f"rembg's masks are off by {gap:.2g} on the GPU.")
            self.gpu = engine

    def salience(self, image: np.ndarray) -> np.ndarray:
        """The chance that each pixel belongs to the salient object.

        rembg's own `predict` stretches this to the full range, which makes a fruit out of an empty belt.
        """
        feed = network_input(image)
        with _lock:
            try:
                chance = self.gpu.run(feed, [self._output])[0] if self.gpu else self._on_cpu(feed)
            except Fault as error:
                log.error("%s The CPU takes over rembg.", error)
                self.gpu, chance = None, self._on_cpu(feed)
        return cv2.resize(chance[0, 0], image.shape[1::-1])

    def _on_cpu(self, feed: np.ndarray) -> np.ndarray:
        return self._session.run([self._output], {self._input: feed})[0]


def load_rembg(on_gpu: bool = False) -> U2net:
    with _lock:
        network = _network()
    if isinstance(network, InputError):
        raise network
    if on_gpu and not network.gpu:
        try:
            network.move_to_gpu()
        except Fault as error:
            log.warning("%s rembg runs on the CPU.", error)
    return network


@functools.cache
def _network() -> U2net | InputError:
    """A failure is kept too, or each image that is waiting would try the download again."""
    try:
        return U2net()
    except InputError as error:
        return error


def network_input(image: np.ndarray, side_px: int = _INPUT_PX) -> np.ndarray:
    """What rembg's `normalize` gives, in a tenth of its time."""
    method = cv2.INTER_AREA if min(image.shape[:2]) > side_px else cv2.INTER_CUBIC
    planes = np.array(cv2.split(cv2.resize(image, (side_px,) * 2, interpolation=method))[::-1], np.float32)
    planes *= 1 / (max(planes.max(), 1) * _STD)
    return (planes - _MEAN / _STD)[None]


def weights_file() -> Path:
    """Where rembg keeps u2netp.onnx. It is downloaded if it is missing."""
    import pooch
    from rembg.sessions.u2netp import U2netpSession

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return Path(U2netpSession.download_models())
    except OSError as error:
        raise InputError(
            "Cannot download rembg's u2netp weights. Connect to the internet once, "
            "or put u2netp.onnx in a folder and set U2NET_HOME to it."
        ) from error


def unreadable_weights(error: Exception) -> InputError:
    return InputError(f"Cannot load rembg's u2netp.onnx: {first_line(error)}. Delete it, and it is downloaded again.")


def _open_session() -> Any:
    import onnxruntime

    options, path = onnxruntime.SessionOptions(), weights_file()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.intra_op_num_threads = CORES
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise unreadable_weights(error) from error
