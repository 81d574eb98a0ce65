"""The one way from a cut-out fruit to what the model sees."""

import cv2
import numpy as np

CROP_PX = 96
CROP_SHAPE = (CROP_PX, CROP_PX, 4)
_FRUIT_PX = 94


def make_crop(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Stretch the fruit under `mask` (0 or 255) to fill a BGRA square.

    The fourth channel is the mask, and all that lies outside it is black.
    """
    x, y, width, height = cv2.boundingRect(mask)
    fruit = cv2.cvtColor(image[y : y + height, x : x + width], cv2.COLOR_BGR2BGRA)
    fruit[..., 3] = mask[y : y + height, x : x + width]
    method = cv2.INTER_AREA if min(width, height) > _FRUIT_PX else cv2.INTER_LINEAR
    fruit = cv2.resize(fruit, (_FRUIT_PX, _FRUIT_PX), interpolation=method)
    inside = cv2.threshold(fruit[..., 3], 127, 255, cv2.THRESH_BINARY)[1]
    fruit[..., 3] = 255
    crop = np.zeros(CROP_SHAPE, np.uint8)
    cv2.copyTo(fruit, inside, crop[1:-1, 1:-1])
    return crop
