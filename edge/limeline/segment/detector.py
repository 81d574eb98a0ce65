"""From the student's two maps to objects. Each core is one, and takes the inside cells nearest to it."""

import cv2
import numpy as np
from scipy import ndimage

from limeline.segment.detection import CellMaps, Detection
from limeline.segment.scale import square
from limeline.segment.shapes import parted

FRUIT_PX = 24  # frames are scaled so that a usual fruit is this wide
INPUT, OUTPUT = "image", "chances"
_CELL_PX = 2
_LEAST_CELLS = (0.28 * FRUIT_PX / _CELL_PX) ** 2 * np.pi / 4
_SURE = 0.8  # the mean chance of an object's cells
_LEAST_CORE_CELLS = 3


def working_size(frame_px: tuple[int, int], fruit_px: float) -> tuple[int, int]:
    """The width and height at which the student sees a frame."""
    width, height = (max(4, round(side * FRUIT_PX / fruit_px / 4)) * 4 for side in frame_px)
    return width, height


def find_objects(chances: np.ndarray, frame_px: tuple[int, int], visible: np.ndarray) -> list[Detection]:
    """`visible` is the box in which objects can be seen whole."""
    inside = (chances[0] > 0.5).view(np.uint8)
    if not cv2.countNonZero(inside):
        return []
    _, cores, stats, _ = cv2.connectedComponentsWithStats((chances[1] > 0.5).view(np.uint8), connectivity=4)
    pieces = parted(inside, ((cores > 0) & (stats[cores, cv2.CC_STAT_AREA] >= _LEAST_CORE_CELLS)).view(np.uint8))
    maps = CellMaps(chances[0], pieces, np.array(frame_px) / pieces.shape[::-1])
    rows, columns = np.nonzero(inside)
    numbers, weights = pieces[rows, columns], chances[0][rows, columns]
    cells, mass = np.bincount(numbers), np.bincount(numbers, weights)
    # A cell on the rim counts in part, which makes an area exact to about a hundredth.
    halo = cv2.dilate(pieces.astype(np.uint16), square(3)) * (inside == 0)
    areas = mass + np.bincount(halo.ravel(), chances[0].ravel(), len(mass))
    kept = np.flatnonzero((cells >= _LEAST_CELLS) & (mass > _SURE * cells))
    centres = np.column_stack([np.bincount(numbers, weights * axis)[kept] / mass[kept] for axis in (columns, rows)])
    windows = ndimage.find_objects(pieces)
    edges = [(x.start, y.start, x.stop, y.stop) for y, x in (windows[number - 1] for number in kept)]
    boxes = np.reshape(edges, (-1, 4)) * np.tile(maps.cell_px, 2)
    cuts = (boxes - visible) * (1, 1, -1, -1) < 0.5
    fields = boxes, (centres + 0.5) * maps.cell_px, areas[kept] * maps.cell_px.prod(), cuts, kept
    rows_of_fields = zip(*(each.tolist() for each in fields), strict=True)
    return [Detection(box, centre, area, cut, number, maps) for box, centre, area, cut, number in rows_of_fields]
