"""Paints what travels with the belt and is no fruit: dirt, stains and a splice."""

import cv2
import numpy as np

from limeline.config.sim import SimConfig
from limeline.sim.layout import Layout
from limeline.sim.streams import Stream, random_for

_STAIN_COLOURS = np.array([(30, 62, 100), (40, 85, 125), (24, 28, 34)])
_MOST_STAINS = 0.8  # for each square of belt as long as a fruit


def paint_dirt(loop: np.ndarray, layout: Layout, rng: np.random.Generator) -> None:
    breadth_px, loop_px = loop.shape[:2]
    for _ in range(int(2000 * min(layout.config.debris_share, 0.1))):
        centre = int(rng.integers(loop_px)), int(rng.integers(breadth_px))
        cv2.circle(loop, centre, int(rng.uniform(1, 1 + layout.length_px / 500)), (40, 60, 80), -1, cv2.LINE_AA)


def paint_stains(loop: np.ndarray, config: SimConfig) -> None:
    rng = random_for(config, Stream.STAINS)
    breadth_px, loop_px = loop.shape[:2]
    for _ in range(int(np.ceil(config.stains * _MOST_STAINS * breadth_px * loop_px / config.fruit_px**2))):
        side = min(int(rng.uniform(0.3, 1.15) * config.fruit_px), breadth_px)
        rows = np.arange(side)[:, None] + rng.integers(breadth_px - side + 1)
        columns = (np.arange(side) + rng.integers(loop_px)) % loop_px
        cover = rng.uniform(0.35, 0.8) * _ragged(side, rng)[..., None]
        loop[rows, columns] = loop[rows, columns] * (1 - cover) + rng.choice(_STAIN_COLOURS) * cover


def paint_splice(loop: np.ndarray, width_px: int) -> slice:
    """Returns the columns that it took."""
    start = max(loop.shape[1] - width_px, 0)
    columns = slice(start, None)
    if width_px:
        dark_belt = np.median(cv2.cvtColor(loop, cv2.COLOR_BGR2GRAY)) < 115
        loop[:, columns] = 0.15 * loop[:, columns] + (190 if dark_belt else 15)
    return columns


def _ragged(side: int, rng: np.random.Generator) -> np.ndarray:
    """A blot's cover, from 0 to 1, which fades out before the edge of its square."""
    coarse, fine = (
        cv2.resize(rng.standard_normal((cells, cells)), (side, side), interpolation=cv2.INTER_CUBIC)
        for cells in (5, 14)
    )
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    radius = np.hypot(x, y)
    blot = np.clip((0.7 - radius + 0.2 * coarse + 0.07 * fine) * 9, 0, 1)
    return blot * np.clip((1 - radius) * 12, 0, 1) * np.clip(0.85 + 0.12 * fine, 0, 1)
