"""Films the simulated belt."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from limeline.capture.recording import Recording
from limeline.config.sim import SimConfig
from limeline.sim.cutouts import PhotoBody
from limeline.sim.debris import DEBRIS, Debris
from limeline.sim.layout import Layout, TrueFruit
from limeline.sim.limes import Lime
from limeline.sim.scenery import Scenery

_SHADOW_DEPTH = 0.35


class _Sprite:
    def __init__(self, fruit: TrueFruit, config: SimConfig) -> None:
        rng = np.random.default_rng([config.seed, fruit.id, 1])
        self.fruit = fruit
        self.body: PhotoBody | Debris | Lime
        if fruit.cutout:
            self.body = PhotoBody(fruit.cutout, fruit.size_px, rng)
        elif fruit.defect in DEBRIS:
            self.body = Debris(str(fruit.defect), fruit.size_px, rng)
        else:
            self.body = Lime(fruit.size_px, fruit.defect, config.yellower, rng)
        self.cover = cv2.merge([self.body.alpha] * 3)
        blur_px = int(fruit.size_px / 16) + 1
        shadow = cv2.copyMakeBorder(self.cover, *[blur_px] * 4, cv2.BORDER_CONSTANT)
        self.shade = 255 - cv2.convertScaleAbs(cv2.blur(shadow, (2 * blur_px + 1,) * 2), alpha=_SHADOW_DEPTH)


class Simulator:
    def __init__(self, config: SimConfig) -> None:
        self.layout = Layout(config)
        self._scenery = Scenery(self.layout)
        self._sprites: dict[int, _Sprite] = {}

    def recording(self) -> Recording:
        length = self.layout.frames()
        images: Iterator[np.ndarray] = map(self.image, itertools.islice(itertools.count(), length))
        return Recording(images, self.layout.config.fps, length)

    def image(self, frame: int) -> np.ndarray:
        image = self._scenery.belt(self.layout.motion.travel_px(frame))
        placed = self._place(frame)
        for sprite, x in placed:
            size_px = sprite.fruit.size_px
            under, part = _overlap(image, sprite.shade, x + 0.07 * size_px, sprite.fruit.across_px + 0.1 * size_px)
            if under.size:
                cv2.multiply(under, sprite.shade[part], under, scale=1 / 255)
        for sprite, x in placed:
            under, part = _overlap(image, sprite.cover, x, sprite.fruit.across_px)
            if under.size:
                # Rollers turn each fruit once as it crosses the view.
                colours, cover = sprite.body.draw(x / self.layout.length_px)[part], sprite.cover[part]
                behind = cv2.multiply(under, ~cover, scale=1 / 255)
                cv2.add(behind, cv2.multiply(colours, cover, scale=1 / 255), under)
        return self._orient(self._scenery.expose(image))

    def mask(self, frame: int) -> np.ndarray:
        """Where the fruit truly are in that frame."""
        mask = np.zeros((self.layout.breadth_px, self.layout.length_px), np.uint8)
        for sprite, x in self._place(frame):
            under, part = _overlap(mask, sprite.cover, x, sprite.fruit.across_px)
            under[sprite.body.alpha[part] > 127] = 255
        return self._orient(mask)

    def _place(self, frame: int) -> list[tuple[_Sprite, float]]:
        layout, config = self.layout, self.layout.config
        travel_px = layout.motion.travel_px(frame)
        numbers = layout.numbers_between(travel_px - layout.length_px - config.fruit_px, travel_px + config.fruit_px)
        middle_px, reach_px = travel_px - layout.length_px / 2, layout.length_px / 2 + config.fruit_px
        near = [fruit for fruit in map(layout.fruit, numbers) if abs(fruit.belt_px - middle_px) < reach_px]
        self._sprites = {fruit.id: self._sprites.get(fruit.id) or _Sprite(fruit, config) for fruit in near}
        return [(sprite, travel_px - sprite.fruit.belt_px) for sprite in self._sprites.values()]

    def _orient(self, image: np.ndarray) -> np.ndarray:
        image = cv2.flip(image, 1) if self.layout.reversed else image
        return image if self.layout.sideways else cv2.transpose(image)


def _overlap(image: np.ndarray, patch: np.ndarray, x: float, y: float) -> tuple[np.ndarray, tuple[slice, slice]]:
    """The part of the image under a patch centred at x, y, and the part of the patch over the image."""
    left, top = round(x - patch.shape[1] / 2), round(y - patch.shape[0] / 2)
    under = image[max(top, 0) : max(top + patch.shape[0], 0), max(left, 0) : max(left + patch.shape[1], 0)]
    row, column = max(-top, 0), max(-left, 0)
    return under, (slice(row, row + under.shape[0]), slice(column, column + under.shape[1]))
