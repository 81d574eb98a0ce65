"""The exact mask of one view, from its coarse outline and the belt behind it."""

import cv2
import numpy as np

from limeline.segment.belt import BeltModel
from limeline.segment.contrast import contrast
from limeline.segment.detection import Cutout, Detection
from limeline.segment.scale import shrink, square
from limeline.segment.shapes import mend, outlines

_LONGEST_PX = 280  # more detail than this is lost in the crop
_STEPS = 16  # to each unit of contrast, which is worked on in 8 bits


def cut_from_belt(image: np.ndarray, detection: Detection, belt: BeltModel) -> Cutout:
    """A window of the image around a whole object, and the object's mask in it."""
    factor = detection.factor
    x0, y0, x1, y1 = detection.window(2 * factor + 1, image, factor)
    window, shrunk = shrink(image[y0:y1, x0:x1], _LONGEST_PX)
    under = np.s_[y0 // factor : y1 // factor, x0 // factor : x1 // factor]
    behind = tuple(cv2.resize(plane[under], window.shape[1::-1]) for plane in belt.planes)
    coarse = detection.coarse_mask((x0, y0), window.shape, shrunk)
    seen, reach_px = contrast(window, behind, belt.relief, factor / shrunk), max(factor // shrunk, 1)
    levels = cv2.convertScaleAbs(np.maximum(seen.bold, 0), alpha=_STEPS)
    if cv2.countNonZero(cv2.threshold(levels, _STEPS, 255, cv2.THRESH_BINARY)[1] & coarse) < 0.8 * cv2.countNonZero(
        coarse
    ):
        levels = cv2.max(levels, cv2.convertScaleAbs(np.maximum(seen.shade, 0), alpha=_STEPS))  # a grey thing
    # Blur spreads an edge both ways, so the true rim is where the contrast is half of that just inside.
    half = cv2.max(cv2.dilate(levels, square(5)) >> 1, 0.8 * _STEPS)
    mask = cv2.compare(levels, half, cv2.CMP_GT) & cv2.dilate(coarse, square(2 * reach_px + 1))
    mask |= cv2.erode(coarse, square(4 * reach_px + 1))
    found = outlines(cv2.threshold(cv2.blur(mask, (5, 5)), 127, 255, cv2.THRESH_BINARY)[1])
    return window, mend(max(found, key=len), mask.shape) if found else coarse, shrunk
