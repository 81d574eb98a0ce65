"""The one way from a cut-out fruit to what the model sees."""

import cv2
import numpy as np

CROP_PX = 96
CROP_SHAPE = (CROP_PX, CROP_PX, 4)
_FRUIT_PX = 94


def make_crop(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Centre the fruit under `mask` (0 or 255) in a BGRA square, keeping its proportions.

    The fourth channel is the mask, and all that lies outside it is black.
    """
    x, y, width, height = cv2.boundingRect(mask)
    scale = _FRUIT_PX / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    fruit = cv2.cvtColor(image[y : y + height, x : x + width], cv2.COLOR_BGR2BGRA)
    fruit[..., 3] = mask[y : y + height, x : x + width]
    fruit = cv2.resize(fruit, size, interpolation=method)
    inside = cv2.inRange(fruit, (0, 0, 0, 128), (255, 255, 255, 255))
    fruit[..., 3] = 255
    crop = np.zeros(CROP_SHAPE, np.uint8)
    left, top = (CROP_PX - size[0]) // 2, (CROP_PX - size[1]) // 2
    cv2.copyTo(fruit, inside, crop[top : top + size[1], left : left + size[0]])
    return crop
