"""The exact mask of one view, from its coarse outline and the belt behind it."""

import cv2
import numpy as np

from limeline.segment.belt import BeltModel
from limeline.segment.contrast import above, contrast
from limeline.segment.detection import Cutout, Detection
from limeline.segment.scale import shrink, square
from limeline.segment.shapes import mend, outlines

_LONGEST_PX = 280  # more detail than this is lost in the crop


def cut_from_belt(image: np.ndarray, detection: Detection, belt: BeltModel) -> Cutout:
    """A window of the image around a whole object, and the object's mask in it."""
    empty = belt.empty
    factor = image.shape[1] // empty.shape[1]
    x0, y0, x1, y1 = detection.window(3 * factor + 1, image, factor)
    window, shrunk = shrink(image[y0:y1, x0:x1], _LONGEST_PX)
    behind = cv2.resize(empty[y0 // factor : y1 // factor, x0 // factor : x1 // factor], window.shape[1::-1])
    coarse = detection.coarse_mask((x0, y0), window.shape, shrunk)
    reach = square(2 * max(factor // shrunk, 1) + 1)
    seen = contrast(window, behind, belt.relief, factor / shrunk)
    bold = seen.bold
    if cv2.mean(above(bold, 1), coarse)[0] < 200:  # a grey thing, which only its shade shows
        bold = np.maximum(bold, seen.shade)
    # Blur spreads an edge both ways, so the true rim is where the contrast is half of that just inside.
    mask = above(bold - 0.5 * cv2.dilate(bold, square(5)), 0) & above(bold, 0.8)
    mask = mask & cv2.dilate(coarse, reach) | cv2.erode(coarse, reach, iterations=2)
    found = outlines(cv2.medianBlur(mask, 5))
    return window, mend(max(found, key=cv2.contourArea), mask.shape) if found else coarse, shrunk
