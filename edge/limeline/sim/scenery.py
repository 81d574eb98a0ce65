"""The empty belt, running to the right: its surface between two rails, over a floor that stays still."""

import cv2
import numpy as np

from limeline.sim.layout import Layout
from limeline.sim.streams import Stream, random_for
from limeline.sim.surface import Surface

_RAIL = (176, 172, 168)
_BOLTS = ((38, 38, 42), (250, 250, 248))


class Scenery:
    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        view, surface = layout.viewpoint, Surface(layout, rng)
        self._period_px, self._left_px = surface.period_px, view.left_px
        self._width_px = view.canvas_shape[1]
        top, bottom = layout.rail_px - view.top_px, layout.breadth_px - layout.rail_px - view.top_px
        still = _floor(layout)
        _paint_rail(still[top - layout.rail_px : top], layout)
        _paint_rail(still[bottom : bottom + layout.rail_px], layout)
        self._above, self._under, self._below = still[:top], still[top:bottom], still[bottom:]
        # The loop is followed by its own start, so that any frame is one slice.
        columns = np.arange(surface.loop.shape[1] + self._width_px)
        self._belt = surface.loop[layout.rail_px : -layout.rail_px].take(columns, axis=1, mode="wrap")
        self._cover = None
        if surface.cover is not None:
            self._cover = np.tile(surface.cover.take(columns, mode="wrap"), (bottom - top, 1))

    def canvas(self, travel_px: float) -> np.ndarray:
        start = int((self._left_px - travel_px) % self._period_px)
        columns = slice(start, start + self._width_px)
        belt = self._belt[:, columns]
        if self._cover is not None:
            cover = self._cover[:, columns]
            belt = cv2.blendLinear(belt, self._under, cover, 1 - cover)
        return np.vstack([self._above, belt, self._below])


def _floor(layout: Layout) -> np.ndarray:
    """Dark, with beams, cables and litter."""
    config, (height, width) = layout.config, layout.viewpoint.canvas_shape
    floor = np.zeros((height, width, 3), np.uint8)
    if height == layout.breadth_px and config.surface != "rods":  # none of it shows
        return floor
    floor[:] = (34, 36, 38)
    rng = random_for(config, Stream.FLOOR)
    for _ in range(int(4 * height * width / config.fruit_px**2)):
        place = rng.integers((width, height))
        colour = (rng.uniform(12, 75) * rng.uniform((0.7, 0.9, 0.9), (1.1, 1.1, 1.3))).tolist()
        if rng.random() < 0.35:
            end = place + (rng.normal(0, 1.2, 2) * config.fruit_px).astype(int)
            thickness = 1 + int(rng.uniform(0, 0.12) * config.fruit_px)
            cv2.line(floor, place.tolist(), end.tolist(), colour, thickness)
        else:
            axes = (rng.uniform(0.03, 0.3, 2) * config.fruit_px).astype(int)
            cv2.ellipse(floor, place.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, colour, -1)
    return cv2.GaussianBlur(floor, (0, 0), 1.2)


def _paint_rail(rail: np.ndarray, layout: Layout) -> None:
    rail[:] = _RAIL
    if not layout.config.bolts:
        return
    radius, pitch_px = max(round(0.33 * len(rail)), 2), 3 * len(rail)
    for x in range(rail.shape[1]):
        number, offset = divmod(x + layout.viewpoint.left_px, pitch_px)
        if offset == pitch_px // 2:
            centre = x, len(rail) // 2
            cv2.circle(rail, centre, radius + 1, (95, 95, 95), -1, cv2.LINE_AA)
            cv2.circle(rail, centre, radius, _BOLTS[number % 2], -1, cv2.LINE_AA)
