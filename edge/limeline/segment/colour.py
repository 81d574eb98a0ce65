"""Comparing the colours of two pictures of one scene."""

import cv2
import numpy as np

_LEAST_GAIN, _MOST_GAIN = 0.55, 1.8  # beyond these it is a failed lamp or a covered lens, and must show as a change


def largest_channel(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return cv2.max(blue, cv2.max(green, red))


def relit(image: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The image in the light of another, since lamps flicker and cameras adjust. Their sizes may differ."""
    return cv2.transform(image, np.diag(light_gain(image, like)))


def light_gain(image: np.ndarray, like: np.ndarray) -> np.ndarray:
    """For each channel. Fruit may cover most of the view, so it is judged only where the two have one hue."""
    ours, theirs = (
        cv2.resize(each, (48, 32), interpolation=cv2.INTER_NEAREST).reshape(-1, 3) for each in (image, like)
    )
    ratios = (theirs.T + np.float32(4)) / (ours.T + np.float32(4))
    alike = ratios.max(axis=0) < 1.2 * ratios.min(axis=0)
    ratios = ratios[:, alike] if np.count_nonzero(alike) > 0.05 * len(alike) else ratios
    middle = ratios.shape[1] // 2
    return np.clip(np.partition(ratios, middle, axis=1)[:, middle], _LEAST_GAIN, _MOST_GAIN)
