"""Which things ride the belt. A bolt stays put, and a hand goes its own way. Distances are in diameters."""

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.track import Track, Trial

_WITH_OTHERS, _ALONE, _REGARDLESS = 0.35, 0.9, 2.5  # how far it must go to be believed
_AFTER_STRAYING = 2.0
_QUORUM = 3
_ARM = 2.0


def find_riders(tracks: list[Track], facts: BeltFacts, sign: int, settled: bool) -> None:
    """Promote those that have shown it. Until the belt's direction is `settled`, several together may go against it."""
    fruit_px = facts.fruit_px
    arms = {track.last.number for track in tracks if track.seen and is_arm(track.last, facts)}
    trying = [track for track in tracks if track.seen and not track.rides]
    moving = [track for track in trying if _goes_along(track.trial, fruit_px)]
    forward = [track for track in moving if track.trial.along_px * sign > 0]
    crowd = forward if settled or 2 * len(forward) >= len(moving) else [each for each in moving if each not in forward]
    for track in trying:
        trial = track.trial
        if track in moving and trial.witnessed:
            believed = 0.5 < trial.belt_px / trial.along_px < 2
        else:
            believed = (track in crowd and len(crowd) >= _QUORUM) or (track in forward and _rides_alone(track, facts))
        rolled = (track.centre[facts.course.axis] - track.first_centre[facts.course.axis]) * sign / fruit_px
        if track.strayed:
            believed &= abs(trial.along_px) > _AFTER_STRAYING * fruit_px
        believed |= track.clear and track in forward and rolled > _REGARDLESS and _is_fruit_sized(track.last, facts)
        backwards_px = -trial.along_px * sign if settled else 0.0
        if believed and (track.from_entry or track.clear) and not _is_held(track, arms):
            track.rides = True
        elif max(abs(trial.belt_px - trial.along_px), abs(trial.across_px), backwards_px) > _ALONE * fruit_px:
            track.trial, track.strayed = Trial(), True


def may_ride(track: Track, facts: BeltFacts) -> bool:
    """It does, or else it came in where fruit do, and has done nothing that a fruit would not."""
    return track.rides or (
        track.seen and track.from_entry and _on_path(track, facts) and not (track.strayed or is_arm(track.last, facts))
    )


def is_arm(detection: Detection, facts: BeltFacts) -> bool:
    """It reaches in from the side, further than a fruit could."""
    across = 1 - facts.course.axis
    from_side = detection.cut[across] or detection.cut[2 + across]
    return from_side and not _is_fruit_sized(detection, facts)


def intruders(tracks: list[Track], facts: BeltFacts) -> list[Track]:
    """What is in view and may be a hand, or a part of one."""
    return [
        track
        for track in tracks
        if track.seen and not track.rides and (track.strayed or not track.from_entry or is_arm(track.last, facts))
    ]


def _is_fruit_sized(detection: Detection, facts: BeltFacts) -> bool:
    left, top, right, bottom = detection.box
    return max(right - left, bottom - top) < _ARM * facts.fruit_px


def _goes_along(trial: Trial, fruit_px: float) -> bool:
    gone_px = abs(trial.along_px)
    return gone_px > _WITH_OTHERS * fruit_px and abs(trial.across_px) < 0.4 * gone_px + 0.08 * fruit_px


def _rides_alone(track: Track, facts: BeltFacts) -> bool:
    """With nothing to compare it with, it must keep its shape, where objects have been seen to ride."""
    return track.clear and _on_path(track, facts) and abs(track.trial.along_px) > _ALONE * facts.fruit_px


def _on_path(track: Track, facts: BeltFacts) -> bool:
    across = 1 - facts.course.axis
    return track.box[2 + across] > facts.path[across] and track.box[across] < facts.path[2 + across]


def _is_held(track: Track, arms: set[int]) -> bool:
    return bool(arms) and bool(arms & {track.last.number, *track.last.neighbours()})
