"""Outlines of objects: finding them, parting those that touch, and mending their rims."""

import cv2
import numpy as np

_CONVEX = 0.975  # an outline that fills this share of its hull is one object
ROUND = 0.92
_NECK = 0.75  # two objects meet in a neck narrower than this share of the smaller one


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Outer outlines only, so that a defect with the belt's colour stays inside its fruit."""
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def filled(outline: np.ndarray, shape: tuple[int, ...], offset: tuple[int, int] = (0, 0)) -> np.ndarray:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), [outline], -1, 255, cv2.FILLED, offset=offset)


def within(outline: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values in the outline's box."""
    x, y, width, height = cv2.boundingRect(outline)
    return values[y : y + height, x : x + width]


def part(outline: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
    """Split an outline found in `mask` at its necks."""
    if solidity(outline) >= _CONVEX:
        return [outline]
    x, y, width, height = cv2.boundingRect(outline)
    left, top = max(x - 1, 0), max(y - 1, 0)  # no margin at the frame's edge, where the object goes on
    blob = filled(outline, mask[top : y + height + 1, left : x + width + 1].shape, (-left, -top))
    depth = cv2.distanceTransform(blob, cv2.DIST_L2, 5)
    cores = max((_cores(depth, share * depth.max()) for share in (0.3, 0.45, 0.6, 0.72)), key=len)
    if len(cores) < 2:
        return [outline]
    distances = [cv2.distanceTransform(~filled(core, blob.shape), cv2.DIST_L2, 3) for core in cores]
    nearest = np.argmin(distances, axis=0)
    pieces = [max(outlines(blob * (nearest == index)), key=cv2.contourArea) for index in range(len(cores))]
    if np.median([solidity(piece) for piece in pieces]) < ROUND:
        return [outline]  # one ragged thing, and not several round ones
    return [piece + np.array([left, top], np.int32) for piece in pieces]


def solidity(outline: np.ndarray) -> float:
    """The share of its hull that the outline fills, allowing for the steps between pixels."""
    return (cv2.contourArea(outline) + 0.2 * len(outline)) / max(cv2.contourArea(cv2.convexHull(outline)), 1)


def _cores(depth: np.ndarray, level: float) -> list[np.ndarray]:
    cores = outlines((depth > level).view(np.uint8))
    return [core for core in cores if _NECK * cv2.minMaxLoc(depth, filled(core, depth.shape))[1] > level]


def mend(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The outline's mask with deep bites filled in: each may be a defect with the belt's colour."""
    mask = filled(outline, shape)
    points = outline[:, 0]
    corners = np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    ends = np.append(corners[1:], corners[0] + len(points))
    for start, end in zip(corners[ends - corners > 8], ends[ends - corners > 8], strict=True):
        bite = points.take(range(start, end + 1), axis=0, mode="wrap")
        mouth_squared = float(np.sum((bite[0] - bite[-1]) ** 2))
        if cv2.contourArea(bite) > 0.17 * mouth_squared:
            cv2.fillPoly(mask, [bite], 255)
    return mask
