"""Which of the changed patches in a frame are objects, and which are shadows, stains and reflections."""

import cv2
import numpy as np

from limeline.segment.contrast import Contrast, largest_channel
from limeline.segment.scale import square, thinnest_px
from limeline.segment.shapes import ROUND, Blob, filled, outlines, part

_CERTAIN = 2.5  # a contrast that no shadow, stain or reflection reaches
_NEARLY_BOLD, _EXPLAINED = 0.75, 0.6
_DISTINCT_LEVELS, _STILL_LEVELS = 32, 5
_SHARP_LEVELS = 22  # within a pixel of the outline


class Evidence:
    """One small frame against the empty belt."""

    def __init__(self, image: np.ndarray, belt: np.ndarray, seen: Contrast) -> None:
        self.bold = seen.bold
        self._image, self._belt = image, belt
        self._thinnest_px, self._belt_edges = thinnest_px(image), _edges(belt)

    def ghosts(self, blobs: list[Blob], previous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which blobs are faults in our picture of the belt, and which have not moved since the previous frame.

        Either the outline is in that picture and not in the frame, since what we took for belt has left,
        or it is a scrap that stays put while other things travel.
        """
        lengths = np.array([len(blob.outline) for blob in blobs])
        points = np.concatenate([blob.outline for blob in blobs])[:, 0] @ (1, self.bold.shape[1])
        maps = self._belt_edges, _edges(self._image), largest_channel(cv2.absdiff(self._image, previous))
        sums = np.add.reduceat([each.take(points) for each in maps], lengths.cumsum() - lengths, 1, int)
        belt_edge, edge, motion = sums / lengths
        still, small = motion < _STILL_LEVELS, np.array([self._is_small(blob) for blob in blobs])
        return (belt_edge > 2 * edge) | (still & small & (motion.max() > 8 * _STILL_LEVELS)), still

    def _is_small(self, blob: Blob) -> bool:
        return 4 * blob.area / len(blob.outline) < 5 * self._thinnest_px

    def is_object(self, blob: Blob) -> bool:
        """Its colour is unmistakable, or else it is distinct and has a rim that is sharp in part.

        A small patch must stand out more, since reflections and stains are small.
        """
        if blob.area < 2 * self._thinnest_px**2:
            return False  # dirt
        is_small = self._is_small(blob)
        if cv2.minMaxLoc(blob.within(self.bold))[1] > _CERTAIN * (2 if is_small else 1):
            return True
        x, y, width, height = blob.rect
        left, top = max(x - 1, 0), max(y - 1, 0)
        around = np.s_[top : y + height + 1, left : x + width + 1]
        difference = largest_channel(cv2.absdiff(self._image[around], self._belt[around]))
        level = cv2.minMaxLoc(difference, filled(blob.outline, difference.shape, (-left, -top)))[1]
        # Less the scene's own edges: a soft shadow that falls across a rail ends sharply at the rail's side.
        edges = cv2.subtract(cv2.morphologyEx(difference, cv2.MORPH_GRADIENT, square(3)), self._belt_edges[around] >> 1)
        rim = np.sort(edges[blob.outline[:, 0, 1] - top, blob.outline[:, 0, 0] - left])
        return bool(level > _DISTINCT_LEVELS * (1.5 if is_small else 1) and rim[len(rim) * 3 // 4] > _SHARP_LEVELS)


def find_objects(changed: np.ndarray, bold: np.ndarray, evidence: Evidence) -> list[Blob]:
    """`changed` holds objects with their shadows, and `bold` the parts of it that no shadow explains.

    Where the bold parts are whole, round things, they are the objects. Where they are ragged or missing,
    the object itself is about as dark as a shadow, and the whole patch is the best outline of it.
    """
    patches = outlines(changed)
    labels = np.zeros(changed.shape, np.uint16)
    for number, patch in enumerate(patches):
        cv2.drawContours(labels, [patch], -1, number, cv2.FILLED)
    pieces: list[list[Blob]] = [[] for _ in patches]
    for outline in outlines(bold):
        pieces[labels[outline[0, 0, 1], outline[0, 0, 0]]] += part(Blob(outline), bold)
    found = []
    for patch, its_pieces in zip(patches, pieces, strict=True):
        objects = [piece for piece in its_pieces if evidence.is_object(piece)]
        round_px = sum(piece.area for piece in objects if piece.solidity >= ROUND)
        if round_px <= _EXPLAINED * (cv2.contourArea(patch) + len(patch) / 2):
            whole = Blob(patch)
            nearly_bold_px = np.count_nonzero((whole.within(evidence.bold) > _NEARLY_BOLD) & whole.inside())
            if round_px <= _EXPLAINED * nearly_bold_px and evidence.is_object(whole):
                objects = part(whole, changed)
        found += objects
    return found


def _edges(image: np.ndarray) -> np.ndarray:
    return largest_channel(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(3)))
