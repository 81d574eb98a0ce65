"""Puts a real cut-out on the simulated belt. A photo has no other side, so it lies still."""

from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import read_image
from limeline.errors import InputError

_LONGEST_PACKED = 1.3  # of its size


class PhotoBody:
    def __init__(self, path: Path, size_px: float, rng: np.random.Generator, chord_px: float | None = None) -> None:
        """With `chord_px`, it is turned and scaled to measure that through its middle, both along and across."""
        image = read_image(path)
        points = cv2.findNonZero((image[..., 3] > 127).view(np.uint8)) if image.shape[2] == 4 else None
        if points is None:
            raise InputError(f"{path} is not a cut-out. Give the simulator images with a transparent background.")
        (x, y), radius = cv2.minEnclosingCircle(points)
        scale, side, angle = size_px / (2 * radius), int(size_px) + 4, rng.uniform(0, 360)
        if chord_px:
            x, y = points.reshape(-1, 2).mean(axis=0).tolist()
            outline = cv2.convexHull(points).reshape(-1, 2) - (x, y)
            angle, chord = _even_turn(outline)
            angle += 180 * rng.integers(2)
            radius = max(np.hypot(*outline.T).max(), 1)
            scale = min(chord_px / max(chord, 1), _LONGEST_PACKED * size_px / (2 * radius))
            side = int(2 * radius * scale) + 4
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        turn = cv2.getRotationMatrix2D((x * scale, y * scale), float(angle), 1)
        turn[:, 2] += (side / 2 - x * scale, side / 2 - y * scale)
        image = cv2.warpAffine(image, turn, (side, side), flags=cv2.INTER_CUBIC)
        self._colours, self.alpha = np.ascontiguousarray(image[..., :3]), np.ascontiguousarray(image[..., 3])

    def draw(self, turns: float) -> np.ndarray:
        return self._colours


def _even_turn(outline: np.ndarray) -> tuple[float, float]:
    """The turn in degrees at which a convex outline round 0, 0 is as long as it is broad, and that chord.

    A long fruit then lies on a diagonal. All take the same one, on which like shapes touch at a chord's distance.
    """
    bearings = np.degrees(np.arctan2(outline[:, 1], outline[:, 0]))
    radii = np.interp(np.arange(360), bearings, np.hypot(*outline.T), period=360)
    chords = radii[:180] + radii[180:]
    turns = (chords.argmax() + np.arange(90)) % 180
    turn = turns[np.abs(chords[turns] - chords[(turns + 90) % 180]).argmin()]
    return float(turn), float(chords[turn])
