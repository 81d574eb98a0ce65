"""Follows objects from frame to frame. One move of the belt predicts them all, so they may be far apart in time."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.belt_motion import split_along, typical, vote
from limeline.track.matching import Overlaps
from limeline.track.odometer import Odometer
from limeline.track.riding import find_riders, intruders, is_arm
from limeline.track.track import Track

_DRIFT_WITNESSES, _OFF_COURSE = 3, 3.0  # the second in diameters
_PATIENCE_S = 0.25  # for a thing that has vanished, and was not known to ride
_STEADY_WITNESSES, _STEADY_STEPS = 12, 5
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.03, 0.15
_ENTRY, _IN_PLACE, _CROSSED = 1.2, 0.12, 2.5  # diameters


@dataclass(frozen=True)
class Departures:
    riders: list[Track]  # that have left downstream
    strays: int  # things that crossed the view, but not as the belt does


class Tracker:
    def __init__(self, facts: BeltFacts, odometer: Odometer) -> None:
        self.tracks: list[Track] = []
        self.disturbed = False  # something like a hand is moving about in the view
        self.facts, self._odometer = facts, odometer
        self._ids = itertools.count()
        self._time_s: float | None = None
        self._period_s = 1.0  # the shortest time between frames lately
        self._foreseen = 0
        self._size_noise, self._drift_px = 0.02, 0.0

    @property
    def steady(self) -> bool:
        """Whether many objects have lately been just where they were expected."""
        return self._foreseen >= _STEADY_STEPS

    @property
    def off_course(self) -> bool:
        return abs(self._drift_px) > _OFF_COURSE * self.facts.fruit_px

    @property
    def has_witness(self) -> bool:
        return any(track.rides and track.seen for track in self.tracks)

    def forget(self) -> None:
        """After a gap so long that one fruit could be taken for another."""
        self.tracks, self._time_s, self._drift_px = [], None, 0.0

    def update(self, detections: list[Detection], time_s: float, marks_px: float | None = None) -> Departures:
        """`marks_px` is how far the belt's own marks have moved, for when no rider shows it."""
        first, elapsed_s = self._time_s is None, 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s, odometer = time_s, self._odometer
        self._period_s = min(elapsed_s or math.inf, 1.001 * self._period_s)
        expected_px = odometer.velocity_px_s * elapsed_s if marks_px is None else marks_px
        voted_px = self._vote(detections, expected_px, elapsed_s)
        flow = self.facts.course.at(np.reshape([track.centre for track in self.tracks], (-1, 2)))
        seen_boxes = np.reshape([each.box for each in detections], (-1, 4))
        overlaps = Overlaps(self._expected_boxes(flow * voted_px, detections), seen_boxes, self.facts.frame_px)
        pairs = overlaps.best_pairs(np.array([0.5 * track.rides for track in self.tracks]))

        moves = np.full((len(self.tracks), 2), np.nan)
        for index, column in pairs.items():
            moves[index] = _move(self.tracks[index], detections[column], self.facts.course.axis)
        along, across = (each.tolist() for each in split_along(moves, flow))
        measured_px = self._measure(pairs, detections, along, expected_px)
        moved_px = voted_px if measured_px is None else measured_px
        self._note_drift([across[index] for index, column in pairs.items() if detections[column].whole], moved_px)
        odometer.advance(marks_px if measured_px is None else measured_px, time_s)

        witnessed_px = (marks_px or None) if measured_px is None else measured_px  # marks may only seem to stand
        sizes, fruit_px = self._sizes(detections), self.facts.fruit_px
        tolerance = self._tolerance(
            [sizes[column] - self.tracks[i].size for i, column in pairs.items() if self.tracks[i].clear]
        )
        for index, (track, (x, y)) in enumerate(zip(self.tracks, (flow * moved_px).tolist(), strict=True)):
            if index not in pairs:
                track.miss(moved_px / fruit_px, elapsed_s)
                track.carry(x * track.rides, y * track.rides)
                continue
            own_px = moved_px * track.rides if math.isnan(along[index]) else along[index]
            if (
                track.see(detections[pairs[index]], sizes[pairs[index]], own_px / fruit_px, tolerance)
                or not track.rides
            ):
                track.place()
            else:
                track.carry(x, y)
            if not (track.rides or math.isnan(along[index])):
                track.trial.add(own_px, across[index], witnessed_px)
        doubles = self._settle_overlaps(overlaps, pairs)
        born = self._born(detections, overlaps, pairs, first, moved_px)
        departures = self._depart(doubles)
        self.tracks += born
        self._note_intruders()
        find_riders(self.tracks, self.facts, odometer.sign, odometer.settled)
        return departures

    def _note_drift(self, across_px: list[float], moved_px: float) -> None:
        """How far several objects have gone across the belt together, lately. On the learnt course, not far."""
        if len(known := [each for each in across_px if not math.isnan(each)]) >= _DRIFT_WITNESSES:
            kept = max(0.0, 1 - abs(moved_px) / (_OFF_COURSE * self.facts.fruit_px))
            self._drift_px = kept * self._drift_px + typical(known, self.facts.fruit_px)

    def _sizes(self, detections: list[Detection]) -> list[float]:
        """What is nearer to the camera is both faster and larger."""
        rows = _rows(detections)
        pace = np.maximum(self.facts.course.at(rows[:, :2])[:, self.facts.course.axis], 0.1)
        return (np.log(rows[:, 2]) - 1.4 * np.log(pace)).tolist()

    def _tolerance(self, changes: list[float]) -> float:
        """How much a whole object's size may seem to change: more where its rim is hard to see."""
        if changes:
            self._size_noise += 0.1 * (sorted(map(abs, changes))[len(changes) // 2] - self._size_noise)
        return min(max(_LEAST_TOLERANCE, 5 * self._size_noise), _MOST_TOLERANCE)

    def _vote(self, detections: list[Detection], expected_px: float, elapsed_s: float) -> float:
        seen = _rows([each for each in detections if each.whole])
        witnesses = [track for track in self.tracks if track.placed and track.last.whole]
        known = _rows([track.last for track in witnesses if track.rides])
        also = [
            0.0,
            self._odometer.velocity_px_s * (elapsed_s + self._period_s),
        ]  # it has stopped dead, or a frame was dropped with no sign
        if not len(known):
            known = _rows([track.last for track in witnesses])
            known = known[~self._in_place(known, seen)]
        if not len(known) or abs(expected_px) < _IN_PLACE * self.facts.fruit_px:
            also.append(self._odometer.sign * self.facts.course.speed_px_s * elapsed_s)
        return vote(known, seen, expected_px, also, self.facts)

    def _in_place(self, known: np.ndarray, seen: np.ndarray) -> np.ndarray:
        distances = np.abs(known[:, None, :2] - seen[:, :2]).max(axis=2)
        return distances.min(axis=1, initial=np.inf) < _IN_PLACE * self.facts.fruit_px

    def _expected_boxes(self, moves: np.ndarray, detections: list[Detection]) -> np.ndarray:
        """What is not known to ride, and is still where it was, stays. So does a side that an edge cuts."""
        boxes = np.reshape([track.box for track in self.tracks], (-1, 4))
        if unproven := [index for index, track in enumerate(self.tracks) if not track.rides and track.last.whole]:
            here, seen = _rows([self.tracks[index].last for index in unproven]), _rows(detections)
            stays = self._in_place(here, seen) & ~self._in_place(here[:, :2] + moves[unproven], seen)
            moves[np.array(unproven)[stays]] = 0
        moved = boxes + np.tile(moves, 2)
        cut = np.reshape([track.last.cut if track.placed else (False,) * 4 for track in self.tracks], (-1, 4))
        wider = np.hstack([np.minimum(boxes, moved)[:, :2], np.maximum(boxes, moved)[:, 2:]])
        return np.where(cut, wider, moved)

    def _measure(
        self, pairs: dict[int, int], detections: list[Detection], along: list[float], expected_px: float
    ) -> float | None:
        """The belt's move, by its riders alone. Whole ones show it far more exactly."""
        riders = [index for index in pairs if self.tracks[index].rides and not math.isnan(along[index])]
        changes = {index: detections[pairs[index]].area_px / self.tracks[index].last.area_px for index in riders}
        sure = [n for n in riders if self.tracks[n].clear and detections[pairs[n]].whole and abs(changes[n] - 1) < 0.07]
        spread_px = _IN_PLACE * self.facts.fruit_px
        moved_px = typical([along[index] for index in sure or riders], spread_px) if riders else None
        foreseen = moved_px is not None and abs(moved_px - expected_px) < spread_px and len(sure) >= _STEADY_WITNESSES
        self._foreseen = self._foreseen + 1 if foreseen else 0
        return moved_px

    def _settle_overlaps(self, overlaps: Overlaps, pairs: dict[int, int]) -> set[Track]:
        """An unseen track under a seen one is its double, if they are in one place. Else the two have merged."""
        owners, doubles = {column: self.tracks[index] for index, column in pairs.items()}, set()
        for index, column in overlaps.covered().items():
            track, owner = self.tracks[index], owners.get(column)
            if index in pairs or owner is None or is_arm(owner.last, self.facts):
                continue
            if not track.rides or (owner.rides and track.seen_for < min(1, owner.seen_for)):
                doubles.add(track)
            elif track.last.area_px > 0.3 * owner.last.area_px:
                owner.clear = False
        return doubles

    def _born(
        self, detections: list[Detection], overlaps: Overlaps, pairs: dict[int, int], first: bool, moved_px: float
    ) -> list[Track]:
        odometer, axis, taken = self._odometer, self.facts.course.axis, set(pairs.values())
        entry, exit_ = (axis, 2 + axis)[:: odometer.sign]
        pieces, sizes, born = overlaps.pieces(), self._sizes(detections), []
        for column, each in enumerate(detections):
            if column in taken or (column in pieces and self._is_piece(each, self.tracks[pieces[column]])):
                continue
            inside_px = abs(each.box[entry] - self.facts.visible[entry]) - abs(moved_px)
            from_entry = first or inside_px < _ENTRY * self.facts.fruit_px or not odometer.settled
            track = Track(
                next(self._ids),
                each,
                list(each.box),
                list(each.centre),
                sizes[column],
                from_entry,
                first_centre=each.centre,
            )
            track.came_back = track.rides = each.cut[exit_] and odometer.creeps_back
            born.append(track)
        return born

    def _is_piece(self, detection: Detection, track: Track) -> bool:
        """Of a rider that something lies across, and not one of two that were taken for one."""
        left, top, right, bottom = detection.box
        small = max(right - left, bottom - top) < 0.75 * self.facts.fruit_px
        return track.rides and small

    def _depart(self, doubles: set[Track]) -> Departures:
        """A rider that is hidden, or is carried back out of the entrance, is kept: it will come again."""
        axis, sign, visible = self.facts.course.axis, self._odometer.sign, self.facts.visible
        length_px, kept, riders, strays = visible[2 + axis] - visible[axis], [], [], 0
        for track in self.tracks:
            beyond = (visible[axis] - track.box[2 + axis], track.box[axis] - visible[2 + axis])[::sign]
            beside = min(track.box[3 - axis], self.facts.frame_px[1 - axis] - track.box[1 - axis]) < 0
            beyond = (beyond[0], 0.0) if beside else beyond
            if track in doubles:
                continue
            if track.seen or (
                max(beyond[0] - length_px, beyond[1]) < 0 if track.rides else track.unseen_s < _PATIENCE_S
            ):
                kept.append(track)
            elif track.rides and beyond[1] >= 0:
                riders.append(track)
            elif not track.rides and not is_arm(track.last, self.facts):
                crossed_px = math.dist(track.first_centre, track.centre)
                strays += crossed_px > max(_CROSSED * self.facts.fruit_px, min(self.facts.frame_px) / 2)
        self.tracks = kept
        return Departures(riders, strays)

    def _note_intruders(self) -> None:
        """A fruit that one touches may be partly under it."""
        found = intruders(self.tracks, self.facts)
        touched = {number for each in found for number in each.last.neighbours()}
        for track in self.tracks:
            track.clear &= not (track.rides and track.last.number in touched)
        self.disturbed = any(math.dist(each.first_centre, each.centre) > self.facts.fruit_px / 2 for each in found)


def _rows(detections: list[Detection]) -> np.ndarray:
    return np.reshape([(*each.centre, each.area_px) for each in detections], (-1, 3))


def _move(track: Track, now: Detection, axis: int) -> tuple[float, float]:
    """By its centre if it keeps its size, else by an end that nothing cuts. NaN if that cannot be told."""
    before = track.last
    if not track.placed:
        return math.nan, math.nan
    move = [now.centre[0] - before.centre[0], now.centre[1] - before.centre[1]]
    ends = [end for end in (axis, 2 + axis) if not (before.cut[end] or now.cut[end])]
    if len(ends) == 1:
        move[axis] = now.box[ends[0]] - before.box[ends[0]]
    elif not (ends and 0.8 < now.area_px / before.area_px < 1.25):
        return math.nan, math.nan
    return move[0], move[1]
