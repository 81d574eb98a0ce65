"""Cuts one object out of a frame, exactly enough to judge its rim."""

from typing import NamedTuple

import cv2
import numpy as np

from limeline.segment.detection import Detection
from limeline.segment.rembg import load_rembg
from limeline.segment.rim import snapped
from limeline.segment.scale import rescaled, shrink, square
from limeline.segment.shapes import filled, largest_outline, mended, outward

_LONGEST_PX = 240  # finer than a crop needs
_FILL_REACH_PX = 0.45  # how far beyond an outline its filling reaches


class Cutout(NamedTuple):
    image: np.ndarray  # a window of the frame
    mask: np.ndarray
    corner: np.ndarray  # of the window, in source pixels
    shrunk: int  # how many times

    @property
    def area_px(self) -> float:
        return cv2.countNonZero(self.mask) * self.shrunk**2


def cut_from_belt(image: np.ndarray, detection: Detection) -> Cutout:
    window, corner, factor = _window(image, detection, 0.16)
    rim = mended(snapped(window, rescaled(detection.outline - corner, 1 / factor)))
    mask = filled(rim - _FILL_REACH_PX * outward(rim), window.shape)
    return Cutout(window, mask, corner, factor)


def cut_with_rembg(image: np.ndarray, detection: Detection) -> Cutout:
    """The belt model's mask serves if rembg does not find that object."""
    window, corner, factor = _window(image, detection, 0.3)
    near = filled(rescaled(detection.outline - corner, 1 / factor), window.shape)
    near = cv2.dilate(near, square(int(0.15 * detection.area_px**0.5 / factor) | 1))  # keeps the neighbours out
    outline = largest_outline(near * (load_rembg().salience(window) > 0.5))
    if outline is None or cv2.contourArea(outline) * factor**2 < 0.7 * detection.area_px:
        return cut_from_belt(image, detection)
    mask = filled(outline, window.shape)
    return Cutout(window, mask, corner, factor)


def _window(image: np.ndarray, detection: Detection, margin: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Its box with a margin, that box's corner, and how many times it was shrunk."""
    (left, top, right, bottom), margin_px = detection.box, margin * detection.area_px**0.5
    x, y = max(int(left - margin_px), 0), max(int(top - margin_px), 0)
    window, factor = shrink(image[y : int(bottom + margin_px), x : int(right + margin_px)], _LONGEST_PX)
    return window, np.array((x, y)), factor
