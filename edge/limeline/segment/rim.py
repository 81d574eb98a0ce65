"""Moves a rough outline onto the rim that the picture shows."""

import cv2
import numpy as np

from limeline.segment.shapes import diameter, evenly_spaced, outward

_POINTS, _STEPS = 64, 15
_REACH, _TRUST = 0.09, 0.035  # in diameters: how far the rim is sought, and how far off the outline usually is
_FAINT_LEVELS = 6.0  # where no edge is stronger, the outline stays
_OFFSETS = np.linspace(-1, 1, _STEPS, dtype=np.float32)
_BETWEEN = (_OFFSETS[1:] + _OFFSETS[:-1]) / 2
_PRIOR = np.exp(-0.5 * (_BETWEEN * _REACH / _TRUST) ** 2)
_WRAP = np.arange(-4, _POINTS + 4) % _POINTS


def snapped(image: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Each point goes along its normal to the strongest edge nearby that its neighbours share."""
    points = evenly_spaced(outline, _POINTS)
    reach = outward(points) * np.float32(_REACH * diameter(points))
    across = points[_WRAP, None] + reach[_WRAP, None] * _OFFSETS[:, None]
    ribbon = cv2.remap(image, across, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    steps = cv2.blur(ribbon[:, 1:] - ribbon[:, :-1], (1, 3))
    edges = (cv2.transform(steps * steps, np.ones((1, 3))) + _FAINT_LEVELS**2) * _PRIOR
    edges *= edges
    moves = (edges @ _BETWEEN) / edges.sum(axis=1)
    moves = cv2.blur(cv2.medianBlur(moves[:, None], 5), (1, 3))[4:-4]
    return points + reach * moves
