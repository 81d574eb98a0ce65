"""Draws a rolling lime: a map of its skin, wrapped on an ellipsoid and lit by one lamp."""

import cv2
import numpy as np

DEFECTS = ("rot", "scab", "spots", "yellowing")
_YELLOW = (45, 195, 195)
_ROWS, _COLUMNS = 192, 384
_LAMP = np.array([-0.3, -0.4, 0.866], np.float32)
_LATITUDE = np.linspace(-np.pi / 2, np.pi / 2, _ROWS, dtype=np.float32)[:, None]
_LONGITUDE = np.linspace(0, 2 * np.pi, _COLUMNS, endpoint=False, dtype=np.float32)[None]


class Lime:
    def __init__(
        self, size_px: float, defect: str | None, yellower: float, rng: np.random.Generator, packed: bool = False
    ) -> None:
        self._skin = _skin(defect, yellower, rng)
        if size_px < _ROWS / 2:
            self._skin = cv2.GaussianBlur(self._skin, (0, 0), _ROWS / size_px / 4)
        self._phase = rng.random()
        side = int(size_px) + 4
        y, x = (np.mgrid[:side, :side].astype(np.float32) - (side - 1) / 2) / np.float32(size_px / 2)
        # Packed limes lie straighter and are more alike, so that each touches its neighbours.
        tilt = rng.normal(0, 0.1 if packed else 0.25)
        girth = np.float32(rng.uniform(0.91, 0.93) if packed else rng.uniform(0.86, 0.95))
        cos, sin = np.cos(tilt), np.sin(tilt)
        across, along = (
            (x * np.float32(cos) + y * np.float32(sin)) / girth,
            y * np.float32(cos) - x * np.float32(sin),
        )
        radius = np.hypot(across, along)
        depth = np.sqrt(np.maximum(1 - radius**2, 1e-4))
        self._row = (np.arcsin(np.clip(along, -0.999, 0.999)) / np.float32(np.pi) + 0.5) * (_ROWS - 1)
        self._column = np.arctan2(across, depth) * np.float32(_COLUMNS / (2 * np.pi))
        facing = np.clip(x * _LAMP[0] + y * _LAMP[1] + depth * _LAMP[2], 0, 1)
        self._light = cv2.merge([cv2.convertScaleAbs(0.45 + 0.55 * facing, alpha=255)] * 3)
        self._glare = cv2.merge([cv2.convertScaleAbs(facing**40, alpha=rng.uniform(35, 60))] * 3)
        self.alpha = cv2.convertScaleAbs(np.clip((1 - radius) * size_px / 2 + 0.5, 0, 1), alpha=255)

    def draw(self, turns: float) -> np.ndarray:
        column = self._column + np.float32((self._phase - turns) % 1 * _COLUMNS)
        skin = cv2.remap(self._skin, column, self._row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.add(cv2.multiply(skin, self._light, scale=1 / 255), self._glare)


def _skin(defect: str | None, yellower: float, rng: np.random.Generator) -> np.ndarray:
    green = np.array([38, 150, 88]) * rng.uniform(0.9, 1.1) + rng.normal(0, [3, 3, 6])
    green += yellower * (_YELLOW - green)
    mottle, pores = _noise(rng, 24), _noise(rng, 2)
    skin = cv2.transform(cv2.merge([mottle, pores]), np.column_stack([[2, 6, 8], [3, 6, 5], green]))
    stem = np.broadcast_to(np.clip((_LATITUDE - 1.38) * 20, 0, 1), mottle.shape)
    skin = _paint(skin, (70, 125, 130), stem)
    if defect == "rot":
        patch = _patch(rng, rng.uniform(0.35, 0.8), 0.25)
        skin = _paint(_paint(skin, (25, 65, 100), 0.9 * patch), (20, 35, 55), 0.6 * patch**6)
    elif defect == "scab":
        skin = _paint(skin, (105, 145, 170), _patch(rng, rng.uniform(0.5, 0.9), 0.3) * (_noise(rng, 5) > 0))
    elif defect == "spots":
        for _ in range(rng.integers(3, 9)):
            skin = _paint(skin, (18, 28, 35), 0.9 * _patch(rng, rng.uniform(0.05, 0.11), 0.3))
    elif defect == "yellowing":
        skin = _paint(skin, _YELLOW, rng.uniform(0.5, 0.9) * _patch(rng, rng.uniform(1.0, 2.0), 0.7))
    return cv2.convertScaleAbs(np.maximum(skin, 0))


def _noise(rng: np.random.Generator, grain_px: int) -> np.ndarray:
    grains = rng.standard_normal((_ROWS // grain_px, _COLUMNS // grain_px), np.float32)
    grains[:, -1] = grains[:, 0]  # no seam where the map meets itself
    return cv2.resize(grains, (_COLUMNS, _ROWS), interpolation=cv2.INTER_CUBIC)


def _patch(rng: np.random.Generator, radius: float, softness: float) -> np.ndarray:
    """A ragged disc, `radius` radians across the skin, on the part that rolls past the camera."""
    latitude, longitude = np.float32(rng.uniform(-0.6, 0.6)), np.float32(rng.uniform(0, 2 * np.pi))
    cosine = np.sin(_LATITUDE) * np.sin(latitude) + np.cos(_LATITUDE) * np.cos(latitude) * np.cos(
        _LONGITUDE - longitude
    )
    distance = np.arccos(np.clip(cosine, -1, 1)) / radius * (1 + 0.12 * _noise(rng, 12))
    return np.clip((1 - distance) / softness + 0.5, 0, 1)


def _paint(skin: np.ndarray, colour: tuple[int, int, int], cover: np.ndarray) -> np.ndarray:
    cover = np.ascontiguousarray(cover, np.float32)
    return cv2.blendLinear(skin, cv2.merge([np.full_like(cover, level) for level in colour]), 1 - cover, cover)
