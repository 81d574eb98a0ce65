"""The small picture on which objects are found, and the least that counts as one."""

import functools

import cv2
import numpy as np

_LONGEST_PX = 480
_THINNEST_SHARE = 0.01  # of the longer side; anything thinner is a scratch or a crumb


def shrink(image: np.ndarray, longest_px: int) -> tuple[np.ndarray, int]:
    """Halve the image until it fits, which is OpenCV's fastest resize. Returns it and the factor."""
    factor = 1
    while max(image.shape[:2]) > longest_px and min(image.shape[:2]) >= 16:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        factor *= 2
    return image, factor


def overview(image: np.ndarray) -> tuple[np.ndarray, int]:
    """The small picture and its factor. A frame that needs no shrinking still needs its noise averaged."""
    small, factor = shrink(image, _LONGEST_PX)
    return small if factor > 1 else cv2.blur(small, (3, 3)), factor


def thinnest_px(small: np.ndarray) -> int:
    """Odd, so that a kernel of this size has a centre."""
    return max(3, round(_THINNEST_SHARE * max(small.shape[:2])) | 1)


@functools.cache
def square(side_px: int) -> np.ndarray:
    return np.ones((side_px, side_px), np.uint8)
