"""Films the simulated belt. Each picture follows from its frame number alone."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from limeline.capture.recording import Recording
from limeline.config.sim import SimConfig
from limeline.sim.arm import Arm
from limeline.sim.layout import Layout
from limeline.sim.scenery import Scenery
from limeline.sim.sensor import Sensor
from limeline.sim.sprite import Sprite, overlap

_HOOD = (118, 118, 116)


class Simulator:
    def __init__(self, config: SimConfig) -> None:
        self.layout = Layout(config)
        self._view = self.layout.viewpoint
        rng = np.random.default_rng(config.seed)
        self._scenery = Scenery(self.layout, rng)
        self._sensor = Sensor(self.layout, rng)
        self._arm = Arm(self.layout)
        self._sprites: dict[int, Sprite] = {}

    def recording(self) -> Recording:
        length = self.layout.frames()
        images: Iterator[np.ndarray] = map(self.image, itertools.islice(itertools.count(), length))
        return Recording(images, self.layout.config.fps, length, endless=length is None)

    def image(self, frame: int) -> np.ndarray:
        canvas = self._scenery.canvas(self.layout.motion.travel_px(frame))
        placed = self._place(frame)
        for sprite, x, y in placed:
            sprite.paint_shadow(canvas, x, y)
        for sprite, x, y in placed:
            # Rollers turn each fruit once as it crosses the view.
            sprite.paint(canvas, x, y, turns=(x + self._view.left_px) / self.layout.length_px)
        self._arm.paint(canvas, frame)
        image = self._view.upright(canvas, frame)
        self._paint_hood(image, frame, _HOOD)
        image = self._sensor.expose(image, frame)
        self._paint_bars(image)
        return self._view.orient(image)

    def labels(self, frame: int) -> np.ndarray:
        """An int32 picture: a fruit's id + 1 where that fruit is visible, and 0 elsewhere."""
        labels, cover = np.zeros(self._view.canvas_shape, np.int32), np.zeros(self._view.canvas_shape, np.uint8)
        for sprite, x, y in self._place(frame):
            covered, part = overlap(cover, sprite.alpha, x, y)
            labelled, _ = overlap(labels, sprite.alpha, x, y)
            alpha = sprite.alpha[part]
            labelled[(alpha > 127) | (alpha > covered)] = sprite.fruit.id + 1
            np.maximum(covered, alpha, out=covered)
        if (arm := self._arm.cover(frame)) is not None:
            np.minimum(cover, ~arm, out=cover)
        # Ids cannot be interpolated, so the outline comes from the cover, which is warped just as the image is.
        labels = self._view.upright(labels, frame, cv2.INTER_NEAREST)
        labels *= self._view.upright(cover, frame) > 127
        self._paint_hood(labels, frame, 0)
        self._paint_bars(labels)
        return self._view.orient(labels)

    def mask(self, frame: int) -> np.ndarray:
        """255 where a fruit is visible in that frame."""
        return (self.labels(frame) > 0).astype(np.uint8) * 255

    def _place(self, frame: int) -> list[tuple[Sprite, float, float]]:
        """The fruit on the canvas or near it, each with its centre there."""
        layout, config, view = self.layout, self.layout.config, self._view
        travel_px = layout.motion.travel_px(frame)
        start_px, end_px = travel_px - view.right_px - config.fruit_px, travel_px - view.left_px + config.fruit_px
        numbers = layout.numbers_between(start_px, end_px)
        near = [fruit for fruit in map(layout.fruit, numbers) if start_px < fruit.belt_px < end_px]
        sprites = {fruit.id: self._sprites.get(fruit.id) or Sprite(fruit, config) for fruit in near}
        self._sprites = sprites
        return [
            (sprites[fruit.id], travel_px - fruit.belt_px - view.left_px, fruit.across_px - view.top_px)
            for fruit in near
        ]

    def _paint_hood(self, upright: np.ndarray, frame: int, colour: int | tuple[int, int, int]) -> None:
        """The hood is part of the scene, so it shakes with the rest."""
        if hood_px := self.layout.config.hood_px:
            upright[:, : max(hood_px + self._view.shake(frame)[0], 0)] = colour

    def _paint_bars(self, upright: np.ndarray) -> None:
        """The bars are part of the video, so they have no shake and no noise."""
        if bars_px := self.layout.config.bars_px:
            upright[:, :bars_px] = upright[:, -bars_px:] = 0
