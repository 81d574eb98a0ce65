"""Draws what the sorter sees on a frame."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from limeline.segment.scale import shrink
from limeline.track.fruit import Fruit, Stage
from limeline.track.views import VIEWS

_COLOURS = {"accept": (90, 230, 90), "reject": (70, 70, 255), "uninspected": (0, 190, 255), None: (255, 255, 255)}
_NOT_RIDING, _DEFECT = (150, 150, 150), (255, 0, 255)


class Annotation(NamedTuple):
    outline: np.ndarray  # in source pixels
    fruit: Fruit  # its verdict is read only when it is drawn
    views: int


def annotate(
    image: np.ndarray, annotations: list[Annotation], longest_px: int, defects: Mapping[int, np.ndarray] | None = None
) -> np.ndarray:
    """`defects` has, by a fruit's id, where its defect is as shares of its width and height."""
    image, factor = shrink(image, longest_px)
    image = image.copy()
    thickness = max(1, round(max(image.shape) / 700))
    for outline, fruit, views in annotations:
        points, decision = outline / factor, fruit.decision
        low, high = points.min(axis=0), points.max(axis=0)
        colour = _NOT_RIDING if fruit.stage is Stage.ENTERING else _COLOURS[decision.verdict if decision else None]
        cv2.polylines(image, [np.rint(points[::2] * 8).astype(np.int32)], True, colour, thickness, cv2.LINE_AA, 3)
        if defects and fruit.id in defects:
            place = np.rint(low + defects[fruit.id] * (high - low)).astype(int).tolist()
            cv2.circle(image, place, max(3, int((high - low).min() / 8)), _DEFECT, thickness, cv2.LINE_AA)
        if fruit.stage is not Stage.ENTERING:
            lines = [(f"#{decision.seq} " if decision else "") + f"{views}/{VIEWS}"]
            if decision:
                lines.append(
                    (decision.reason or "accept") + ("" if decision.score is None else f" {decision.score:.1f}")
                )
            _write(image, lines, low, high, colour)
    return image


def _write(image: np.ndarray, lines: list[str], low: np.ndarray, high: np.ndarray, colour: tuple[int, ...]) -> None:
    """At the top of the fruit, in letters that suit its size, so that packed fruit keep their own."""
    scale = float(np.clip((high - low).max() / 220, 0.26, 1))
    for number, line in enumerate(lines):
        (width, height), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        x, y = int((low[0] + high[0] - width) / 2), int(low[1] + (height + 4) * number)
        cv2.rectangle(image, (x - 1, y - height - 1), (x + width + 1, y + 2), (30, 30, 30), cv2.FILLED)
        cv2.putText(image, line, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
