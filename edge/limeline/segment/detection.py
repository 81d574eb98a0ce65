"""What the belt model finds in one frame."""

from typing import NamedTuple

import cv2
import numpy as np

# A window of a frame, the mask of one object in it, and how many times both were shrunk.
Cutout = tuple[np.ndarray, np.ndarray, int]


class Detection(NamedTuple):
    """One object, in source pixels."""

    contour: np.ndarray  # in the overview
    factor: int  # by which the overview is smaller
    box: tuple[float, float, float, float]  # left, top, right, bottom; infinite where the frame cuts it off
    whole: bool  # the frame does not cut it off
    centre: tuple[float, float]
    area_px: float
    roundness: float  # the share that it fills of the smallest circle around it

    @property
    def outline(self) -> np.ndarray:
        return (self.contour[:, 0] + 0.5) * self.factor - 0.5

    def window(self, margin_px: float, image: np.ndarray, grid_px: int = 1) -> tuple[int, int, int, int]:
        """The box of a whole object with a margin, inside the image and on multiples of `grid_px`."""
        left, top, right, bottom = self.box
        height, width = image.shape[:2]
        edges = (
            max(left - margin_px, 0),
            max(top - margin_px, 0),
            min(right + margin_px, width),
            min(bottom + margin_px, height),
        )
        x0, y0, x1, y1 = (int(edge // grid_px) * grid_px for edge in edges)
        return x0, y0, x1, y1

    def coarse_mask(self, origin: tuple[int, int], shape: tuple[int, ...], shrink: int = 1) -> np.ndarray:
        """The outline, filled, in a window that starts at `origin` and is `shrink` times smaller."""
        mask = np.zeros(shape[:2], np.uint8)
        scale, start = self.factor / shrink, np.array(origin) / shrink
        points = (self.contour * scale + (scale / 2 - start)).astype(np.int32)
        return cv2.fillPoly(mask, [points], 255)
