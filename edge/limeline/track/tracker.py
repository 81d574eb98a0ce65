"""Follows objects from frame to frame. One move of the belt predicts them all, so they may be far apart in time."""

import math

import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.belt_motion import split_along, typical
from limeline.track.departures import Departures, find_departures, has_left, without_doubles
from limeline.track.matching import Overlaps
from limeline.track.odometer import Odometer
from limeline.track.prediction import IN_PLACE, expected_boxes, likeliest_move, true_sizes
from limeline.track.riding import find_riders, intruders, may_ride
from limeline.track.track import Track

_DRIFT_WITNESSES, _OFF_COURSE = 3, 3.0  # the second in diameters
_STEADY_WITNESSES, _STEADY_STEPS = 12, 5
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.03, 0.15
_ENTRY, _PIECE = 1.2, 0.75  # diameters
_RIDERS_FIRST = 0.5  # added to the overlap, so that a fruit that comes out of hiding is known again


class Tracker:
    def __init__(self, facts: BeltFacts, odometer: Odometer) -> None:
        self.tracks: list[Track] = []
        self.disturbed = False  # something like a hand is moving about in the view
        self.facts, self._odometer = facts, odometer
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

    def carry_on(self, moved_px: float) -> list[Track]:
        """By that move of the belt during a gap. Returns those that it has taken out of the view."""
        facts, sign = self.facts, self._odometer.sign
        carried = [track for track in self.tracks if may_ride(track, facts)]
        for track in carried:
            if track.last.cut[facts.course.axis + 2 * (sign < 0)]:  # by the entrance
                track.complete(facts.course.axis, sign, facts.fruit_px)
            halfway = track.centre + facts.course.at(np.array(track.centre)) * moved_px / 2
            track.carry(*(facts.course.at(halfway) * moved_px).tolist())
            track.seen_for += abs(moved_px) / facts.fruit_px
            track.trial.add(moved_px, 0.0, moved_px)
            track.rides |= track.last.whole and abs(moved_px) > facts.fruit_px / 2
        gone = [track for track in carried if has_left(track, facts, sign)]
        self.tracks, self._time_s = [track for track in self.tracks if track not in gone], None
        return gone

    def update(self, detections: list[Detection], time_s: float, marks_px: float | None = None) -> Departures:
        """`marks_px` is how far the belt's own marks have moved, for when no rider shows it."""
        first, elapsed_s = self._time_s is None, 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s, odometer, facts = time_s, self._odometer, self.facts
        self._period_s = min(elapsed_s or math.inf, 1.001 * self._period_s)
        expected_px = odometer.velocity_px_s * elapsed_s if marks_px is None else marks_px
        longer_px = odometer.velocity_px_s * (elapsed_s + self._period_s)
        usual_px = odometer.sign * facts.course.speed_px_s * elapsed_s
        voted_px = likeliest_move(self.tracks, detections, expected_px, longer_px, usual_px, facts)

        flow = facts.course.at(np.reshape([track.centre for track in self.tracks], (-1, 2)))
        expected = expected_boxes(self.tracks, flow * voted_px, detections, facts)
        overlaps = Overlaps(expected, np.reshape([each.box for each in detections], (-1, 4)), facts.frame_px)
        pairs = overlaps.best_pairs(np.array([_RIDERS_FIRST * track.rides for track in self.tracks]))

        moves = np.full((len(self.tracks), 2), np.nan)
        for index, column in pairs.items():
            moves[index] = _move(self.tracks[index], detections[column], facts.course.axis)
        along, across = (each.tolist() for each in split_along(moves, flow))
        measured_px = self._measure(pairs, detections, along, expected_px)
        moved_px = voted_px if measured_px is None else measured_px
        self._note_drift([across[index] for index, column in pairs.items() if detections[column].whole], moved_px)
        odometer.advance(marks_px if measured_px is None else measured_px, time_s)

        witnessed_px = (marks_px or None) if measured_px is None else measured_px  # marks may only seem to stand
        sizes = true_sizes(detections, facts).tolist()
        clear = [(self.tracks[index], column) for index, column in pairs.items() if self.tracks[index].clear]
        tolerance = self._tolerance([sizes[column] - track.size for track, column in clear])
        for index, (track, (x, y)) in enumerate(zip(self.tracks, (flow * moved_px).tolist(), strict=True)):
            if index not in pairs:
                in_view = facts.visible[odometer.axis] < track.centre[odometer.axis] < facts.visible[2 + odometer.axis]
                track.miss(moved_px / facts.fruit_px if in_view or not track.from_entry else 0.0, elapsed_s)
                track.carry(x * track.rides, y * track.rides)
                continue
            column, own_px = pairs[index], moved_px * track.rides if math.isnan(along[index]) else along[index]
            shows_place = track.see(detections[column], sizes[column], own_px / facts.fruit_px, tolerance)
            if shows_place or not track.rides:
                track.place()
            else:
                track.carry(x, y)
            if not (track.rides or math.isnan(along[index])):
                track.trial.add(own_px, across[index], witnessed_px)

        taken = set(pairs.values()) | self._pieces_of_riders(detections, overlaps)
        born = [self._born(each, sizes[n], first, moved_px) for n, each in enumerate(detections) if n not in taken]
        departures = find_departures(without_doubles(self.tracks, overlaps, pairs, facts), facts, odometer.sign)
        self.tracks = departures.kept + born
        self._note_intruders()
        find_riders(self.tracks, facts, odometer.sign, odometer.settled)
        return departures

    def _note_drift(self, across_px: list[float], moved_px: float) -> None:
        """How far several objects have gone across the belt together, lately. On the learnt course, not far."""
        if len(known := [each for each in across_px if not math.isnan(each)]) >= _DRIFT_WITNESSES:
            kept = max(0.0, 1 - abs(moved_px) / (_OFF_COURSE * self.facts.fruit_px))
            self._drift_px = kept * self._drift_px + typical(known, self.facts.fruit_px)

    def _tolerance(self, changes: list[float]) -> float:
        """How much a whole object's size may seem to change: more where its rim is hard to see."""
        if changes:
            self._size_noise += 0.1 * (sorted(map(abs, changes))[len(changes) // 2] - self._size_noise)
        return min(max(_LEAST_TOLERANCE, 5 * self._size_noise), _MOST_TOLERANCE)

    def _measure(
        self, pairs: dict[int, int], detections: list[Detection], along: list[float], expected_px: float
    ) -> float | None:
        """The belt's move, by its riders alone. Whole ones show it far more exactly."""
        riders = [index for index in pairs if self.tracks[index].rides and not math.isnan(along[index])]
        changes = {index: detections[pairs[index]].area_px / self.tracks[index].last.area_px for index in riders}
        sure = [n for n in riders if self.tracks[n].clear and detections[pairs[n]].whole and abs(changes[n] - 1) < 0.07]
        spread_px = IN_PLACE * self.facts.fruit_px
        moved_px = typical([along[index] for index in sure or riders], spread_px) if riders else None
        foreseen = moved_px is not None and abs(moved_px - expected_px) < spread_px and len(sure) >= _STEADY_WITNESSES
        self._foreseen = self._foreseen + 1 if foreseen else 0
        return moved_px

    def _born(self, detection: Detection, size: float, first: bool, moved_px: float) -> Track:
        odometer, axis = self._odometer, self.facts.course.axis
        entry, exit_ = (axis, 2 + axis)[:: odometer.sign]
        inside_px = abs(detection.box[entry] - self.facts.visible[entry]) - abs(moved_px)
        from_entry = first or inside_px < _ENTRY * self.facts.fruit_px or not odometer.settled
        track = Track(detection, list(detection.box), list(detection.centre), detection.centre, size, from_entry)
        from_exit_px = abs(detection.box[entry] - self.facts.visible[exit_])
        backed_into_view = first and from_exit_px < odometer.backed_px
        track.came_back = track.rides = backed_into_view or (detection.cut[exit_] and odometer.creeps_back)
        return track

    def _pieces_of_riders(self, detections: list[Detection], overlaps: Overlaps) -> set[int]:
        """What shows of one that something lies across. A larger piece is one of two that were taken for one."""
        pieces = set()
        for column, index in overlaps.pieces().items():
            left, top, right, bottom = detections[column].box
            if self.tracks[index].rides and max(right - left, bottom - top) < _PIECE * self.facts.fruit_px:
                pieces.add(column)
        return pieces

    def _note_intruders(self) -> None:
        """A fruit that one touches may be partly under it."""
        found = intruders(self.tracks, self.facts)
        touched = {number for each in found for number in each.last.neighbours()}
        for track in self.tracks:
            track.clear &= not (track.rides and track.last.number in touched)
        self.disturbed = any(math.dist(each.first_centre, each.centre) > self.facts.fruit_px / 2 for each in found)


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
