"""Where a point of the simulated belt is in the picture: the camera's direction, slant, perspective and shake.

Belt coordinates are `along` and `across`, in the pixels of a camera that looks straight down. The upright picture is
the one in which the belt runs to the right, before it is flipped or turned to `direction`.
"""

import math

import cv2
import numpy as np

from limeline.config.sim import SimConfig
from limeline.errors import InputError
from limeline.sim.streams import Stream, random_for

_SMALLEST_SCALE = 0.25  # beyond it, the stretch of belt in view grows without bound


class Viewpoint:
    def __init__(self, config: SimConfig) -> None:
        self._config = config
        self.sideways = config.direction in ("right", "left")
        self.reversed = config.direction in ("left", "up")
        self.length_px, self.breadth_px = (config.width_px, config.height_px)[:: 1 if self.sideways else -1]
        self._open_px = max(config.hood_px, config.bars_px), self.length_px - config.bars_px
        if self._open_px[0] >= self._open_px[1]:
            raise InputError(f"The hood and bars hide all {self.length_px} px. Lower sim.hood_px or sim.bars_px.")
        self._oblique = bool(config.slant_deg or config.perspective)
        self._to_upright = self._homography()
        self._to_belt = np.linalg.inv(self._to_upright)
        # The stretch of belt in view.
        self.entry_px, _, self.exit_px, _ = self._bounds(0)
        # The canvas is the part of the belt's plane that is drawn: all that any frame can show.
        self.left_px, self.top_px, self.right_px, self.bottom_px = self._bounds(config.shake_px)
        self.canvas_shape = self.bottom_px - self.top_px, self.right_px - self.left_px

    def shake(self, frame: int) -> tuple[int, int]:
        """How far the upright picture is moved, in whole pixels so that masks stay exact."""
        most_px = self._config.shake_px
        if not most_px:
            return 0, 0
        x, y = random_for(self._config, Stream.SHAKE, frame).integers(-most_px, most_px + 1, 2)
        return int(x), int(y)

    def to_picture(self, frame: int, along_px: float, across_px: float) -> tuple[float, float]:
        x, y = _project(self._to_upright, along_px, across_px)
        shake_x, shake_y = self.shake(frame)
        x, y = x + shake_x, y + shake_y
        if self.reversed:
            x = self.length_px - x
        return (x, y) if self.sideways else (y, x)

    def to_belt(self, frame: int, x_px: float, y_px: float) -> tuple[float, float]:
        x, y = (x_px, y_px) if self.sideways else (y_px, x_px)
        if self.reversed:
            x = self.length_px - x
        shake_x, shake_y = self.shake(frame)
        return _project(self._to_belt, x - shake_x, y - shake_y)

    def visible_span(self, across_px: float) -> tuple[float, float]:
        """How far along the belt a point at `across_px` comes into sight, and where it goes out of it."""
        x, y, w = self._to_upright
        start_px, end_px = self._open_px
        first, last = float(self.entry_px), float(self.exit_px)
        # Each edge of the open picture is a line on the belt, with the visible side positive.
        for slope, across_slope, offset in (x - start_px * w, end_px * w - x, y, self.breadth_px * w - y):
            if abs(slope) > 1e-9:
                crossing = -(across_slope * across_px + offset) / slope
                first, last = (max(first, crossing), last) if slope > 0 else (first, min(last, crossing))
        return first, last

    def upright(self, canvas: np.ndarray, frame: int, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """What the camera sees of the canvas."""
        shake_x, shake_y = self.shake(frame)
        if self._oblique:
            matrix = _shift(shake_x, shake_y) @ self._to_upright @ _shift(self.left_px, self.top_px)
            size = self.length_px, self.breadth_px
            return cv2.warpPerspective(canvas, matrix, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
        left, top = -self.left_px - shake_x, -self.top_px - shake_y
        return np.ascontiguousarray(canvas[top : top + self.breadth_px, left : left + self.length_px])

    def orient(self, upright: np.ndarray) -> np.ndarray:
        image = cv2.flip(upright, 1) if self.reversed else upright
        return image if self.sideways else cv2.transpose(image)

    def _homography(self) -> np.ndarray:
        """The middle of the belt stays in the middle of the picture, and a fruit there keeps its shape."""
        config = self._config
        scale = 1 - config.perspective / 2
        recede = np.array([[scale, 0, 0], [0, scale, 0], [-config.perspective / self.length_px, 0, 1]])
        mirrored = self.reversed == self.sideways
        angle = math.radians(-config.slant_deg if mirrored else config.slant_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        x, y = self.length_px / 2, self.breadth_px / 2
        return _shift(x, y) @ turn @ recede @ _shift(-x, -y)

    def _bounds(self, margin_px: int) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of the belt's plane under the picture and a margin round it."""
        xs, ys = (-margin_px, self.length_px + margin_px), (-margin_px, self.breadth_px + margin_px)
        along, across, w = self._to_belt @ np.array([(x, y, 1) for x in xs for y in ys]).T
        if w.min() * (1 - self._config.perspective / 2) < _SMALLEST_SCALE:
            raise InputError("The camera would see nearly to the horizon. Lower sim.perspective or sim.slant_deg.")
        along, across = along / w, across / w
        left, top = math.floor(along.min()), min(math.floor(across.min()), 0)
        return left, top, math.ceil(along.max()), max(math.ceil(across.max()), self.breadth_px)


def _shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _project(matrix: np.ndarray, x: float, y: float) -> tuple[float, float]:
    x, y, w = (matrix @ (x, y, 1)).tolist()
    return x / w, y / w
