"""Which of the changed patches in a frame are objects, and which are shadows, stains and reflections."""

import functools

import cv2
import numpy as np

from limeline.segment.contrast import Contrast, largest_channel
from limeline.segment.scale import square, thinnest_px
from limeline.segment.shapes import ROUND, filled, outlines, part, solidity, within

_CERTAIN = 2.5  # a contrast that no shadow, stain or reflection reaches
_NEARLY_BOLD = 0.75
_DISTINCT_LEVELS = 32
_SHARP_LEVELS = 22  # within a pixel of the outline


class Evidence:
    """One small frame against the empty belt."""

    def __init__(self, image: np.ndarray, belt: np.ndarray, seen: Contrast) -> None:
        self.bold = seen.bold
        self._image, self._belt = image, belt
        self._edges, self._belt_edges = _edges(image), _edges(belt)

    @functools.cached_property
    def _difference(self) -> np.ndarray:
        return largest_channel(cv2.absdiff(self._image, self._belt))

    @functools.cached_property
    def _difference_edges(self) -> np.ndarray:
        return cv2.morphologyEx(self._difference, cv2.MORPH_GRADIENT, square(3))

    def is_ghost(self, outline: np.ndarray) -> bool:
        """The outline is in our picture of the belt and not in the frame: what we took for belt has left."""
        return _along(outline, self._belt_edges) > 2 * _along(outline, self._edges)

    def is_object(self, outline: np.ndarray) -> bool:
        """Its colour is unmistakable, or else it is distinct and has a rim that is sharp in part.

        A small patch must stand out more, since reflections and stains are small.
        """
        area_px, thinnest = cv2.contourArea(outline) + len(outline) / 2, thinnest_px(self._image)
        if area_px < 2 * thinnest**2:
            return False  # dirt
        is_small = 4 * area_px / len(outline) < 5 * thinnest
        if within(outline, self.bold).max() > _CERTAIN * (2 if is_small else 1):
            return True
        rim = np.sort(self._difference_edges[outline[:, 0, 1], outline[:, 0, 0]])
        level = cv2.minMaxLoc(within(outline, self._difference), _inside(outline))[1]
        return bool(level > _DISTINCT_LEVELS * (1.5 if is_small else 1) and rim[len(rim) * 3 // 4] > _SHARP_LEVELS)


def find_objects(changed: np.ndarray, bold: np.ndarray, evidence: Evidence) -> list[np.ndarray]:
    """`changed` holds objects with their shadows, and `bold` the parts of it that no shadow explains.

    Where the bold parts are whole, round things, they are the objects. Where they are ragged or missing,
    the object itself is about as dark as a shadow, and the whole patch is the best outline of it.
    """
    patches = outlines(changed)
    labels = np.zeros(changed.shape, np.uint16)
    for number, patch in enumerate(patches):
        cv2.drawContours(labels, [patch], -1, number, cv2.FILLED)
    pieces: list[list[np.ndarray]] = [[] for _ in patches]
    for outline in outlines(bold):
        pieces[labels[outline[0, 0, 1], outline[0, 0, 0]]] += part(outline, bold)
    found = []
    for patch, its_pieces in zip(patches, pieces, strict=True):
        objects = [piece for piece in its_pieces if evidence.is_object(piece)]
        round_px = sum(cv2.contourArea(piece) + len(piece) / 2 for piece in objects if solidity(piece) >= ROUND)
        nearly_bold_px = np.count_nonzero((within(patch, evidence.bold) > _NEARLY_BOLD) & _inside(patch))
        if round_px <= 0.6 * nearly_bold_px and evidence.is_object(patch):
            objects = part(patch, changed)
        found += objects
    return found


def _inside(outline: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(outline)
    return filled(outline, (height, width), (-x, -y))


def _edges(image: np.ndarray) -> np.ndarray:
    return largest_channel(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(3)))


def _along(outline: np.ndarray, values: np.ndarray) -> float:
    return float(values[outline[:, 0, 1], outline[:, 0, 0]].sum()) / len(outline)
