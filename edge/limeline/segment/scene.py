"""Measures how the belt looks, apart from the fruit on it."""

from collections.abc import Sequence

import cv2
import numpy as np

from limeline.model.manifest import Scene
from limeline.segment.scale import square

_GRID = (6, 4)


def rim_sharpness(image: np.ndarray, mask: np.ndarray) -> float:
    """The share of the step from belt to fruit that is made within a pixel of the rim, whatever their colours."""
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square(3))
    near, far = (sum(cv2.mean(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(n)), rim)) for n in (3, 11))
    return near / max(far, 1.0)


def scene_of(empty_belt: np.ndarray, sharpnesses: Sequence[float]) -> Scene:
    patches = cv2.resize(empty_belt, _GRID, interpolation=cv2.INTER_AREA).mean(axis=2).ravel() + 1
    return Scene(
        light=list(cv2.mean(empty_belt)[:3]),
        patches=(patches / np.median(patches)).round(3).tolist(),
        sharpness=float(np.median(sharpnesses)),
    )
