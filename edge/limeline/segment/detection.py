"""What the belt model finds in one frame."""

import functools
from dataclasses import dataclass, replace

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

    def completed(self, axis: int, usual_px: float) -> "Detection":
        """With the place and length that it has if it is a usual fruit, of which one end of the view cuts a part."""
        low_cut, high_cut = self.cut[axis], self.cut[2 + axis]
        box, centre = list(self.box), list(self.centre)
        if low_cut == high_cut or box[2 + axis] - box[axis] >= usual_px:
            return self
        centre[axis] = box[2 + axis] - usual_px / 2 if low_cut else box[axis] + usual_px / 2
        box[axis], box[2 + axis] = centre[axis] - usual_px / 2, centre[axis] + usual_px / 2
        return replace(self, box=tuple(box), centre=tuple(centre))  # type: ignore[arg-type]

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
