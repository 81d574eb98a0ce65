"""The part of the empty belt that travels: one loop of it, worn or photographed, with its relief and its marks."""

from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import read_image
from limeline.sim.layout import Layout
from limeline.sim.marks import paint_dirt, paint_splice, paint_stains

BELTS = {
    "blue": (165, 85, 30),
    "black": (30, 28, 28),
    "white": (222, 226, 226),
    "grey": (125, 125, 122),
    "green": (48, 108, 52),
}
_STEEL = (205, 202, 198)
_ROD_PITCH, _ROD_SHARE = 0.3, 0.4  # in fruit lengths, and of that pitch
_HOLE_PITCH, _HOLE_SIDE = 0.75, 0.4  # in fruit lengths
_LONGEST_PHOTO = 8  # in lengths of the view


class Surface:
    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        config = layout.config
        if config.photo:
            self.period_px, colours = _photographed(config.photo, layout)
        else:
            self.period_px = layout.pitch_px * int(1.7 * layout.length_px / layout.pitch_px + 1)
            colours = _worn(layout, round(self.period_px), rng)
        loop_px = colours.shape[1]
        self.loop = cv2.convertScaleAbs(colours * _relief(layout, loop_px)[..., None])
        paint_dirt(self.loop, layout, rng)
        paint_stains(self.loop, config)
        splice = paint_splice(self.loop, config.splice_px)
        # How much of the floor each column of the loop hides. None if the belt is solid.
        self.cover: np.ndarray | None = None
        if config.surface == "rods":
            self.cover = np.clip((1.15 - np.abs(_across_rod(layout, loop_px))) / 0.3, 0, 1).astype(np.float32)
            self.cover[splice] = 1


def _worn(layout: Layout, loop_px: int, rng: np.random.Generator) -> np.ndarray:
    config, breadth_px = layout.config, layout.breadth_px
    wear = cv2.GaussianBlur(rng.normal(0, 5, (breadth_px, loop_px)).astype(np.float32), (0, 0), 1.2)
    for _ in range(40):
        x, y = int(rng.integers(loop_px)), int(rng.integers(breadth_px))
        end = x + int(rng.integers(20, 260)), y + int(rng.normal(0, 14))
        cv2.line(wear, (x, y), end, rng.uniform(-18, 26), int(rng.integers(1, 4)))
    patches = np.zeros_like(wear)
    for _ in range(12):
        centre = int(rng.integers(loop_px)), int(rng.integers(breadth_px))
        cv2.ellipse(patches, centre, rng.integers(12, 60, 2).tolist(), 0, 0, 360, rng.uniform(-12, 12), -1)
    colour = _STEEL if config.surface == "rods" else BELTS[config.belt]
    return np.maximum((wear + cv2.blur(patches, (15, 15)))[..., None] + colour, 0)


def _photographed(path: Path, layout: Layout) -> tuple[float, np.ndarray]:
    """The loop's period, and the photo followed by its mirror image."""
    photo = np.ascontiguousarray(read_image(path)[..., :3])
    if not layout.sideways:
        photo = cv2.transpose(photo)
    scale = layout.breadth_px / len(photo)
    photo = photo[:, : int(_LONGEST_PHOTO * layout.length_px / scale) + 1]
    period_px = 2.0 * max(round(photo.shape[1] * scale), 1)
    if layout.config.surface in ("rollers", "cups"):  # they repeat with the fruit
        period_px = layout.pitch_px * max(round(period_px / layout.pitch_px), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    size = round(period_px), layout.breadth_px
    return period_px, cv2.resize(np.hstack([photo, photo[:, ::-1]]), size, interpolation=interpolation)


def _relief(layout: Layout, loop_px: int) -> np.ndarray:
    """How much light each point of the surface gives back: rollers have dark gaps, and cups dark hollows."""
    config = layout.config
    down, along = np.ogrid[: layout.breadth_px, :loop_px]
    if config.surface == "rollers":
        turn = along / layout.pitch_px * round(layout.pitch_px / (0.6 * config.fruit_px)) % 1 * 2 - 1
        return 0.25 + 0.85 * np.sqrt(np.maximum(1 - (turn / 0.88) ** 2, 0))
    if config.surface == "cups":
        across_px = (down - layout.lanes_from_px) % layout.lane_px - layout.lane_px / 2
        radius = np.hypot(along % layout.pitch_px - layout.pitch_px / 2, across_px) / config.fruit_px
        return np.interp(radius, [0, 0.45, 0.53, 0.56, 0.6, 0.63], [0.85, 0.7, 0.35, 1.15, 1.15, 1])
    if config.surface == "rods":
        return np.interp(_across_rod(layout, loop_px), [-1, -0.25, 0.3, 1], [0.6, 1.2, 0.9, 0.4])[None]
    if config.surface == "holes":
        pitch_px = _HOLE_PITCH * config.fruit_px
        along_px = _from_nearest(along, loop_px, pitch_px)
        across_px = _from_nearest(down - layout.rail_px, layout.breadth_px - 2 * layout.rail_px, pitch_px)
        outside_px = np.maximum(np.abs(along_px), np.abs(across_px)) - _HOLE_SIDE * config.fruit_px / 2
        return np.interp(outside_px, [-1, 0.5, 2.5], [0.12, 1.08, 1])
    return np.ones((1, 1))


def _across_rod(layout: Layout, loop_px: int) -> np.ndarray:
    """For each column, where it is on the nearest rod: -1 and 1 at the rod's edges."""
    pitch_px = _ROD_PITCH * layout.config.fruit_px
    return _from_nearest(np.arange(loop_px), loop_px, pitch_px) / (_ROD_SHARE * pitch_px / 2)


def _from_nearest(places_px: np.ndarray, span_px: int, pitch_px: float) -> np.ndarray:
    """The offset from the nearest of a row of points, about `pitch_px` apart, that divide the span evenly."""
    pitch_px = span_px / max(round(span_px / pitch_px), 1)
    return places_px % pitch_px - pitch_px / 2
