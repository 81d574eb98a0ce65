"""Which way the outlined objects travel, in each part of the picture, and which of them do not."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.belt import Course
from limeline_trainer.belt.candidates import Candidate
from limeline_trainer.belt.choice import Choice
from limeline_trainer.belt.footage import Footage

_PATCH_PX = 20  # of a usual object, when it is sought in the next frame
_REACH = 1.6  # diameters
_LEAST_MOVE = 0.002  # of the frame's longer side
_FEWEST, _AGREEING = 3, 0.45
_BESIDE = 1.5  # diameters
_MOST_EACH_FRAME = 16


@dataclass(frozen=True)
class Travel:
    course: Course
    band_px: tuple[float, float]  # across the footage, in which objects were seen to ride

    def riders(self, choice: Choice) -> Choice:
        """What lies beside the belt may be anything."""
        low, high = self.band_px
        beside = [each for each in choice.objects if not low < each.centre[1 - self.course.axis] < high]
        return Choice([each for each in choice.objects if each not in beside], choice.doubtful + beside, choice.scenery)


def find_course(footage: Footage, objects: list[Candidate], fruit_px: float, scale: float) -> Travel | None:
    """None unless they mostly go one way. A source pixel is `scale` of the footage's."""
    by_frame = defaultdict(list)
    for each in objects:
        by_frame[each.frame].append(each)
    rows = [
        (frame, *each.centre, *move)
        for frame, some in by_frame.items()
        if footage.gaps_s[frame] > 0
        for each, move in _moves(footage, some[:: len(some) // _MOST_EACH_FRAME + 1], fruit_px)
    ]
    moving = [row for row in rows if np.hypot(row[3], row[4]) > _LEAST_MOVE * max(footage.size)]
    if len(moving) < _FEWEST:
        return None
    frames, centres, moves = np.split(np.array(moving), [1, 3], axis=1)
    frames, ways = frames.ravel().astype(int), moves / np.hypot(*moves.T)[:, None]
    lengths = np.hypot(*moves.T)
    votes = np.minimum(lengths / np.median(lengths), 1)  # a tremble counts for little
    alike = ways @ ways.T > np.cos(np.radians(30))
    agree = alike[(alike @ votes).argmax()]
    way = ways[agree].mean(axis=0)
    against = votes[ways @ way < -0.5].sum()  # a hand goes to and fro
    if agree.sum() < _FEWEST or votes[agree].sum() < max(_AGREEING * votes.sum(), 2 * against):
        return None
    if np.ptp(centres[agree] @ way) < fruit_px:
        return None
    frames, centres, moves = frames[agree], centres[agree], moves[agree]
    axis = int(abs(way[1]) > abs(way[0]))
    flow, paces = _fit_flow(frames, centres, moves, way / way[axis], axis, footage.size)
    speed_px_s = np.median([abs(pace) / footage.gaps_s[frame] for frame, pace in paces.items()]) / scale
    flow[1:] *= scale
    sign = 1 if way[axis] > 0 else -1
    course = Course.model_validate({"axis": axis, "sign": sign, "flow": flow.tolist(), "speed_px_s": speed_px_s})
    across = centres[:, 1 - axis]
    return Travel(course, (across.min() - _BESIDE * fruit_px, across.max() + _BESIDE * fruit_px))


def _fit_flow(
    frames: np.ndarray, centres: np.ndarray, moves: np.ndarray, way: np.ndarray, axis: int, size: tuple[int, int]
) -> tuple[np.ndarray, dict[int, float]]:
    """Each frame's moves are its own pace times one field, which varies evenly over the picture, as in perspective."""
    middle, longer = np.array(size) / 2, max(size)
    basis = np.column_stack([np.ones(len(centres)), (centres - middle) / longer])
    flow = np.vstack([way, np.zeros((2, 2))])
    for _ in range(12):
        here = basis @ flow
        own = (moves * here).sum(axis=1) / (here * here).sum(axis=1)
        paces = {frame: float(np.median(own[frames == frame])) for frame in set(frames.tolist())}
        shares = moves / np.array([paces[frame] for frame in frames])[:, None]
        trust = 1 / (1 + (np.hypot(*(shares - here).T) / 0.2) ** 2)
        flow = np.linalg.solve((basis.T * trust) @ basis + np.diag([0, 0.2, 0.2]), (basis.T * trust) @ shares)
        flow /= flow[0, axis]
    flow[1:] = np.clip(flow[1:], -0.9, 0.9) / longer  # so that it never turns back within the picture
    flow[0] -= middle @ flow[1:]
    return flow, paces


def _moves(footage: Footage, objects: list[Candidate], fruit_px: float) -> list[tuple[Candidate, np.ndarray]]:
    """Like fruit fit in several places, so first the move that suits all of them, and then each one's own near it."""
    scale, frame = min(1.0, _PATCH_PX / fruit_px), objects[0].frame
    before, after = (
        cv2.resize(each[frame], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each in (footage.frames, footage.later)
    )
    reach = round(max(_REACH * fruit_px, max(footage.size) / 12) * scale)
    after = cv2.copyMakeBorder(after, *[reach] * 4, cv2.BORDER_REPLICATE)
    errors = []
    for each in objects:
        rows, columns = (slice(int(x.start * scale), int(x.stop * scale)) for x in each.window(0.08, footage.size))
        patch = before[rows, columns]
        around = after[rows.start :, columns.start :][: len(patch) + 2 * reach, : patch.shape[1] + 2 * reach]
        error = np.sqrt(np.maximum(cv2.matchTemplate(around, patch, cv2.TM_SQDIFF), 0))
        errors.append(error / (np.median(error) + 1e-3))
    shifts = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    common = np.minimum(errors, 0.8).mean(axis=0) + 0.04 * np.hypot(*shifts) / reach
    best = shifts.reshape(2, -1)[:, common.argmin()]
    far = np.hypot(*(shifts - best[:, None, None])) > 0.3 * fruit_px * scale + 0.4 * np.hypot(*best)
    return [(each, (_lowest(error, far) - reach) / scale) for each, error in zip(objects, errors, strict=True)]


def _lowest(error: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Its x and y, between the pixels."""
    y, x = np.unravel_index((error + left_out)[1:-1, 1:-1].argmin(), np.subtract(error.shape, 2))
    lines = np.square([error[y + 1, x : x + 3], error[y : y + 3, x + 1]])
    between = (lines[:, 0] - lines[:, 2]) / (2 * (lines[:, 0] + lines[:, 2] - 2 * lines[:, 1]) + 1e-9)
    return np.array([x + 1, y + 1]) + np.clip(between, -0.5, 0.5)
