"""Where each tracked thing is expected in the next frame."""

import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.belt_motion import vote
from limeline.track.track import Track

IN_PLACE = 0.12  # diameters


def likeliest_move(
    tracks: list[Track],
    detections: list[Detection],
    expected_px: float,
    longer_px: float,
    usual_px: float,
    facts: BeltFacts,
) -> float:
    """Of the belt. It is `longer_px` if a frame was dropped with no sign, and `usual_px` after an abrupt start."""
    seen = as_rows([each for each in detections if each.whole])
    witnesses = [track for track in tracks if track.placed and track.last.whole]
    known = as_rows([track.last for track in witnesses if track.rides])
    also = [0.0, longer_px]
    if not len(known):
        known = as_rows([track.last for track in witnesses])
        known = known[~in_place(known, seen, facts)]
    if not len(known) or abs(expected_px) < IN_PLACE * facts.fruit_px:
        also.append(usual_px)
    return vote(known, seen, expected_px, also, facts)


def expected_boxes(tracks: list[Track], moves: np.ndarray, detections: list[Detection], facts: BeltFacts) -> np.ndarray:
    """What is not known to ride, and is still where it was, stays. So does a side that an edge cuts."""
    boxes, moves = np.reshape([track.box for track in tracks], (-1, 4)), moves.copy()
    if unproven := [index for index, track in enumerate(tracks) if not track.rides and track.last.whole]:
        here, seen = as_rows([tracks[index].last for index in unproven]), as_rows(detections)
        stays = in_place(here, seen, facts) & ~in_place(here[:, :2] + moves[unproven], seen, facts)
        moves[np.array(unproven)[stays]] = 0
    moved = boxes + np.tile(moves, 2)
    cut = np.reshape([track.last.cut if track.placed else (False,) * 4 for track in tracks], (-1, 4))
    wider = np.hstack([np.minimum(boxes, moved)[:, :2], np.maximum(boxes, moved)[:, 2:]])
    return np.where(cut, wider, moved)


def as_rows(detections: list[Detection]) -> np.ndarray:
    """The x, y and area of each."""
    return np.reshape([(*each.centre, each.area_px) for each in detections], (-1, 3))


def true_sizes(detections: list[Detection], facts: BeltFacts) -> np.ndarray:
    """The logarithm of each one's area, less perspective: what is nearer to the camera is both faster and larger."""
    rows = as_rows(detections)
    pace = np.maximum(facts.course.at(rows[:, :2])[:, facts.course.axis], 0.1)
    return np.asarray(np.log(rows[:, 2]) - 1.4 * np.log(pace))


def in_place(known: np.ndarray, seen: np.ndarray, facts: BeltFacts) -> np.ndarray:
    distances = np.abs(known[:, None, :2] - seen[:, :2]).max(axis=2)
    return distances.min(axis=1, initial=np.inf) < IN_PLACE * facts.fruit_px
