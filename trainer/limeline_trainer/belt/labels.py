"""What the student is told about each frame. What is not known to be belt is left out, and is never taught as belt."""

from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.colour import largest_channel
from limeline.segment.detector import FRUIT_PX
from limeline.segment.scale import disc, rescaled, resized, square
from limeline.segment.shapes import fill
from limeline_trainer.belt.candidates import Candidate
from limeline_trainer.belt.choice import Choice
from limeline_trainer.belt.footage import Footage, colour_bins, hue_gap, opponent

CORE_DEPTH = 0.45  # an object's core lies deeper than this share of its radius
_FINE = 4  # outlines are drawn this many times as large, and averaged down
_USUAL_SHARE = 0.2  # of the frames must show a place much as it is now
_NOVEL_LEVELS, _NOVEL_FACTOR = 12, 2.5
_PATTERN_LEVELS = 16
_THINNEST_PX, _PATCH_PX = round(0.22 * FRUIT_PX), round(0.55 * FRUIT_PX)


@dataclass(frozen=True)
class Labelled:
    """A picture at the student's scale. The maps are of its size, from 0 to 255."""

    image: np.ndarray
    inside: np.ndarray
    core: np.ndarray
    known: np.ndarray


def label(footage: Footage, choice: Choice, size: tuple[int, int]) -> list[Labelled]:
    images = [resized(frame, size) for frame in footage.frames]
    scale = np.array(size) / footage.size

    def outlines_in(number: int, candidates: list[Candidate]) -> list[np.ndarray]:
        return [rescaled(each.outline, scale) for each in candidates if each.frame == number]

    drawn = [cover_and_core(outlines_in(number, choice.objects), size) for number in range(len(images))]
    fruit_colours = _fruit_colours(images, [inside for inside, _ in drawn])
    empty, labelled = opponent(cv2.morphologyEx(cv2.resize(footage.empty, size), cv2.MORPH_CLOSE, disc(_PATCH_PX))), []
    suspects = zip(_novel(images), _solid_patches(images), strict=True)
    for number, (image, (inside, core), (novel, solid)) in enumerate(zip(images, drawn, suspects, strict=True)):
        outlined = cv2.dilate(inside, square(3)) > 0
        like_fruit = fruit_colours[colour_bins(image)]
        shade = _is_shade(image, empty) & (cv2.dilate(inside, disc(FRUIT_PX * 3 // 2)) > 0)
        unknown = ((like_fruit | (novel | solid) & ~shade) & ~outlined).view(np.uint8)
        unknown = cv2.morphologyEx(cv2.medianBlur(unknown, 3), cv2.MORPH_OPEN, disc(_THINNEST_PX))
        unknown = cv2.morphologyEx(unknown, cv2.MORPH_CLOSE, disc(FRUIT_PX // 2))
        for outline in outlines_in(number, choice.doubtful):
            fill(unknown, outline, 1)
        unknown = cv2.dilate(unknown, disc(FRUIT_PX // 3))
        for outline in outlines_in(number, choice.scenery):
            fill(unknown, outline, 0)
        known = np.where((unknown == 0) | (inside > 200), 255, 0).astype(np.uint8)
        labelled.append(Labelled(image, inside, core, known))
    return labelled


def cover_and_core(outlines: list[np.ndarray], size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel the outlines cover, and their cores."""
    cover, core = (np.zeros(size[::-1], np.uint8) for _ in range(2))
    for outline in outlines:
        left, top = np.maximum(outline.min(axis=0) - 1, 0).astype(int)
        right, bottom = np.minimum(outline.max(axis=0) + 3, size).astype(int)
        fine = np.zeros(((bottom - top) * _FINE, (right - left) * _FINE), np.uint8)
        depth = cv2.distanceTransform(fill(fine, rescaled(outline - (left, top), _FINE), 1), cv2.DIST_L2, 3)
        deep = (depth > CORE_DEPTH * depth.max()) * np.float32(255)
        for whole, part in ((cover, np.clip(depth - 0.5, 0, 1) * 255), (core, deep)):
            window = whole[top:bottom, left:right]
            window[:] = cv2.add(window, cv2.convertScaleAbs(resized(part, window.shape[::-1])))
    return cover, core


def _novel(images: list[np.ndarray]) -> list[np.ndarray]:
    """Where each frame is unlike nearly all the others, by more than the belt's own texture explains."""
    size = images[0].shape[1::-1]
    soft = [cv2.GaussianBlur(resized(image, (size[0] // 2, size[1] // 2)), (0, 0), 1) for image in images]
    rank = min(max(2, round(_USUAL_SHARE * len(soft))), len(soft) - 1)
    gaps = np.array([np.sort([largest_channel(cv2.absdiff(a, b)) for b in soft], 0, "stable")[rank] for a in soft])
    limit = np.maximum(_NOVEL_LEVELS, _NOVEL_FACTOR * cv2.blur(np.median(gaps, axis=0), (9, 9)))
    return [cv2.resize(gap / limit, size) > 1 for gap in gaps]


def _solid_patches(images: list[np.ndarray]) -> np.ndarray:
    """Where half a fruit would fit in darkness or in brightness, and usually would not.

    A black fruit has the colour of the holes in a belt, and a white one that of its rods, but not their size.
    """
    greys = [cv2.blur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (3, 3)) for image in images]
    closed, opened = (
        np.array([cv2.morphologyEx(grey, way, disc(_PATCH_PX)) for grey in greys])
        for way in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    darker = closed < np.percentile(closed, 30, axis=0).astype(np.float32) - _NOVEL_LEVELS
    return darker | (opened > np.percentile(opened, 70, axis=0).astype(np.float32) + _NOVEL_LEVELS)


def is_patterned(frames: list[Labelled]) -> bool:
    """Whether the belt round the objects has rods, holes or cups, and not only wear."""
    steps = []
    for frame in frames:
        around = cv2.dilate(frame.inside, disc(2 * FRUIT_PX)) > cv2.dilate(frame.inside, disc(FRUIT_PX // 2))
        steps.append(cv2.morphologyEx(frame.image[..., 1], cv2.MORPH_GRADIENT, square(3))[around & (frame.known > 0)])
    return bool(np.percentile(np.concatenate([[0], *steps]), 70) > _PATTERN_LEVELS)


def _fruit_colours(images: list[np.ndarray], covers: list[np.ndarray]) -> np.ndarray:
    """For each colour bin, whether it is far more common on outlined objects than elsewhere in their frames."""
    on, off = np.zeros(4096), np.zeros(4096)
    for image, cover in zip(images, covers, strict=True):
        if cover.any():
            on += np.bincount(colour_bins(image)[cover == 255], minlength=4096)
            off += np.bincount(colour_bins(image)[cover == 0], minlength=4096)
    return (on > 2) & (on / on.sum() > 3 * off / off.sum())


def _is_shade(image: np.ndarray, empty: tuple[np.ndarray, ...]) -> np.ndarray:
    seen = opponent(image)
    return (hue_gap(seen, empty) < 0.7) & (seen[0] < empty[0]) & (seen[0] > 0.5 * empty[0])
