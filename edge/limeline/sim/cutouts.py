"""Puts a real cut-out on the simulated belt. A photo has no other side, so it lies still."""

from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import read_image
from limeline.errors import InputError


class PhotoBody:
    def __init__(self, path: Path, size_px: float, rng: np.random.Generator) -> None:
        image = read_image(path)
        points = cv2.findNonZero((image[..., 3] > 127).view(np.uint8)) if image.shape[2] == 4 else None
        if points is None:
            raise InputError(f"{path} is not a cut-out. Give the simulator images with a transparent background.")
        (x, y), radius = cv2.minEnclosingCircle(points)
        scale, side = size_px / (2 * radius), int(size_px) + 4
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        turn = cv2.getRotationMatrix2D((x * scale, y * scale), rng.uniform(0, 360), 1)
        turn[:, 2] += (side / 2 - x * scale, side / 2 - y * scale)
        image = cv2.warpAffine(image, turn, (side, side), flags=cv2.INTER_CUBIC)
        self._colours, self.alpha = np.ascontiguousarray(image[..., :3]), np.ascontiguousarray(image[..., 3])

    def draw(self, turns: float) -> np.ndarray:
        return self._colours
