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
from limeline.segment.detection import Cutout, Detection
from limeline.segment.scale import square
from limeline.segment.shapes import filled, outlines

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
        from rembg.sessions.u2netp import U2netpSession

        engine = TensorRtEngine(Gpu(), Path(U2netpSession.download_models()).read_bytes(), "FP32")
        ball = _feed(cv2.circle(np.full((200, 200, 3), 120, np.uint8), (100, 100), 60, (40, 150, 90), -1))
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
        feed = _feed(image)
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


def cut_with_rembg(image: np.ndarray, detection: Detection) -> Cutout | None:
    """A window around a whole object, and rembg's mask of it. None if rembg does not find that object."""
    margin_px = 0.3 * detection.area_px**0.5
    x0, y0, x1, y1 = detection.window(margin_px, image)
    window = image[y0:y1, x0:x1]
    coarse = detection.coarse_mask((x0, y0), window.shape)
    near = cv2.dilate(coarse, square(int(margin_px / 2) | 1))  # keeps the neighbours out
    found = outlines(near * (load_rembg().salience(window) > 0.5))
    outline = max(found, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < 0.7 * detection.area_px:
        return None
    return window, filled(outline, window.shape), 1


@functools.cache
def _network() -> U2net | InputError:
    """A failure is kept too, or each image that is waiting would try the download again."""
    try:
        return U2net()
    except InputError as error:
        return error


def _feed(image: np.ndarray) -> np.ndarray:
    """What rembg's `normalize` gives, in a tenth of its time."""
    method = cv2.INTER_AREA if min(image.shape[:2]) > _INPUT_PX else cv2.INTER_CUBIC
    planes = np.array(cv2.split(cv2.resize(image, (_INPUT_PX,) * 2, interpolation=method))[::-1], np.float32)
    planes *= 1 / (max(planes.max(), 1) * _STD)
    return (planes - _MEAN / _STD)[None]


def _open_session() -> Any:
    import onnxruntime
    import pooch
    from rembg.sessions.u2netp import U2netpSession

    pooch.get_logger().setLevel(logging.WARNING)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.intra_op_num_threads = CORES
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return U2netpSession("u2netp", options).inner_session
    except OSError as error:
        raise InputError(
            "Cannot download rembg's u2netp weights. Connect to the internet once, "
            "or put u2netp.onnx in a folder and set U2NET_HOME to it."
        ) from error
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise InputError(
            f"Cannot load rembg's u2netp.onnx: {first_line(error)}. Delete it, and it is downloaded again."
        ) from error
