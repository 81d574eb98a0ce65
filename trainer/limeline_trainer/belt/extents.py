"""Where in the picture objects ride, and where a hood hides them."""

import numpy as np

from limeline.segment.belt import Course
from limeline.segment.detection import Detection
from limeline_trainer.belt.choice import Choice


def extents(
    found: list[list[Detection]], choice: Choice, course: Course, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The box in which objects can be seen whole, and the box that they rode through."""
    axis, across = course.axis, 1 - course.axis
    points = np.concatenate([each.outline for each in choice.objects])
    path = np.append(points.min(axis=0), points.max(axis=0))
    boxes = np.reshape([each.box for some in found for each in some], (-1, 4))
    middles = (boxes[:, across] + boxes[:, 2 + across]) / 2
    wide = boxes[:, 2 + across] - boxes[:, across]
    on_path = (middles > path[across]) & (middles < path[2 + across]) & (np.abs(np.log(wide / choice.fruit_px)) < 0.6)
    path[axis] = boxes[on_path, axis].min(initial=path[axis])
    path[2 + axis] = boxes[on_path, 2 + axis].max(initial=path[2 + axis])
    visible = np.array([0, 0, *size], float)
    # Short of the frame's edge it is a hood, whose edge is known only to a cell or two.
    margin_px = choice.fruit_px / 12
    visible[axis] = path[axis] + margin_px if path[axis] > 0.5 else 0
    visible[2 + axis] = path[2 + axis] - margin_px if path[2 + axis] < size[axis] - 0.5 else size[axis]
    return visible, np.clip(path, 0, size * 2)
