"""Making pictures smaller, quickly."""

import functools

import cv2
import numpy as np


def shrink(image: np.ndarray, longest_px: int) -> tuple[np.ndarray, int]:
    """Halve the image until it fits, which is OpenCV's fastest resize. Returns it and the factor."""
    factor = 1
    while max(image.shape[:2]) > longest_px and min(image.shape[:2]) >= 16:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        factor *= 2
    return image, factor


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To that width and height. Halving first averages the pixels, in a fraction of the time of INTER_AREA."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def fitted(image: np.ndarray, longest_px: int) -> np.ndarray:
    """No larger than that, in its own proportions."""
    scale = min(1.0, longest_px / max(image.shape[:2]))
    return resized(image, (round(image.shape[1] * scale), round(image.shape[0] * scale)))


def rescaled(points: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Points of one picture in another that is `scale` times as large. A pixel's centre is a whole number."""
    return ((points + 0.5) * scale - 0.5).astype(np.float32)


@functools.cache
def square(side_px: int) -> np.ndarray:
    return np.ones((side_px, side_px), np.uint8)


@functools.cache
def disc(side_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side_px | 1,) * 2)
