"""How far each pixel is from the belt. Nothing here knows the colour of fruit.

Each measure is scaled so that 1 is as much as shadows, wear and video noise account for.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Brightness, then two orthonormal axes of colour, all in 8-bit levels.
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -0.7071, 0.7071], [-0.8165, 0.4082, 0.4082]], np.float32)
_COLOUR_LEVELS = 12.0
_COLOUR_SHARE = 0.15  # wear fades a coloured belt, by more the stronger its colour is
_BRIGHTER_LEVELS = 36.0
_DEEPEST_SHADOW = 0.5  # the least share of the belt's brightness that a shadow leaves
_DARKER_LEVELS = 8.0
_FAINT_LEVELS, _FAINT_SHARE = 10.0, 0.12


@dataclass(frozen=True)
class Contrast:
    bold: np.ndarray  # another colour than the belt, or far brighter, or darker than a shadow
    shade: np.ndarray  # brighter or darker at all: a shadow, or a grey thing on a grey belt


def contrast(image: np.ndarray, belt: np.ndarray) -> Contrast:
    """`image` is uint8 BGR, and `belt` is the same view of the empty belt in float32."""
    level, red, yellow = cv2.split(cv2.transform(image.astype(np.float32), _OPPONENT))
    belt_level, belt_red, belt_yellow = cv2.split(cv2.transform(belt, _OPPONENT))
    lit = np.minimum((level + 1) / (belt_level + 1), 1)
    colour = cv2.magnitude(red - lit * belt_red, yellow - lit * belt_yellow)
    colour /= _COLOUR_LEVELS + _COLOUR_SHARE * cv2.magnitude(belt_red, belt_yellow)
    brighter = level - belt_level
    darker = -brighter / ((1 - _DEEPEST_SHADOW) * belt_level + _DARKER_LEVELS)
    bold = np.maximum(colour, np.maximum(brighter / _BRIGHTER_LEVELS, darker))
    return Contrast(bold, np.abs(brighter) / (_FAINT_LEVELS + _FAINT_SHARE * belt_level))


def above(measure: np.ndarray, limit: float) -> np.ndarray:
    """A mask of 0 and 255."""
    return (measure > limit).view(np.uint8) * np.uint8(255)


def largest_channel(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return cv2.max(blue, cv2.max(green, red))


def relight(belt: np.ndarray, image: np.ndarray, free: np.ndarray | None = None) -> np.ndarray:
    """The belt in the light of `image`, judged where `free` is set: lamps flicker and cameras adjust."""
    seen, known = image[::6, ::6].reshape(-1, 3), belt[::6, ::6].reshape(-1, 3)
    ratios = (seen + np.float32(1)) / (known + 1)
    if free is not None and free[::6, ::6].any():
        ratios = ratios[free[::6, ::6].ravel() > 0]
    # A greater change is a failed lamp or a covered lens, and must not look like an empty belt.
    return cv2.transform(belt, np.diag(np.clip(np.median(ratios, axis=0), 0.6, 1.6)))
