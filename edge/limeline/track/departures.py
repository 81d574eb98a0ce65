"""Which tracks are dropped. A rider that is hidden, or is carried back out of the entrance, is kept: it will return."""

import math
from dataclasses import dataclass, field

from limeline.segment.belt import BeltFacts
from limeline.track.matching import Overlaps
from limeline.track.riding import is_arm
from limeline.track.track import Track

_PATIENCE_S = 0.25  # for a thing that has vanished, and was not known to ride
_CROSSED = 2.5  # diameters


@dataclass
class Departures:
    kept: list[Track] = field(default_factory=list)
    riders: list[Track] = field(default_factory=list)  # that have left downstream, or at a side
    strays: int = 0  # things that crossed the view, but not as the belt does


def find_departures(tracks: list[Track], facts: BeltFacts, sign: int) -> Departures:
    axis, visible, found = facts.course.axis, facts.visible, Departures()
    view_px = visible[2 + axis] - visible[axis]
    for track in tracks:
        before_entry_px = visible[axis] - track.box[2 + axis] if sign > 0 else track.box[axis] - visible[2 + axis]
        if track.seen:
            found.kept.append(track)
        elif track.rides and has_left(track, facts, sign):
            found.riders.append(track)
        elif before_entry_px < view_px if track.rides else track.unseen_s < _PATIENCE_S:
            found.kept.append(track)
        elif not track.rides and not is_arm(track.last, facts):
            crossed_px = math.dist(track.first_centre, track.centre)
            found.strays += crossed_px > max(_CROSSED * facts.fruit_px, min(facts.frame_px) / 2)
    return found


def has_left(track: Track, facts: BeltFacts, sign: int) -> bool:
    """Downstream, or at a side."""
    axis, visible = facts.course.axis, facts.visible
    past_exit = track.box[axis] >= visible[2 + axis] if sign > 0 else track.box[2 + axis] <= visible[axis]
    return past_exit or track.box[3 - axis] < 0 or track.box[1 - axis] > facts.frame_px[1 - axis]


def without_doubles(tracks: list[Track], overlaps: Overlaps, pairs: dict[int, int], facts: BeltFacts) -> list[Track]:
    """An unseen track under a seen one is its double. If both are proven, the two have merged, and neither is clear."""
    owners, doubles = {column: tracks[index] for index, column in pairs.items()}, set()
    for index, column in overlaps.covered().items():
        track, owner = tracks[index], owners.get(column)
        if index in pairs or owner is None or is_arm(owner.last, facts):
            continue
        if not track.rides or (owner.rides and track.seen_for < min(1, owner.seen_for)):
            doubles.add(track)
        elif track.last.area_px > 0.3 * owner.last.area_px:
            owner.clear = False
    return [track for track in tracks if track not in doubles]
