"""What a teacher gives: outlines, each of which may be a fruit, a hole, a shadow or a bolt."""

import functools
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from limeline.segment.shapes import diameter, solidity

ROUND = 0.95  # an outline that fills this share of its hull is one object


@dataclass(frozen=True, eq=False)
class Candidate:
    frame: int  # its number in the footage
    outline: np.ndarray

    @functools.cached_property
    def diameter_px(self) -> float:
        return diameter(self.outline)

    @functools.cached_property
    def solidity(self) -> float:
        return solidity(self.outline)

    @functools.cached_property
    def centre(self) -> np.ndarray:
        return self.outline.mean(axis=0)

    def holds(self, point: np.ndarray) -> bool:
        return cv2.pointPolygonTest(self.outline, (float(point[0]), float(point[1])), False) >= 0

    def window(self, margin: float, size: tuple[int, int]) -> tuple[slice, slice]:
        """Its box, with a margin in diameters, inside a frame of that size."""
        left, top = np.maximum(self.outline.min(axis=0) - margin * self.diameter_px, 0).astype(int)
        right, bottom = np.minimum(self.outline.max(axis=0) + margin * self.diameter_px + 2, size).astype(int)
        return np.s_[top:bottom, left:right]


@dataclass(frozen=True)
class Spots:
    """Places in a frame that differ from the belt, the plainest first."""

    frame: int
    points: np.ndarray


class Teacher(Protocol):
    """A pretrained network that outlines what is pointed out to it."""

    name: str

    def explore(self, spots: Spots, rough: list[Candidate]) -> list[Candidate]:
        """Whatever lies at the spots, which are in one frame. `rough` are outlines there that give a size."""

    def outline(self, guesses: list[Candidate]) -> list[Candidate]:
        """The true outlines of those of the guesses, all in one frame, that it takes for objects."""


def is_whole(outline: np.ndarray, size: tuple[int, ...]) -> bool:
    """Whether it keeps clear of the edges of a picture of that width and height."""
    return bool((outline.min(axis=0) > 1).all() and (outline.max(axis=0) < np.array(size) - 2).all())


def without_overlaps(candidates: list[Candidate]) -> list[Candidate]:
    """Of those in one frame that share much of their area, the first."""
    kept: dict[int, list[Candidate]] = {}
    for one in candidates:
        others = kept.setdefault(one.frame, [])
        if not any(one.holds(other.centre) or other.holds(one.centre) for other in others):
            others.append(one)
    return [each for others in kept.values() for each in others]
