"""Outlines of objects. An outline is an array of x, y points; a pixel's centre is a whole number."""

import cv2
import numpy as np

_FRACTION_BITS = 4
_BITE_SHARE = 0.17  # a dent that holds this share of the square on its mouth is deep


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Outer outlines only, so that a defect with the belt's colour stays inside its fruit."""
    return [contour[:, 0] for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]]


def largest_outline(mask: np.ndarray) -> np.ndarray | None:
    return max(outlines(mask), key=cv2.contourArea, default=None)


def filled(outline: np.ndarray, shape: tuple[int, ...], value: int = 255) -> np.ndarray:
    return fill(np.zeros(shape[:2], np.uint8), outline, value)


def fill(picture: np.ndarray, outline: np.ndarray, value: int) -> np.ndarray:
    """OpenCV draws each pixel that the outline passes through, so this reaches half a pixel beyond it."""
    points = np.rint(outline * 2**_FRACTION_BITS).astype(np.int32)
    return cv2.fillPoly(picture, [points], value, shift=_FRACTION_BITS)


def diameter(outline: np.ndarray) -> float:
    """Of the circle with its area."""
    return 2 * (cv2.contourArea(outline) / np.pi) ** 0.5


def solidity(outline: np.ndarray) -> float:
    """The share of its convex hull that it fills."""
    return cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1e-3)


def roundness(outline: np.ndarray) -> float:
    """The share that it fills of the smallest circle around it."""
    return cv2.contourArea(outline) / max(np.pi * cv2.minEnclosingCircle(outline)[1] ** 2, 1e-3)


def evenly_spaced(outline: np.ndarray, count: int) -> np.ndarray:
    """That many points along it, each the mean of its stretch, which smooths away the steps of the pixels."""
    closed = np.append(outline[:, 0] + 1j * outline[:, 1], complex(*outline[0]))
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    points = np.interp(np.arange(4 * count) * (along[-1] / (4 * count)), along, closed).reshape(count, 4).mean(axis=1)
    return points.astype(np.complex64).view(np.float32).reshape(count, 2)


def outward(outline: np.ndarray) -> np.ndarray:
    """The unit normal at each point."""
    ring = np.concatenate([outline[-1:], outline, outline[:1]])
    along = ring[2:] - ring[:-2]
    normals = along[:, ::-1] * np.array((1, -1) if cv2.contourArea(outline, oriented=True) > 0 else (-1, 1), np.float32)
    return normals / (np.hypot(normals[:, :1], normals[:, 1:]) + 1e-6)


def mended(outline: np.ndarray) -> np.ndarray:
    """Without its deep bites: each may be a defect with the belt's colour."""
    corners = np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    ends = np.append(corners[1:], corners[0] + len(outline))
    kept = np.ones(len(outline), bool)
    for start, end in zip(corners[ends - corners > 2].tolist(), ends[ends - corners > 2].tolist(), strict=True):
        bite = np.arange(start, end + 1) % len(outline)
        mouth = outline[bite[0]] - outline[bite[-1]]
        if cv2.contourArea(outline[bite]) > _BITE_SHARE * (mouth @ mouth):
            kept[bite[1:-1]] = False
    return outline[kept]


def parted(inside: np.ndarray, cores: np.ndarray) -> np.ndarray:
    """Numbers each pixel of `inside` by the nearest core in its own blob. A blob with no core is one piece."""
    count, blobs = cv2.connectedComponents(inside, connectivity=4)
    cores = cores & inside
    nearest = cv2.distanceTransformWithLabels((cores == 0).view(np.uint8), cv2.DIST_L2, 3)[1]
    at_cores, within = np.flatnonzero(cores), np.flatnonzero(inside)
    blob_of_core = np.zeros(int(nearest.max()) + 1, np.int32)
    blob_of_core[nearest.flat[at_cores]] = blobs.flat[at_cores]
    piece_of_blob = len(blob_of_core) + np.arange(count)
    piece_of_blob[blob_of_core] = np.arange(len(blob_of_core))
    core, blob = nearest.flat[within], blobs.flat[within]
    pieces = np.zeros(inside.shape, np.int32)
    pieces.flat[within] = np.where(blob_of_core[core] == blob, core, piece_of_blob[blob])
    return pieces
