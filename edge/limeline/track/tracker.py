"""Follows each object from frame to frame. All ride one belt, so one shift predicts them all."""

import itertools
from dataclasses import dataclass

import numpy as np

from limeline.segment.detection import Detection
from limeline.track.belt_motion import GOOD_FIT, View, box_moves

_MATCH = 0.15  # the least overlap, as IoU, of an object with where it was expected
_COVERED, _PART = 0.6, 0.12
_FRUIT_LIKE = 0.6  # roundness
_LOST_FRAMES = 45
_STEADY_FRAMES, _STEADY_WITNESSES = 8, 12


@dataclass(eq=False)
class Track:
    id: int
    box: np.ndarray  # where the object is now, seen or not
    last: Detection
    fragment: bool  # it first appeared inside another object
    hidden: bool = False
    hits: int = 1
    whole_hits: int = 0
    decided: bool = False
    misses: int = 0  # frames on end in which it should have been seen

    @property
    def detection(self) -> Detection | None:
        return None if self.hidden else self.last

    @property
    def real(self) -> bool:
        """False for a flicker of noise, a shadow at the edge, or a piece that briefly broke off a mask."""
        if self.fragment:
            return self.whole_hits >= 3
        return self.whole_hits >= 4 or self.misses <= self.hits // 4 + self.whole_hits


class Tracker:
    def __init__(self, width_px: int, height_px: int) -> None:
        self.tracks: list[Track] = []
        self.velocity: np.ndarray | None = None  # pixels a frame, x and y
        self.measured = False  # whether any object showed the last shift
        self._view = View(width_px, height_px)
        self._ids = itertools.count()
        self._foreseen = 0

    @property
    def steady(self) -> bool:
        """Whether many objects have lately all been where they were expected."""
        return self._foreseen >= _STEADY_FRAMES

    def update(self, detections: list[Detection], frames: int = 1, hint: np.ndarray | None = None) -> list[Track]:
        """Take the detections of a frame that is `frames` after the last. Returns the tracks that left the view.

        `hint` is the belt's shift, where something other than the objects shows it.
        """
        if hint is not None:
            self.velocity = hint / frames
        seen = np.array([detection.box for detection in detections]).reshape(-1, 4)
        known = np.array([track.box for track in self.tracks]).reshape(-1, 4)
        shift = self._view.shift(known[[not track.hidden for track in self.tracks]], seen, self.velocity, frames)
        step = np.tile(shift, 2)
        iou, of_track, of_detection = self._view.overlaps(known + step, seen)
        covered = of_track > _COVERED
        # A detection that covers two objects known to be separate is both, and a view of neither.
        separate = np.array([track.whole_hits > 0 and track.real for track in self.tracks], bool)
        merged = (covered & (of_detection > _PART))[separate].sum(axis=0) > 1
        pairs = _best_pairs(np.where(merged, 0, iou))
        sure = {row: column for row, column in pairs.items() if iou[row, column] > GOOD_FIT}
        self.measured = bool(sure)
        if sure:
            moves = box_moves(known[list(sure)], seen[list(sure.values())])
            shift = np.array([_typical(moves[:, axis], shift[axis], 1.5 * self._view.slack_px) for axis in (0, 1)])
            foreseen = self.velocity is not None and abs(shift - self.velocity * frames).max() < self._view.slack_px
            self._foreseen = self._foreseen + 1 if foreseen and len(sure) >= _STEADY_WITNESSES else 0
            self.velocity = shift / frames
        else:
            self._foreseen = 0

        tracks, ended = [], []
        for index, track in enumerate(self.tracks):
            if index in pairs:
                track.box, track.last, track.hidden = seen[pairs[index]], detections[pairs[index]], False
                track.hits, track.misses = track.hits + 1, 0
            elif covered[index].any() and not (separate[index] and (merged[covered[index]].any() or track.hits > 5)):
                continue  # a piece of the object that now covers it
            else:
                track.box, track.hidden = (
                    np.where(np.isinf(track.box), self._view.clip(track.box), track.box) + step,
                    True,
                )
                # A sliver at the edge is too thin to be found, and may stay there while the belt stands.
                track.misses += self._in_view(track.box, 6) and not covered[index].any()
                if not self._in_view(track.box, 1) or track.misses > _LOST_FRAMES:
                    ended.append(track)
                    continue
            tracks.append(track)
        for index in sorted(set(np.flatnonzero(~merged).tolist()) - set(pairs.values())):
            around = list(itertools.compress(self.tracks, separate & (of_detection[:, index] > _COVERED)))
            decided = any(track.decided for track in around)
            tracks.append(Track(next(self._ids), seen[index], detections[index], bool(around), decided=decided))
        for track in tracks:
            convincing = not track.fragment or track.last.roundness > _FRUIT_LIKE
            track.whole_hits += not track.hidden and track.last.whole and convincing
        self.tracks = tracks
        return ended

    def _in_view(self, box: np.ndarray, slacks: int) -> bool:
        """Whether at least that much of it shows, or all of it."""
        inner = self._view.clip(box)
        return bool((inner == box).all() or min(inner[2:] - inner[:2]) > slacks * self._view.slack_px)


def _typical(values: np.ndarray, default: float, spread: float) -> float:
    """The mean of those near the median. The median alone would round each move to the grid, and add up an error."""
    values = np.sort(values[~np.isnan(values)])
    return float(values[np.abs(values - values[len(values) // 2]) <= spread].mean()) if len(values) else default


def _best_pairs(iou: np.ndarray) -> dict[int, int]:
    """Objects on a belt do not overlap, so taking the best pair first is as good as solving an assignment."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(iou > _MATCH)
    order, taken = np.argsort(-iou[rows, columns], kind="stable"), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
