"""Draws what else comes down a belt: leaves and stones."""

import cv2
import numpy as np

DEBRIS = ("leaf", "stone")


class Debris:
    def __init__(self, kind: str, size_px: float, rng: np.random.Generator) -> None:
        side, turn = int(size_px) + 4, rng.uniform(0, np.pi)
        angles = np.linspace(0, 2 * np.pi, 40 if kind == "leaf" else 9, endpoint=False)
        if kind == "leaf":
            rim, colour = np.cos(angles) + 0.45j * np.sin(angles) * np.abs(np.sin(angles)) ** 0.5, (30, 95, 45)
        else:
            rim, colour = rng.uniform(0.45, 0.7, 9) * np.exp(1j * angles), (62, 74, 86)
        rim = rim * np.exp(1j * turn) * size_px / 2 + side / 2 * (1 + 1j)
        points = np.column_stack([rim.real, rim.imag]).astype(np.int32)
        self.alpha = cv2.fillPoly(np.zeros((side, side), np.uint8), [points], 255, cv2.LINE_AA)
        grain = cv2.resize(rng.normal(1, 0.12, (10, 10)), (side, side), interpolation=cv2.INTER_CUBIC)
        self._colours = cv2.convertScaleAbs(grain[..., None] * colour)
        if kind == "leaf":
            cv2.line(self._colours, points[0].tolist(), points[20].tolist(), (70, 140, 100), 1, cv2.LINE_AA)

    def draw(self, turns: float) -> np.ndarray:
        return self._colours
