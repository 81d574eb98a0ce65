"""Exposes the upright picture: uneven light, jumps of exposure, blur and noise."""

import cv2
import numpy as np

from limeline.sim.layout import Layout
from limeline.sim.streams import Stream, random_for

_NOISE_ROWS, _NOISE_FRAMES = 64, 2**16
_JUMP_EVERY_S, _JUMP_JITTER_S = 1.5, 0.5


class Sensor:
    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self._config, self._motion = layout.config, layout.motion
        length_px, breadth_px = layout.length_px, layout.breadth_px
        down, along = np.ogrid[-1 : 1 : breadth_px * 1j, -1 : 1 : length_px * 1j]
        self._light = cv2.merge([(255 * (1 - 0.07 * (along**2 + down**2))).astype(np.uint8)] * 3)
        # Each frame reads one field of noise from a row of its own, which is far cheaper than fresh noise.
        self._noise = rng.integers(0, 5, (breadth_px + _NOISE_ROWS, length_px, 3), np.uint8)
        self._noise_rows = rng.integers(_NOISE_ROWS, size=_NOISE_FRAMES)

    def expose(self, image: np.ndarray, frame: int) -> np.ndarray:
        cv2.multiply(image, self._light, image, scale=self._config.light * self._gain(frame) / 255)
        if self._config.blur_px:
            image = cv2.GaussianBlur(image, (0, 0), self._config.blur_px)
        row = self._noise_rows[frame % _NOISE_FRAMES]
        return cv2.add(image, self._noise[row : row + len(image)], image)

    def _gain(self, frame: int) -> float:
        """Above and below 1 in turn, so that every jump is at least half of the largest."""
        config = self._config
        if not config.exposure_jump:
            return 1
        jump, since_s = divmod(self._motion.time_s(frame), _JUMP_EVERY_S)
        jump = int(jump)
        if jump and since_s < _JUMP_JITTER_S * random_for(config, Stream.EXPOSURE, jump).random():
            jump -= 1
        _, size = random_for(config, Stream.EXPOSURE, jump).uniform(0.5, 1, 2)
        return 1 + (-1) ** jump * size * config.exposure_jump / 2
