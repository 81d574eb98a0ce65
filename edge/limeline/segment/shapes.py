"""Outlines of objects: finding them, parting those that touch, and mending their rims."""

import cv2
import numpy as np

_CONVEX = 0.975  # an outline that fills this share of its hull is one object
ROUND = 0.92
_NECK = 0.75  # two objects meet in a neck narrower than this share of the smaller one
_BITE_DEPTH = 3 * 256  # in 256ths of a pixel


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Outer outlines only, so that a defect with the belt's colour stays inside its fruit."""
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def filled(outline: np.ndarray, shape: tuple[int, ...], offset: tuple[int, int] = (0, 0)) -> np.ndarray:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), [outline], -1, 255, cv2.FILLED, offset=offset)


class Blob:
    """An outline with its measures, each taken once: a frame may hold hundreds."""

    __slots__ = ("area", "outline", "rect", "solidity")

    def __init__(self, outline: np.ndarray) -> None:
        self.outline, self.rect = outline, cv2.boundingRect(outline)
        # The outline runs through the middle of the rim's pixels, in steps.
        enclosed = cv2.contourArea(outline)
        self.area = enclosed + len(outline) / 2
        self.solidity = (enclosed + 0.2 * len(outline)) / max(cv2.contourArea(cv2.convexHull(outline)), 1)

    def within(self, values: np.ndarray) -> np.ndarray:
        """The values in its box."""
        x, y, width, height = self.rect
        return values[y : y + height, x : x + width]

    def inside(self) -> np.ndarray:
        """Its mask, in its box."""
        x, y, width, height = self.rect
        return filled(self.outline, (height, width), (-x, -y))


def part(blob: Blob, mask: np.ndarray) -> list[Blob]:
    """Split a blob that was found in `mask` at its necks."""
    if blob.solidity >= _CONVEX:
        return [blob]
    x, y, width, height = blob.rect
    left, top = max(x - 1, 0), max(y - 1, 0)  # no margin at the frame's edge, where the object goes on
    shape = filled(blob.outline, mask[top : y + height + 1, left : x + width + 1].shape, (-left, -top))
    depth = cv2.distanceTransform(shape, cv2.DIST_L2, 5)
    cores = max((_cores(depth, share * depth.max()) for share in (0.3, 0.45, 0.6, 0.72)), key=len)
    if len(cores) < 2:
        return [blob]
    distances = [cv2.distanceTransform(~filled(core, shape.shape), cv2.DIST_L2, 3) for core in cores]
    nearest, corner = np.argmin(distances, axis=0), np.array([left, top], np.int32)
    pieces = [Blob(max(outlines(shape * (nearest == n)), key=cv2.contourArea) + corner) for n in range(len(cores))]
    # One ragged thing is not several round ones.
    return pieces if np.median([piece.solidity for piece in pieces]) >= ROUND else [blob]


def _cores(depth: np.ndarray, level: float) -> list[np.ndarray]:
    cores = outlines((depth > level).view(np.uint8))
    return [core for core in cores if _NECK * cv2.minMaxLoc(depth, filled(core, depth.shape))[1] > level]


def mend(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The outline's mask with deep bites filled in: each may be a defect with the belt's colour."""
    mask = filled(outline, shape)
    points, corners = outline[:, 0], np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    dents = cv2.convexityDefects(outline, corners) if len(corners) > 3 else None
    for start, end, _, _ in () if dents is None else dents[dents[..., 3] > _BITE_DEPTH].tolist():
        bite = points[start : end + 1] if start < end else np.vstack([points[start:], points[: end + 1]])
        if cv2.contourArea(bite) > 0.17 * np.sum((bite[0] - bite[-1]) ** 2):
            cv2.fillPoly(mask, [bite], 255)
    return mask
