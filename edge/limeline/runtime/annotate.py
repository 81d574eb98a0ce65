"""Draws what the sorter sees on a frame."""

from typing import NamedTuple

import cv2
import numpy as np

from limeline.messages import Decision
from limeline.segment.scale import shrink
from limeline.track.views import VIEWS

_LONGEST_PX = 1280
_COLOURS = {"accept": (90, 230, 90), "reject": (70, 70, 255), "uninspected": (0, 190, 255), None: (255, 255, 255)}


class Annotation(NamedTuple):
    outline: np.ndarray  # in source pixels
    views: int
    decision: Decision | None


def annotate(image: np.ndarray, labels: list[Annotation]) -> np.ndarray:
    image, factor = shrink(image, _LONGEST_PX)
    image, scale = image.copy(), max(max(image.shape) / 2000, 0.4)
    thickness = max(1, round(3 * scale))
    for outline, views, decision in labels:
        text = f"{views}/{VIEWS}"
        if decision:
            text = (decision.reason or "accept") + ("" if decision.score is None else f" {decision.score:.1f}")
        colour = _COLOURS[decision.verdict if decision else None]
        points = cv2.approxPolyDP(np.rint(outline / factor).astype(np.int32), 3 * scale, True)
        cv2.polylines(image, [points], True, colour, thickness, cv2.LINE_AA)
        corner = int(points[..., 0].min()), int(points[..., 1].min() - 10 * scale)
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA)
    return image
