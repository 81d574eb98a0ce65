"""What the belt model finds in one frame."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.scale import rescaled, square
from limeline.segment.shapes import largest_outline

_ZOOM = 4  # an outline is traced this many times finer than the cells
_MARGIN = 2  # cells


@dataclass(frozen=True)
class CellMaps:
    """The belt model's view of one frame."""

    inside: np.ndarray  # the chance of each cell being inside an object
    pieces: np.ndarray  # the number of the object that it is in, or 0
    cell_px: np.ndarray  # a cell's width and height


@dataclass(frozen=True)
class Detection:
    """One object, in source pixels."""

    box: tuple[float, float, float, float]  # left, top, right, bottom
    centre: tuple[float, float]
    area_px: float
    cut: tuple[bool, bool, bool, bool]  # which sides of its box lie at the edge of the frame, or of a hood
    number: int
    maps: CellMaps

    @property
    def whole(self) -> bool:
        return not any(self.cut)

    @functools.cached_property
    def outline(self) -> np.ndarray:
        window, own = self._window, self.maps.pieces[self._window] == self.number
        others = (self.maps.pieces[window] > 0) & ~own
        body = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_OPEN, square(3))  # without spikes, if it is no thin thing
        near = cv2.dilate(body if cv2.countNonZero(body) > 0.8 * own.sum() else own.view(np.uint8), square(3)) > others
        chances = cv2.resize(self.maps.inside[window] * near, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        outline = largest_outline((chances > 0.46).view(np.uint8))
        corner = np.array([window[1].start, window[0].start])
        assert outline is not None
        return rescaled(outline + corner * _ZOOM, self.maps.cell_px / _ZOOM)

    def neighbours(self) -> set[int]:
        """The numbers of the objects that touch it."""
        pieces = self.maps.pieces[self._window]
        around = cv2.dilate((pieces == self.number).view(np.uint8), square(3))
        return set(pieces[around > 0].tolist()) - {0, self.number}

    @functools.cached_property
    def _window(self) -> tuple[slice, slice]:
        left, top, right, bottom = (round(edge / self.maps.cell_px[n % 2]) for n, edge in enumerate(self.box))
        return np.s_[max(top - _MARGIN, 0) : bottom + _MARGIN, max(left - _MARGIN, 0) : right + _MARGIN]
