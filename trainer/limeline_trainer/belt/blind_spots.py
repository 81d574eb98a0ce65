"""Tries a belt model on black and white fruit, pasted on its own belt: the ones that it matters most to find."""

from typing import get_args

import cv2
import numpy as np

from limeline.segment.belt import Colour
from limeline.segment.belt_model import BeltModel
from limeline.segment.detector import FRUIT_PX
from limeline_trainer.belt.labels import Labelled
from limeline_trainer.belt.scenes import paste
from limeline_trainer.belt.sprites import Sprite

_LEVELS: dict[Colour, int] = {"black": 25, "white": 232}
_TRIES, _FOUND = 30, 0.85


def hidden_colours(model: BeltModel, frames: list[Labelled], cutouts: list[Sprite]) -> tuple[Colour, ...]:
    return tuple(colour for colour in get_args(Colour) if _found_share(model, frames, cutouts, colour) < _FOUND)


def _found_share(model: BeltModel, frames: list[Labelled], cutouts: list[Sprite], colour: Colour) -> float:
    """Each lies where fruit have been seen: on bare belt if there is room, and else in place of one."""
    rng, found = np.random.default_rng(0), []
    scale = frames[0].image.shape[1] / model.facts.frame_px[0]
    centres = [cv2.connectedComponentsWithStats((frame.core > 127).view(np.uint8))[3][1:] for frame in frames]
    outlined, everywhere = [number for number, some in enumerate(centres) if len(some)], np.concatenate(centres)
    along = everywhere[:, model.facts.course.axis]
    everywhere = everywhere[
        np.abs(along - np.median(along)) <= 0.3 * np.ptp(along) + FRUIT_PX
    ]  # clear of the belt's ends
    for attempt in range(_TRIES):
        number, sprite = outlined[attempt % len(outlined)], cutouts[attempt % len(cutouts)]
        scene = Labelled(*(each.copy() for each in vars(frames[number]).values()))
        room = cv2.distanceTransform(scene.known & cv2.compare(scene.inside, 0, cv2.CMP_EQ), cv2.DIST_L2, 3)
        free = everywhere[room[tuple(everywhere.astype(int).T[::-1])] > 0.5 * FRUIT_PX]
        at = rng.choice(free if len(free) else centres[number])
        grey = sprite.colours.mean(axis=2, keepdims=True).repeat(3, axis=2)
        shaded = _LEVELS[colour] * (0.8 + 0.2 * grey / (cv2.mean(grey, sprite.cover)[0] + 1))
        paste(scene, Sprite(cv2.convertScaleAbs(shaded), sprite.cover, sprite.core), at, np.eye(2), rng, force=True)
        seen = np.reshape([each.centre for each in model.detect(scene.image)], (-1, 2)) * scale
        found.append((np.hypot(*(seen - at).T) < 0.4 * FRUIT_PX).any())
    return float(np.mean(found))
