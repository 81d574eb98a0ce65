"""Draws what the sorter sees on a frame."""

import cv2
import numpy as np

from limeline.messages import Decision
from limeline.segment.detection import Detection
from limeline.views import VIEWS
from limeline.watch import Fruit

_COLOURS = {
    "accept": (90, 230, 90),
    "reject": (60, 60, 255),
    "uninspected": (0, 190, 255),
    None: (255, 255, 255),
}


def annotate(image: np.ndarray, in_view: list[tuple[Fruit, Detection]], decisions: dict[int, Decision]) -> np.ndarray:
    """`decisions` is keyed by the fruit's id."""
    image = image.copy()
    scale = max(image.shape) / 2000
    thickness = max(1, round(3 * scale))
    for fruit, detection in in_view:
        decision = decisions.get(fruit.id)
        label = f"view {len(fruit.crops)} of {VIEWS}"
        if decision:
            label = (decision.reason or "accept") + ("" if decision.score is None else f" {decision.score:.1f}")
        colour = _COLOURS[decision.verdict if decision else None]
        outline = np.rint(detection.outline).astype(np.int32)
        cv2.polylines(image, [cv2.approxPolyDP(outline, 3 * scale, True)], True, colour, thickness, cv2.LINE_AA)
        corner = int(outline[:, 0].min()), int(outline[:, 1].min() - 14 * scale)
        cv2.putText(image, label, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA)
    return image
