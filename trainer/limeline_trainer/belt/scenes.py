"""The student's lessons: pieces of the labelled frames, with objects, shadows, stains and hoods added."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from limeline.segment.detector import FRUIT_PX
from limeline.segment.scale import square
from limeline_trainer.belt.labels import Labelled
from limeline_trainer.belt.sprites import ZOOM, Sprite, arm, blotched, made_up, recoloured

T = TypeVar("T")
SCENE_PX = 72
_OVERLAP = 0.12
_VISIBLE_LEVELS = 14  # an object that is nearer than this to the belt under it would teach the student to see ghosts


class Scenes:
    def __init__(self, frames: list[Labelled], cutouts: list[Sprite], rng: np.random.Generator) -> None:
        self.frames, self.cutouts, self._rng = frames, cutouts, rng
        self._shapes, self._arms = [made_up(rng) for _ in range(60)], [arm(rng) for _ in range(8)]
        self._outlined = [(frame, points) for frame in frames if (points := cv2.findNonZero(frame.core)) is not None]
        self._path = np.concatenate([points.reshape(-1, 2) for _, points in self._outlined])

    def draw(self) -> Labelled:
        rng, scene = self._rng, self._piece()
        if rng.random() < 0.3:
            self._recolour_one(scene)
        for _ in range(rng.poisson(0.7)):
            self._stain(scene)
        if rng.random() < 0.12:
            self._bar(scene, under=True)
        for _ in range(rng.choice(3, p=(0.3, 0.45, 0.25))):
            self._cluster(scene)
        if rng.random() < 0.04:
            paste(scene, self._pick(self._arms), self._anywhere(), self._pose(1), rng, force=True)
        if rng.random() < 0.06:
            self._bar(scene, under=False)
        return scene

    def _piece(self) -> Labelled:
        """Mostly round an outlined object, or where objects pass."""
        rng, chance = self._rng, self._rng.random()
        frame, points = self._pick(self._outlined) if chance < 0.45 else (self._pick(self.frames), self._path)
        size = np.array(frame.image.shape[1::-1])
        centre = rng.choice(points).ravel() + rng.normal(0, SCENE_PX / 4, 2) if chance < 0.7 else rng.random(2) * size
        return piece_of(frame, centre)

    def _cluster(self, scene: Labelled) -> None:
        """One object, and often others that touch it."""
        rng, at = self._rng, self._anywhere()
        for _ in range(rng.choice(5, p=(0.35, 0.25, 0.2, 0.1, 0.1)) + 1):
            chance = rng.random()
            size = rng.uniform(*((0.35, 0.75) if chance < 0.14 else (1.25, 1.7) if chance < 0.2 else (0.8, 1.2)))
            sprite = self._object(scene)
            for _ in range(4):
                turn = rng.uniform(0, 2 * np.pi)
                spot = at + FRUIT_PX * (1 + size) / 2 * rng.uniform(0.82, 1.1) * np.array([np.cos(turn), np.sin(turn)])
                if paste(scene, sprite, spot, self._pose(size), rng):
                    at = spot
                    break

    def _object(self, scene: Labelled) -> Sprite:
        rng, chance = self._rng, self._rng.random()
        sprite = self._pick(self._shapes if chance < 0.22 else self.cutouts)
        if chance < 0.5:
            colours = recoloured(sprite.colours, rng)
        else:
            colours = cv2.transform(sprite.colours, np.diag(rng.uniform(0.7, 1.2) * rng.uniform(0.9, 1.1, 3)))
        for _ in range(rng.poisson(0.4)):
            colours = blotched(colours, np.array(cv2.mean(scene.image, scene.known & ~scene.inside)[:3]), rng)
        return Sprite(colours, sprite.cover, sprite.core)

    def _pose(self, size: float) -> np.ndarray:
        turn, stretch = self._rng.uniform(0, 2 * np.pi), np.exp(self._rng.normal(0, 0.07))
        return size * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (stretch, 1 / stretch)

    def _recolour_one(self, scene: Labelled) -> None:
        """A black or white fruit where a real one lay, with its real shadow and neighbours."""
        count, cores = cv2.connectedComponents((scene.core > 127).view(np.uint8))
        if count < 2:
            return
        chosen = cores == self._rng.integers(1, count)
        own, others = (
            cv2.distanceTransform((~x).view(np.uint8), cv2.DIST_L2, 3) for x in (chosen, (cores > 0) ^ chosen)
        )
        cover = ((own < others) & (own < FRUIT_PX / 2)) * scene.inside / np.float32(255)
        x, y, width, height = cv2.boundingRect((cover > 0).view(np.uint8))
        window = np.s_[y : y + height, x : x + width]
        colours = recoloured(scene.image[window], self._rng)
        belt = cv2.mean(scene.image, scene.known & ~scene.inside)
        if np.abs(np.subtract(cv2.mean(colours), belt)).max() > 1.5 * _VISIBLE_LEVELS:
            scene.image[window] = cv2.blendLinear(colours, scene.image[window], cover[window], 1 - cover[window])

    def _stain(self, scene: Labelled) -> None:
        """Ragged or soft, and the belt shows through it. A speck of dirt may be solid."""
        rng, patch = self._rng, np.zeros((SCENE_PX, SCENE_PX), np.float32)
        radius = FRUIT_PX * rng.uniform(0.04, 0.6)
        axes = (radius * rng.uniform(0.4, 1.2, 2) + 0.5).astype(int).tolist()
        cv2.ellipse(patch, self._anywhere().astype(int).tolist(), axes, rng.uniform(0, 180), 0, 360, 1, cv2.FILLED)
        if radius > 0.1 * FRUIT_PX:
            mottle = cv2.resize(rng.random((int(rng.integers(10, 30)),) * 2, np.float32), patch.shape)
            patch = cv2.GaussianBlur(patch, (0, 0), radius * rng.uniform(0.15, 0.4)) * (0.2 + 1.6 * mottle)
            patch = np.clip((patch - 0.3) * rng.uniform(1, 7), 0, 1) * np.float32(rng.uniform(0.1, 0.65))
        colour = np.array([0.5, 0.75, 1]) ** rng.uniform(0, 1.3) * rng.uniform(15, 230 if rng.random() < 0.25 else 120)
        patch *= 1 - scene.inside / np.float32(255)
        scene.image[:] = cv2.blendLinear(np.full_like(scene.image, colour), scene.image, patch, 1 - patch)

    def _bar(self, scene: Labelled, under: bool) -> None:
        """A splice that runs under the objects, or the edge of a hood that hides them."""
        rng = self._rng
        turn = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.12)
        down, along = np.ogrid[:SCENE_PX, :SCENE_PX]
        x, y = self._anywhere()
        beyond = np.float32((along - x) * np.cos(turn) + (down - y) * np.sin(turn))
        cover = np.clip(rng.uniform(0.04, 0.17) * FRUIT_PX - np.abs(beyond) if under else beyond, 0, 1)
        cover = np.float32(cover * (1 - scene.inside / 255 * under))
        colour = np.full_like(scene.image, rng.uniform(0, 220) * rng.uniform(0.88, 1.12, 3))
        scene.image[:] = cv2.blendLinear(colour, scene.image, cover, 1 - cover)
        if not under:
            scene.inside[:], scene.core[:] = scene.inside * (1 - cover), scene.core * (1 - cover)

    def _anywhere(self) -> np.ndarray:
        return self._rng.uniform(0.1, 0.9, 2) * SCENE_PX

    def _pick(self, items: Sequence[T]) -> T:
        return items[int(self._rng.integers(len(items)))]


def piece_of(frame: Labelled, centre: np.ndarray) -> Labelled:
    """A copy of the square round that point, or as near to it as the frame allows."""
    size = np.array(frame.image.shape[1::-1])
    left, top = np.clip(centre - SCENE_PX / 2, 0, np.maximum(size - SCENE_PX, 0)).astype(int)
    right, bottom = np.maximum(SCENE_PX - size, 0).tolist()
    maps = (each[top : top + SCENE_PX, left : left + SCENE_PX] for each in vars(frame).values())
    return Labelled(*(cv2.copyMakeBorder(each, 0, bottom, 0, right, cv2.BORDER_REFLECT) for each in maps))


def paste(
    scene: Labelled, sprite: Sprite, at: np.ndarray, pose: np.ndarray, rng: np.random.Generator, force: bool = False
) -> bool:
    """With its shadow, unless it would hide much of another or could not be seen. `force` pastes it even so."""
    turn = pose / ZOOM
    move = np.column_stack([turn, at - turn @ (np.array(sprite.cover.shape[::-1]) / 2)])
    size = scene.inside.shape[::-1]
    cover = cv2.warpAffine(sprite.cover, move, size)
    area = cv2.countNonZero(cover)
    if area < 12 or (not force and cv2.mean(scene.inside | ~scene.known, cover)[0] > 255 * _OVERLAP):
        return False
    colours = cv2.warpAffine(sprite.colours, move, size, borderMode=cv2.BORDER_REPLICATE)
    if not force and max(cv2.mean(cv2.absdiff(colours, scene.image), cover)) < _VISIBLE_LEVELS:
        return False
    if rng.random() < 0.7:
        move[:, 2] += rng.normal(0, FRUIT_PX * rng.choice((0.08, 0.3)), 2)
        shadow = cv2.GaussianBlur(cv2.warpAffine(sprite.cover, move, size), (0, 0), rng.uniform(0.8, 3))
        light = 255 - cv2.convertScaleAbs(shadow, alpha=rng.uniform(0.1, 0.55))
        cv2.multiply(scene.image, cv2.merge([light] * 3), scene.image, 1 / 255)
        move[:, 2] = at - turn @ (np.array(sprite.cover.shape[::-1]) / 2)
    share = cover / np.float32(255)
    soft = cv2.GaussianBlur(share, (3, 3), rng.uniform(0.1, 0.7))
    scene.image[:] = cv2.blendLinear(colours, scene.image, soft, 1 - soft)
    scene.inside[:] = cv2.add(scene.inside, cover)
    scene.core[:] = cv2.max(
        cv2.subtract(scene.core, cv2.dilate(cover, square(5))), cv2.warpAffine(sprite.core, move, size)
    )
    scene.known[cover > 200] = 255
    return True
