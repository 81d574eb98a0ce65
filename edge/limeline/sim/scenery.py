"""The empty belt: worn, unevenly lit, between two rails, and seen by a noisy sensor. It runs to the right."""

import cv2
import numpy as np

from limeline.sim.layout import RAIL_SHARE, Layout

BELTS = {"blue": (165, 85, 30), "black": (30, 28, 28), "white": (222, 226, 226), "grey": (125, 125, 122)}


class Scenery:
    def __init__(self, layout: Layout) -> None:
        config, length_px, breadth_px = layout.config, layout.length_px, layout.breadth_px
        self._config, self._length_px = config, length_px
        self._rng = rng = np.random.default_rng(config.seed)
        self._period_px = layout.pitch_px * int(1.7 * length_px / layout.pitch_px + 1)
        self._loop_px = round(self._period_px)
        wear = cv2.GaussianBlur(rng.normal(0, 5, (breadth_px, self._loop_px)).astype(np.float32), (0, 0), 1.2)
        for _ in range(40):
            x, y = int(rng.integers(self._loop_px)), int(rng.integers(breadth_px))
            end = x + int(rng.integers(20, 260)), y + int(rng.normal(0, 14))
            cv2.line(wear, (x, y), end, rng.uniform(-18, 26), int(rng.integers(1, 4)))
        stains = np.zeros_like(wear)
        for _ in range(12):
            centre = int(rng.integers(self._loop_px)), int(rng.integers(breadth_px))
            cv2.ellipse(stains, centre, rng.integers(12, 60, 2).tolist(), 0, 0, 360, rng.uniform(-12, 12), -1)
        loop = cv2.convertScaleAbs(
            np.maximum((wear + cv2.blur(stains, (15, 15)))[..., None] + BELTS[config.belt], 0)
            * _relief(layout, self._loop_px)[..., None]
        )
        for _ in range(int(2000 * min(config.debris_share, 0.1))):  # dirt
            centre = int(rng.integers(self._loop_px)), int(rng.integers(breadth_px))
            cv2.circle(loop, centre, int(rng.uniform(1, 1 + length_px / 500)), (40, 60, 80), -1, cv2.LINE_AA)
        self._belt = np.hstack([loop, loop[:, :length_px]])
        down, along = np.ogrid[-1 : 1 : breadth_px * 1j, -1 : 1 : length_px * 1j]
        self._light = cv2.merge([(255 * (1 - 0.07 * (along**2 + down**2))).astype(np.uint8)] * 3)
        self._rail_px = int(RAIL_SHARE * breadth_px)
        self._noise = rng.integers(0, 5, (breadth_px + 64, length_px, 3), np.uint8)

    def belt(self, travel_px: float) -> np.ndarray:
        start = int(-travel_px % self._period_px)
        image = self._belt[:, start : start + self._length_px].copy()
        image[: self._rail_px] = image[-self._rail_px :] = (176, 172, 168)
        return image

    def expose(self, image: np.ndarray) -> np.ndarray:
        row = int(self._rng.integers(64))
        cv2.multiply(image, self._light, image, scale=self._config.light / 255)
        if self._config.blur_px:
            image = cv2.GaussianBlur(image, (0, 0), self._config.blur_px)
        return cv2.add(image, self._noise[row : row + len(image)], image)


def _relief(layout: Layout, loop_px: int) -> np.ndarray:
    """How much light each point of the surface gives back: rollers have dark gaps, and cups dark hollows."""
    down, along = np.ogrid[: layout.breadth_px, :loop_px]
    if layout.config.surface == "rollers":
        turn = along / layout.pitch_px * round(layout.pitch_px / (0.6 * layout.config.fruit_px)) % 1 * 2 - 1
        return 0.25 + 0.85 * np.sqrt(np.maximum(1 - (turn / 0.88) ** 2, 0))
    if layout.config.surface == "cups":
        across_px = (down - RAIL_SHARE * layout.breadth_px) % layout.lane_px - layout.lane_px / 2
        radius = np.hypot(along % layout.pitch_px - layout.pitch_px / 2, across_px) / layout.config.fruit_px
        return np.interp(radius, [0, 0.45, 0.53, 0.56, 0.6, 0.63], [0.85, 0.7, 0.35, 1.15, 1.15, 1])
    return np.ones((1, 1))
