"""Takes each tracked object through its life: says when a view of it is due, and when it must be decided."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from limeline.capture.frame import Frame
from limeline.segment.belt import BeltFacts
from limeline.track.fruit import Fruit, Sighting, Stage
from limeline.track.odometer import Odometer
from limeline.track.track import Track
from limeline.track.tracker import Tracker
from limeline.track.views import VIEWS, TypicalFruit, is_bitten, nearly_whole, view_due

_CLEAR_OF_EXIT, _GLIMPSED_FROM = 0.1, 1.0  # diameters from the exit
_LONG = 1.5  # diameters
_SLANTED = 0.06
_HURRY = 0.4  # the share of its room that a fruit counts on, while a hand may come to hide it


@dataclass
class Due:
    views: list[Fruit] = field(default_factory=list)  # each as in its sighting
    decisions: list[Fruit] = field(default_factory=list)


class Passage:
    def __init__(self, odometer: Odometer) -> None:
        self.typical = TypicalFruit()
        self.fruit: dict[Track, Fruit] = {}
        self._after_gap = False
        self._odometer, self._ids = odometer, itertools.count()

    def attend(self, tracker: Tracker, left: list[Track], frame: Frame) -> Due:
        """After each update of the tracker, with the riders that have left."""
        tracks, facts = tracker.tracks, tracker.facts
        odometer, due = self._odometer, Due(decisions=self.end(left))
        step_px = odometer.step_px  # and so, about, the next
        travel_px = None if odometer.adrift else odometer.travel_px
        known, self.fruit = self.fruit, {}
        flows = facts.course.at(np.reshape([track.centre for track in tracks], (-1, 2))) * odometer.sign
        for track, flow in zip(tracks, flows.tolist(), strict=True):
            sighting = Sighting(track.last, frame.index, frame.captured_at, travel_px, odometer.epoch)
            fruit = self.fruit[track] = known.get(track) or Fruit(next(self._ids), sighting, lost_sight=self._after_gap)
            if fruit.stage is Stage.ENDED:
                continue
            if track.seen:
                fruit.sighted(sighting, track.clear)
            to_exit_px, to_side_px = _room(track, flow, facts)
            place_px, own_step_px = odometer.sign * track.centre[odometer.axis], step_px * abs(flow[odometer.axis])
            room_px = min(to_exit_px, to_side_px) - _CLEAR_OF_EXIT * facts.fruit_px
            room_px *= _HURRY if tracker.disturbed else 1
            if view_due(fruit.views, place_px - fruit.viewed_at_px, room_px, own_step_px) and self._shows(fruit, track):
                fruit.unviewed = max(fruit.unviewed, _unviewed(fruit, place_px, odometer.sign, facts))
                fruit.views, fruit.viewed_at_px = fruit.views + 1, place_px
                due.views.append(fruit)
            elif to_exit_px < _GLIMPSED_FROM * facts.fruit_px and _only_glimpsed(fruit, track, odometer.axis):
                fruit.sighting, fruit.views, fruit.glimpsed = sighting, 1, True
                due.views.append(fruit)
            length_px = track.box[2 + odometer.axis] - track.box[odometer.axis]
            run_together = length_px > _LONG * facts.fruit_px and not (fruit.views or fruit.clumped)  # with one ahead
            if fruit.advance(track, fruit.glimpsed or (to_exit_px < 1 and step_px > 0 and not run_together)):
                due.decisions.append(fruit)
        self._after_gap = False
        self.typical.add([fruit.sighting.detection for fruit in due.decisions if fruit.views == VIEWS])
        return due

    def _shows(self, fruit: Fruit, track: Track) -> bool:
        """Whether it is one whole fruit in this frame."""
        if track.seen and track.last.whole and (track.clear or not fruit.views):
            fruit.clumped = self.typical.is_clump(track.last)
        return track.clear and not (fruit.clumped or is_bitten(track.last))

    def end(self, tracks: list[Track]) -> list[Fruit]:
        """Those of them that must now be decided, since they will get no more views."""
        return [fruit for track in tracks if (fruit := self.fruit.get(track)) and fruit.advance(track, True)]

    def write_off(self, tracks: list[Track]) -> list[Fruit]:
        """As `end`, for those that will not be seen again, though some had no time to show that they ride."""
        for track in tracks:
            track.rides = True
        return self.end(tracks)

    def lose_sight(self) -> None:
        """The belt has run unseen, under the fruit in view and those that the next frame shows."""
        self._after_gap = True
        for fruit in self.fruit.values():
            fruit.lost_sight = True


def _unviewed(fruit: Fruit, place_px: float, sign: int, facts: BeltFacts) -> float:
    """The share of its path since its last view. Before the first, there is also what no view reaches at the ends."""
    axis = facts.course.axis
    entry_px, exit_px = sorted(sign * facts.visible[end] for end in (axis, 2 + axis))
    since_px = fruit.viewed_at_px if fruit.views else entry_px - facts.fruit_px / 2
    return (place_px - since_px) / (exit_px - entry_px)


def _only_glimpsed(fruit: Fruit, track: Track, axis: int) -> bool:
    """Whether it has had no view, and one now would show enough of it for a defect to reject it."""
    return track.rides and not (fruit.views or fruit.clumped) and nearly_whole(track, axis)


def _room(track: Track, flow: list[float], facts: BeltFacts) -> tuple[float, float]:
    """How far it can go along the picture's axis before the view's end cuts it, and before a side does."""
    axis, across = facts.course.axis, 1 - facts.course.axis
    front, side = axis + 2 * (flow[axis] > 0), across + 2 * (flow[across] > 0)
    to_exit_px = (facts.visible[front] - track.box[front]) * math.copysign(1, flow[axis])
    slant = abs(flow[across] / flow[axis]) if flow[axis] else 0
    return to_exit_px, abs(facts.visible[side] - track.box[side]) / slant * 0.7 if slant > _SLANTED else math.inf
