"""A fruit's size and colour, and the limits that a customer may put on them."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from limeline.config.vision import GradeConfig
from limeline.crop.square import CROP_PX
from limeline.decide.verdict import Judgement

# OpenCV's hue is half the angle: yellow is 40° to 70°, and green 70° to 170°. Dull and dark pixels are neither.
_YELLOW, _GREEN = ((20, 60, 40), (34, 255, 255)), ((35, 60, 40), (85, 255, 255))


@dataclass(frozen=True)
class Sizing:
    diameter_px: float | None = None
    diameter_mm: float | None = None
    green_share: float | None = None
    yellow_share: float | None = None


def size_up(crops: list[np.ndarray], areas_px: list[float], mm_per_px: float | None) -> Sizing:
    """The diameter is that of a circle with the area of the middle view. The shares are of the skin in all views."""
    if not crops:
        return Sizing()
    pixels = cv2.resize(np.vstack(crops), (CROP_PX // 3, len(crops) * CROP_PX // 3), interpolation=cv2.INTER_NEAREST)
    hues, skin = cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), max(int(np.count_nonzero(pixels[..., 3])), 1)
    green, yellow = (round(cv2.countNonZero(cv2.inRange(hues, *bounds)) / skin, 3) for bounds in (_GREEN, _YELLOW))
    if not areas_px:
        return Sizing(None, None, green, yellow)
    diameter_px = 2 * math.sqrt(sorted(areas_px)[len(areas_px) // 2] / math.pi)
    return Sizing(round(diameter_px, 1), round(diameter_px * mm_per_px, 1) if mm_per_px else None, green, yellow)


def hold_to_limits(judgement: Judgement, sizing: Sizing, limits: GradeConfig) -> Judgement:
    """A sound fruit that is outside a limit is rejected. One that cannot be held against it is not accepted."""
    if judgement.verdict != "accept":
        return judgement
    for reason, value, limit, side in (
        ("too_small", sizing.diameter_mm, limits.min_diameter_mm, -1),
        ("too_large", sizing.diameter_mm, limits.max_diameter_mm, 1),
        ("too_yellow", sizing.yellow_share, limits.max_yellow_share, 1),
        ("not_green", sizing.green_share, limits.min_green_share, -1),
    ):
        if limit is not None and value is None:
            return replace(judgement, verdict="uninspected", reason="no_scale")
        if limit is not None and value is not None and side * (value - limit) > 0:
            return replace(judgement, verdict="reject", reason=reason)
    return judgement


LIMIT_REASONS = ("too_small", "too_large", "too_yellow", "not_green")
