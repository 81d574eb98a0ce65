"""The exact mask of one view, from its coarse outline and the belt behind it."""

import cv2
import numpy as np

from limeline.segment.belt import BeltModel
from limeline.segment.contrast import Contrast, contrast
from limeline.segment.detection import Cutout, Detection
from limeline.segment.scale import shrink, square
from limeline.segment.shapes import mend, outlines

_LONGEST_PX = 280  # more detail than this is lost in the crop
_SMALL_PX = 72  # a window that is worked on as it is
_STEPS = 16  # to each unit of contrast, which is worked on in 8 bits


def cut_from_belt(image: np.ndarray, detection: Detection, belt: BeltModel) -> Cutout:
    """A window of the image around a whole object, and the object's mask in it."""
    factor = detection.factor
    x0, y0, x1, y1 = detection.window(2 * factor + 1, image, factor)
    window, shrunk = shrink(image[y0:y1, x0:x1], _LONGEST_PX)
    # The rim is placed between the pixels of a copy of half the size, which is as exact and half the work.
    halve = max(window.shape) > _SMALL_PX and shrunk < factor
    small, again = shrink(window, max(window.shape) // 2) if halve else (window, 1)
    under, zoom = np.s_[y0 // factor : y1 // factor, x0 // factor : x1 // factor], factor / (shrunk * again)
    behind = tuple(cv2.resize(plane[under], small.shape[1::-1]) for plane in belt.planes)
    coarse = detection.coarse_mask((x0, y0), small.shape, shrunk * again)
    cover = _cover(contrast(small, behind, belt.relief, zoom), coarse, max(int(zoom), 1), 3 if halve else 5)
    mask = cv2.threshold(cv2.resize(cover, window.shape[1::-1]), 127, 255, cv2.THRESH_BINARY)[1]
    if found := outlines(mask):
        return window, mend(max(found, key=len), mask.shape), shrunk
    return window, detection.coarse_mask((x0, y0), window.shape, shrunk), shrunk


def _cover(seen: Contrast, coarse: np.ndarray, reach_px: int, blur_px: int) -> np.ndarray:
    """How much of each pixel the object covers, from 0 to 255."""
    levels = _in_steps(seen.bold)
    bold_px = cv2.countNonZero(cv2.threshold(levels, _STEPS, 255, cv2.THRESH_BINARY)[1] & coarse)
    if bold_px < 0.8 * cv2.countNonZero(coarse):
        levels = cv2.max(levels, _in_steps(seen.shade))  # a grey thing
    # Blur spreads an edge both ways, so the true rim is where the contrast is half of that just inside.
    inside = cv2.max(cv2.dilate(levels, square(blur_px)), 1.6 * _STEPS)
    cover = cv2.divide(cv2.addWeighted(levels, 1, inside, -0.25, 0), inside, scale=2 * 255)
    cover &= cv2.dilate(coarse, square(2 * reach_px + 1))
    cover |= cv2.erode(coarse, square(4 * reach_px + 1))
    return cv2.blur(cover, (blur_px, blur_px))


def _in_steps(measure: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(measure, _STEPS, measure, 0, 0, dtype=cv2.CV_8U)
