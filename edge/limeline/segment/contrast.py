"""How far each pixel is from the belt. Nothing here knows the colour of fruit.

Each measure is scaled so that 1 is as much as shadows, wear and video noise account for.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.scale import square

Planes = tuple[np.ndarray, ...]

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
    brighter: np.ndarray
    darker: np.ndarray
    belt_level: np.ndarray

    @functools.cached_property
    def shade(self) -> np.ndarray:
        """Brighter or darker at all: a shadow, or a grey thing on a grey belt."""
        return np.maximum(self.brighter, self.darker) / (_FAINT_LEVELS + _FAINT_SHARE * self.belt_level)


@dataclass(frozen=True)
class Relief:
    """How a surface of rollers or cups varies in brightness as it passes, once its thin gaps are bridged."""

    low: float = 1.0
    high: float = 1.0
    gap_px: int = 0


FLAT = Relief()


def contrast(image: np.ndarray, known: Planes, relief: Relief = FLAT, zoom: float = 1.0) -> Contrast:
    """`image` is uint8 BGR, and `known` the same view of the empty belt, `zoom` times the size of the overview."""
    seen = opponent(image)
    level, belt_level = seen[0], known[0]
    if relief == FLAT:
        brighter = level - belt_level
        darker = -brighter
    else:
        brighter = bridged(level, cv2.MORPH_OPEN, relief.gap_px * zoom) - relief.high * belt_level
        darker = relief.low * belt_level - bridged(level, cv2.MORPH_CLOSE, relief.gap_px * zoom)
    bold = hue_gap(seen, known, relief.high)
    np.maximum(bold, brighter * (1 / _BRIGHTER_LEVELS), out=bold)
    np.maximum(bold, darker / ((1 - _DEEPEST_SHADOW) * relief.low * belt_level + _DARKER_LEVELS), out=bold)
    return Contrast(bold, brighter, darker, belt_level)


def opponent(image: np.ndarray) -> Planes:
    return cv2.split(cv2.transform(image.astype(np.float32, copy=False), _OPPONENT))


def hue_gap(seen: Planes, known: Planes, brightest: float) -> np.ndarray:
    """How far the colour is from the known one in any shade, and in up to `brightest` times its light."""
    lit = cv2.min((seen[0] + 1) / (known[0] + 1), brightest)
    gap = cv2.magnitude(seen[1] - lit * known[1], seen[2] - lit * known[2])
    return gap / (_COLOUR_LEVELS + _COLOUR_SHARE * cv2.magnitude(known[1], known[2]))


def bridged(level: np.ndarray, operation: int, width_px: float) -> np.ndarray:
    """Without its thin dark lines (MORPH_CLOSE) or its thin bright ones (MORPH_OPEN)."""
    edge = 255 if operation == cv2.MORPH_CLOSE else 0  # a line along the frame's edge is thin too
    framed = cv2.copyMakeBorder(level, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=edge)
    return cv2.morphologyEx(framed, operation, square(int(width_px) | 1))[1:-1, 1:-1]


def above(measure: np.ndarray, limit: float) -> np.ndarray:
    """A mask of 0 and 255."""
    return (measure > limit).view(np.uint8) * np.uint8(255)


def largest_channel(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return cv2.max(blue, cv2.max(green, red))


def relight(belt: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The belt in the light of `image`, since lamps flicker and cameras adjust.

    Fruit may cover most of the view, so the light is judged only where the belt's hue shows.
    """
    seen, known = (each[3::8, 3::8].reshape(-1, 3).T.copy() for each in (image, belt))
    ratios = (seen + np.float32(1)) / (known + 1)
    least, most = ratios.min(axis=0), ratios.max(axis=0)
    gain = _middle(ratios, most < 1.2 * least)
    gain = _middle(ratios, (least > 0.88 * gain.min()) & (most < 1.12 * gain.max()))
    # A greater change is a failed lamp or a covered lens, and must not look like an empty belt.
    return cv2.transform(belt, np.diag(np.clip(gain, 0.6, 1.6)))


def _middle(ratios: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    some = ratios[:, chosen] if np.count_nonzero(chosen) > 0.05 * len(chosen) else ratios
    return np.partition(some, some.shape[1] // 2, axis=1)[:, some.shape[1] // 2]
