"""Measures of one BGR picture, for aiming a camera and for judging its light."""

import cv2
import numpy as np

CLIPPED_LEVEL = 253  # compression leaves a saturated pixel a little short of 255
_MEASURED_PIXELS = 250_000
_EDGE_SHARE = 0.001
_LEAST_EDGE_LEVELS = 12


def sharpness(image: np.ndarray) -> float:
    """From 0 to 1: about one over the width in pixels of the strongest edges. 0 if the picture has no edge.

    It is a ratio of steps, so it changes with the focus and not with the light. The softer of the two
    directions counts, since motion blurs only one.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    stride = _stride(image)
    found = [_steepness(lines) for lines in (grey[::stride], grey.T[::stride])]
    return min((value for value in found if value is not None), default=0.0)


def clipping(image: np.ndarray) -> float:
    """The share of pixels with a saturated channel, whose colour is therefore lost."""
    lines = np.ascontiguousarray(image[:: _stride(image)])
    unclipped = cv2.inRange(lines, (0, 0, 0), (CLIPPED_LEVEL - 1,) * 3)
    return 1 - cv2.countNonZero(unclipped) / unclipped.size


def brightness(image: np.ndarray) -> float:
    """The mean grey level, from 0 to 255."""
    return float(cv2.cvtColor(np.ascontiguousarray(image[:: _stride(image)]), cv2.COLOR_BGR2GRAY).mean())


def _stride(image: np.ndarray) -> int:
    return max(1, image.shape[0] * image.shape[1] // _MEASURED_PIXELS)


def _steepness(lines: np.ndarray) -> float | None:
    """The largest steps between neighbours, as a share of the largest across a whole edge."""
    levels = lines.astype(np.int16)
    reach = min(16, levels.shape[1] // 2)
    step, rise = (np.quantile(np.abs(levels[:, gap:] - levels[:, :-gap]), 1 - _EDGE_SHARE) for gap in (1, reach))
    return min(1.0, float(step / rise)) if rise >= _LEAST_EDGE_LEVELS else None
