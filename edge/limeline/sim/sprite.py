"""One fruit's picture, cover and shadow, ready to be laid on the belt."""

import cv2
import numpy as np

from limeline.config.sim import SimConfig
from limeline.sim.cutouts import PhotoBody
from limeline.sim.debris import DEBRIS, Debris
from limeline.sim.layout import TOUCHING, TrueFruit
from limeline.sim.limes import Lime
from limeline.sim.streams import Stream, random_for

_SHADOW_DEPTH = 0.35
_SQUEEZE = 1.04  # packed cut-outs are a little larger than their places, so that uneven ones still touch
# The share of its own brightness that a tinted fruit keeps, and the colour that is added.
_TINTS = {"black": (0.22, (3, 4, 6)), "white": (0.42, (170, 176, 172))}


class Sprite:
    def __init__(self, fruit: TrueFruit, config: SimConfig) -> None:
        rng = random_for(config, Stream.BODY, fruit.id)
        self.fruit = fruit
        self._body: PhotoBody | Debris | Lime
        if fruit.cutout:
            chord_px = _SQUEEZE * TOUCHING * config.fruit_px if config.packed else None
            self._body = PhotoBody(fruit.cutout, fruit.size_px, rng, chord_px)
        elif fruit.defect in DEBRIS:
            self._body = Debris(str(fruit.defect), fruit.size_px, rng)
        else:
            self._body = Lime(fruit.size_px, fruit.defect, config.yellower, rng, config.packed)
        self.alpha = self._body.alpha
        self._cover = cv2.merge([self.alpha] * 3)
        blur_px = int(fruit.size_px / 16) + 1
        shadow = cv2.copyMakeBorder(self._cover, *[blur_px] * 4, cv2.BORDER_CONSTANT)
        self._shade = 255 - cv2.convertScaleAbs(cv2.blur(shadow, (2 * blur_px + 1,) * 2), alpha=_SHADOW_DEPTH)

    def paint_shadow(self, canvas: np.ndarray, x: float, y: float) -> None:
        size_px = self.fruit.size_px
        under, part = overlap(canvas, self._shade, x + 0.07 * size_px, y + 0.1 * size_px)
        if under.size:
            cv2.multiply(under, self._shade[part], under, scale=1 / 255)

    def paint(self, canvas: np.ndarray, x: float, y: float, turns: float) -> None:
        under, part = overlap(canvas, self._cover, x, y)
        if under.size:
            colours, cover = self._colours(turns)[part], self._cover[part]
            behind = cv2.multiply(under, ~cover, scale=1 / 255)
            cv2.add(behind, cv2.multiply(colours, cover, scale=1 / 255), under)

    def _colours(self, turns: float) -> np.ndarray:
        colours = self._body.draw(turns)
        if self.fruit.tint is None:
            return colours
        kept, added = _TINTS[self.fruit.tint]
        return cv2.convertScaleAbs(kept * cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY)[..., None] + added)


def overlap(image: np.ndarray, patch: np.ndarray, x: float, y: float) -> tuple[np.ndarray, tuple[slice, slice]]:
    """The part of the image under a patch centred at x, y, and the part of the patch over the image."""
    left, top = round(x - patch.shape[1] / 2), round(y - patch.shape[0] / 2)
    under = image[max(top, 0) : max(top + patch.shape[0], 0), max(left, 0) : max(left + patch.shape[1], 0)]
    row, column = max(-top, 0), max(-left, 0)
    return under, (slice(row, row + under.shape[0]), slice(column, column + under.shape[1]))
