"""Objects to paste on the belt: those that the teacher cut out, and made-up ones of every colour and shape."""

from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.detector import FRUIT_PX
from limeline.segment.scale import rescaled, square
from limeline.segment.shapes import diameter
from limeline_trainer.belt.choice import Choice
from limeline_trainer.belt.footage import Footage
from limeline_trainer.belt.labels import cover_and_core

ZOOM = 2  # sprites are this many times as fine as the student's picture
_MOST_CUTOUTS = 150
_SKIN = (120, 150, 205)


@dataclass(frozen=True)
class Sprite:
    colours: np.ndarray  # they go on beyond the rim, so that no belt is blended in
    cover: np.ndarray
    core: np.ndarray


def cut_out(footage: Footage, choice: Choice, rng: np.random.Generator) -> list[Sprite]:
    scale, sprites = ZOOM * FRUIT_PX / choice.fruit_px, []
    for number in rng.permutation(len(choice.objects))[:_MOST_CUTOUTS]:
        each = choice.objects[number]
        window = each.window(0.1, footage.size)
        pixels = footage.frames[each.frame][window]
        size = round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)
        colours = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        outline = each.outline - (window[1].start, window[0].start)
        cover, core = cover_and_core([rescaled(outline, np.array(size) / pixels.shape[1::-1])], size)
        sure = cv2.erode(cover, square(2 * round(max(1, 0.8 * scale)) + 1)) > 127
        if sure.any():
            sprites.append(Sprite(_spread(colours, sure), cover, core))
    return sprites


def made_up(rng: np.random.Generator) -> Sprite:
    """A ball, a stone, a leaf or a box, shaded and grainy, in mid grey."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    shapes = (
        np.exp(1j * angles),
        np.cos(angles) + 1j * rng.uniform(0.5, 1) * np.sin(angles),
        rng.uniform(0.65, 1, 8) * np.exp(1j * angles[::5]),
        np.cos(angles) + 0.45j * np.sin(angles) * np.abs(np.sin(angles)) ** 0.5,
        np.array([1, 1, -1, -1]) + 1j * rng.uniform(0.5, 1) * np.array([1, -1, -1, 1]),
    )
    rim = shapes[rng.choice(5, p=(0.25, 0.3, 0.2, 0.15, 0.1))]
    outline = np.column_stack([rim.real, rim.imag]).astype(np.float32)
    return _solid(outline * (ZOOM * FRUIT_PX / diameter(outline)), (128, 128, 128), rng)


def arm(rng: np.random.Generator) -> Sprite:
    """It is an object like any other, so that it is parted from the fruit. The tracker sees that it does not ride."""
    along = np.array([0, 0.15, 0.5, 0.9, 1.3, 3, 7])
    half_width = np.array([0.1, 0.3, 0.42, 0.4, 0.3, 0.38, 0.45]) * rng.uniform(0.7, 1.2)
    outline = np.vstack([np.column_stack([along, half_width]), np.column_stack([along, -half_width])[::-1]])
    sprite = _solid(outline * ZOOM * FRUIT_PX, np.multiply(_SKIN, rng.uniform(0.4, 1.15)), rng)
    sleeve = sprite.colours[:, int(rng.uniform(1.2, 4) * ZOOM * FRUIT_PX) :]
    sleeve[:] = cv2.transform(sleeve, np.diag(rng.uniform(0.15, 1.2, 3)))
    return sprite


def recoloured(colours: np.ndarray, rng: np.random.Generator, kind: str | None = None) -> np.ndarray:
    """Nearly black, nearly white, grey or of any hue, with its own shading."""
    kind = kind or ("black", "white", "grey", "any")[rng.choice(4, p=(0.27, 0.25, 0.13, 0.35))]
    low, high = {"black": (12, 45), "white": (200, 245), "grey": (50, 200), "any": (20, 220)}[kind]
    base = rng.uniform(low, high, 3) if kind == "any" else rng.uniform(low, high) * rng.uniform(0.93, 1.07, 3)
    mean = np.array(cv2.mean(colours)[:3])
    shading = base[:, None] * np.ones(3) / (mean.sum() + 3) * rng.uniform(0.1, 0.6 if kind == "white" else 1.1)
    return cv2.transform(colours, np.column_stack([shading, base - shading @ mean]))


def blotched(colours: np.ndarray, belt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With rot, mould or a patch of the belt's own colour, none of which is a gap in the fruit."""
    height, width = colours.shape[:2]
    like_belt = rng.random() < 0.3
    radius = min(height, width) * rng.uniform(0.05, 0.17 if like_belt else 0.4)
    centre = np.array([width, height]) * rng.uniform(0.15, 0.85, 2)
    patch = cv2.circle(np.zeros((height, width), np.float32), centre.astype(int).tolist(), int(radius), 1, cv2.FILLED)
    patch = cv2.blur(patch, (int(rng.integers(1, 8)),) * 2)
    other = cv2.transform(colours, np.column_stack([np.zeros((3, 3)), belt])) if like_belt else recoloured(colours, rng)
    return cv2.blendLinear(other, colours, patch, 1 - patch)


def _solid(outline: np.ndarray, colour: np.ndarray | tuple[int, ...], rng: np.random.Generator) -> Sprite:
    outline = (outline - outline.min(axis=0) + 3).astype(np.float32)
    width, height = (outline.max(axis=0) + 4).astype(int).tolist()
    cover, core = cover_and_core([outline], (width, height))
    dome = cv2.GaussianBlur(cover, (0, 0), ZOOM * FRUIT_PX / 8) / 255 - 0.85
    grain = cv2.resize(rng.normal(0, rng.uniform(0, 0.2), rng.integers(2, 14, 2)), (width, height))
    light = 1 + rng.uniform(0, 1) * dome + grain
    return Sprite(cv2.convertScaleAbs(light[..., None] * colour), cover, core)


def _spread(colours: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """Each pixel that is not sure takes the colour of the nearest that is."""
    nearest = cv2.distanceTransformWithLabels((~sure).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return colours[sure][nearest - 1]
