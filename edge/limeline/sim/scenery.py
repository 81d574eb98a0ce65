"""The empty belt: worn, unevenly lit, between two rails, and seen by a noisy sensor. It runs to the right."""

import cv2
import numpy as np

BELTS = {"blue": (165, 85, 30), "black": (30, 28, 28), "white": (222, 226, 226), "grey": (125, 125, 122)}
RAIL_SHARE = 0.04


class Scenery:
    def __init__(self, length_px: int, breadth_px: int, colour: str, rng: np.random.Generator) -> None:
        self._length_px, self._rng = length_px, rng
        self._loop_px = int(length_px * 1.7)
        wear = cv2.GaussianBlur(rng.normal(0, 5, (breadth_px, self._loop_px)).astype(np.float32), (0, 0), 1.2)
        for _ in range(40):
            x, y = int(rng.integers(self._loop_px)), int(rng.integers(breadth_px))
            end = x + int(rng.integers(20, 260)), y + int(rng.normal(0, 14))
            cv2.line(wear, (x, y), end, rng.uniform(-18, 26), int(rng.integers(1, 4)))
        stains = np.zeros_like(wear)
        for _ in range(12):
            centre = int(rng.integers(self._loop_px)), int(rng.integers(breadth_px))
            cv2.ellipse(stains, centre, rng.integers(12, 60, 2).tolist(), 0, 0, 360, rng.uniform(-12, 12), -1)
        loop = np.clip((wear + cv2.blur(stains, (15, 15)))[..., None] + BELTS[colour], 0, 255).astype(np.uint8)
        self._belt = np.hstack([loop, loop[:, :length_px]])
        down, along = np.ogrid[-1 : 1 : breadth_px * 1j, -1 : 1 : length_px * 1j]
        self._light = cv2.merge([(255 * (1 - 0.07 * (along**2 + down**2))).astype(np.uint8)] * 3)
        self._rail_px = int(RAIL_SHARE * breadth_px)
        self._noise = rng.integers(0, 5, (breadth_px + 64, length_px, 3), np.uint8)

    def belt(self, travel_px: float) -> np.ndarray:
        start = round(-travel_px) % self._loop_px
        image = self._belt[:, start : start + self._length_px].copy()
        image[: self._rail_px] = image[-self._rail_px :] = (176, 172, 168)
        return image

    def expose(self, image: np.ndarray) -> np.ndarray:
        row = int(self._rng.integers(64))
        cv2.multiply(image, self._light, image, scale=1 / 255)
        return cv2.add(image, self._noise[row : row + len(image)], image)
