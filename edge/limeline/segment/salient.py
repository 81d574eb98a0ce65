"""Cutting out with rembg's u2netp, which needs no belt but takes about a tenth of a second."""

import contextlib
import functools
import io
import threading
from typing import Any

import cv2
import numpy as np
from PIL import Image

from limeline.errors import InputError, first_line
from limeline.segment.detection import Cutout, Detection
from limeline.segment.scale import square
from limeline.segment.shapes import filled, outlines

_MEAN, _STD, _INPUT_PX = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), (320, 320)
_loading = threading.Lock()


def load_rembg() -> Any:
    with _loading:
        return _session()


@functools.cache
def _session() -> Any:
    import onnxruntime
    import rembg

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False  # it would hold on to 300 MB
    options.log_severity_level = 4
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return rembg.sessions.u2netp.U2netpSession("u2netp", options)
    except OSError as error:
        raise InputError(
            "Cannot download rembg's u2netp weights. Connect to the internet once, "
            "or put u2netp.onnx in a folder and set U2NET_HOME to it."
        ) from error
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise InputError(
            f"Cannot load rembg's u2netp.onnx: {first_line(error)}. Delete it, and it is downloaded again."
        ) from error


def salience(image: np.ndarray) -> np.ndarray:
    """The chance that each pixel belongs to the salient object.

    rembg's own `predict` stretches this to the full range, which makes a fruit out of an empty belt.
    """
    session = load_rembg()
    feed = session.normalize(Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)), _MEAN, _STD, _INPUT_PX)
    return cv2.resize(session.inner_session.run(None, feed)[0][0, 0], image.shape[1::-1])


def cut_with_rembg(image: np.ndarray, detection: Detection) -> Cutout | None:
    """A window around a whole object, and rembg's mask of it. None if rembg does not find that object."""
    margin_px = 0.3 * detection.area_px**0.5
    x0, y0, x1, y1 = detection.window(margin_px, image)
    window = image[y0:y1, x0:x1]
    coarse = detection.coarse_mask((x0, y0), window.shape)
    near = cv2.dilate(coarse, square(int(margin_px / 2) | 1))  # keeps the neighbours out
    found = outlines(near * (salience(window) > 0.5))
    outline = max(found, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < 0.7 * detection.area_px:
        return None
    return window, filled(outline, window.shape), 1
