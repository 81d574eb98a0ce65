"""Follows each object from frame to frame. All ride one belt, so one shift predicts them all."""

import itertools
from dataclasses import dataclass

import numpy as np

from limeline.segment.detection import Detection

_MATCH = 0.15  # the least overlap, as IoU, of an object with where it was expected
_GOOD_FIT = 0.6
_COVERED, _PART = 0.6, 0.12
_FRUIT_LIKE = 0.6  # roundness
_LOST_FRAMES = 45
_VOTERS, _NEIGHBOURS = 6, 6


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
        self._size = np.array([width_px, height_px] * 2, float)
        self._pad = 0.004 * max(width_px, height_px) * np.array([-1, -1, 1, 1])
        self._ids = itertools.count()

    def update(self, detections: list[Detection], frames: int = 1, hint: np.ndarray | None = None) -> list[Track]:
        """Take the detections of a frame that is `frames` after the last. Returns the tracks that left the view.

        `hint` is the belt's shift, where something other than the objects shows it.
        """
        if hint is not None:
            self.velocity = hint / frames
        seen = np.array([detection.box for detection in detections]).reshape(-1, 4)
        known = np.array([track.box for track in self.tracks]).reshape(-1, 4)
        shift = self._shift(known[[not track.hidden for track in self.tracks]], seen, frames)
        step = np.tile(shift, 2)
        iou, of_track, of_detection = self._overlaps(known + step, seen)
        covered = of_track > _COVERED
        # A detection that covers two objects known to be separate is both, and a view of neither.
        separate = np.array([track.whole_hits > 0 and track.real for track in self.tracks], bool)
        merged = (covered & (of_detection > _PART))[separate].sum(axis=0) > 1
        pairs = _best_pairs(np.where(merged, 0, iou))
        sure = {row: column for row, column in pairs.items() if iou[row, column] > _GOOD_FIT}
        self.measured = bool(sure)
        if sure:
            moves = _moves(known[list(sure)], seen[list(sure.values())])
            shift = np.array([_typical(moves[:, axis], shift[axis], 1.5 * self._pad[2]) for axis in (0, 1)])
            self.velocity = shift / frames

        tracks, ended = [], []
        for index, track in enumerate(self.tracks):
            if index in pairs:
                track.box, track.last, track.hidden = seen[pairs[index]], detections[pairs[index]], False
                track.hits, track.misses = track.hits + 1, 0
            elif covered[index].any() and not (separate[index] and (merged[covered[index]].any() or track.hits > 5)):
                continue  # a piece of the object that now covers it
            else:
                track.box, track.hidden = np.where(np.isinf(track.box), self._clip(track.box), track.box) + step, True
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

    def _shift(self, known: np.ndarray, seen: np.ndarray, frames: int) -> np.ndarray:
        """How far the belt has moved: as before if that fits, or else the shift that fits best."""
        predicted = np.zeros(2) if self.velocity is None else self.velocity * frames
        if not len(known) or not len(seen):
            return predicted
        if self.velocity is not None and self._fit(known, seen, predicted) > _GOOD_FIT:
            return predicted
        sizes = np.diff(self._clip(known).reshape(-1, 2, 2), axis=1).max(axis=(1, 2))
        reach = self._size.max() / 3 if self.velocity is None else max(sizes.max(), 2.2 * np.hypot(*predicted))
        options = [predicted, 2 * predicted, 0 * predicted]  # the second for a frame that was dropped unnoticed
        # A box that the frame cuts off fits any shift, so it has a vote only while nothing better is known.
        trusted = [np.isfinite(boxes).all(axis=1) | (self.velocity is None) for boxes in (known, seen)]
        for box in known[trusted[0]][np.argsort(-sizes[trusted[0]])[:_VOTERS]]:
            moves = _moves(box, seen[trusted[1]])
            moves = np.where(np.isnan(moves), predicted, moves)
            distance, off_axis = np.hypot(*(moves - predicted).T), np.abs(moves).min(axis=1)
            likely = np.flatnonzero((distance <= reach) & (off_axis <= 0.3 * np.abs(moves).max(axis=1) + 4))
            options += list(moves[likely[np.argsort(distance[likely])[:_NEIGHBOURS]]])
        # Evenly spaced fruit fit several shifts. The smallest change of speed wins.
        scale = max(np.hypot(*predicted), sizes.max())

        def merit(shift: np.ndarray) -> float:
            change = min(np.hypot(*(shift - predicted)), np.hypot(*(shift - 2 * predicted)) + 0.3 * scale)
            return self._fit(known, seen, shift) - 0.2 * change / scale

        best = max(options, key=merit)
        # A mask that changes shape fits no shift well, and says nothing about the belt.
        return best if self.velocity is None or self._fit(known, seen, best) > _GOOD_FIT else predicted

    def _fit(self, known: np.ndarray, seen: np.ndarray, shift: np.ndarray) -> float:
        """The mean overlap of the objects that this shift puts in both frames, each weighted by how much shows."""
        step = np.tile(shift, 2)
        iou = self._overlaps(known + step, seen)[0]
        both = self._clip(np.vstack([self._clip(known) + step, self._clip(seen) - step]))
        weights = np.sqrt(_area(both, both))
        return float(weights @ np.concatenate([iou.max(axis=1), iou.max(axis=0)]) / (weights.sum() + self._pad[2]))

    def _overlaps(self, expected: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of boxes, their common area as a share of their union, of the first and of the second."""
        ours, theirs = self._clip(expected + self._pad)[:, None], self._clip(seen + self._pad)[None]
        common = _area(np.maximum(ours, theirs), np.minimum(ours, theirs))
        our_area, their_area = _area(ours, ours) + 1e-9, _area(theirs, theirs) + 1e-9
        return common / (our_area + their_area - common), common / our_area, common / their_area

    def _clip(self, boxes: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(boxes, 0), self._size)

    def _in_view(self, box: np.ndarray, pads: int) -> bool:
        """Whether at least that much of it shows, or all of it."""
        inner = self._clip(box)
        return bool((inner == box).all() or min(inner[2:] - inner[:2]) > pads * self._pad[2])


def _area(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return np.maximum(ends[..., 2] - starts[..., 0], 0) * np.maximum(ends[..., 3] - starts[..., 1], 0)


def _moves(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far each box moved in x and y, by the edges that the frame does not cut. NaN if it cuts both."""
    with np.errstate(invalid="ignore"):
        edges = (after - before).reshape(-1, 2, 2)
        usable = np.isfinite(edges)
        return np.where(usable, edges, 0).sum(axis=1) / usable.sum(axis=1)


def _typical(values: np.ndarray, default: float, spread: float) -> float:
    """The mean of those near the median. The median alone would round each move to the grid, and add up an error."""
    values = np.sort(values[~np.isnan(values)])
    return float(values[np.abs(values - values[len(values) // 2]) <= spread].mean()) if len(values) else default


def _best_pairs(iou: np.ndarray) -> dict[int, int]:
    """Objects on a belt do not overlap, so taking the best pair first is as good as solving an assignment."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(iou > _MATCH)
    taken = set()
    for index in np.argsort(-iou[rows, columns], kind="stable"):
        row, column = int(rows[index]), int(columns[index])
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
