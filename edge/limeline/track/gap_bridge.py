"""Takes the tracks and the odometer across a break in the frames: darkness, a hang or a blocked view."""

import numpy as np

from limeline.capture.frame import Frame
from limeline.segment.detection import Detection
from limeline.track.frame_gaps import FrameGaps
from limeline.track.fruit import Fruit
from limeline.track.odometer import Odometer
from limeline.track.passage import Passage
from limeline.track.prediction import IN_PLACE, as_rows, in_place
from limeline.track.reidentify import Landmarks, Move, find_move
from limeline.track.riding import may_ride
from limeline.track.tracker import Tracker

_FASTEST, _FASTEST_BACK = 1.5, 0.5  # against the belt's usual speed
_COAST_S = 0.3  # a belt cannot stop and start again in less
_STANDS = 0.015  # diameters in a frame
_BLIND_SHARE = 0.5  # of the view


class GapBridge:
    def __init__(self, tracker: Tracker, passage: Passage, odometer: Odometer, gaps: FrameGaps) -> None:
        self._tracker, self._passage, self._odometer, self._gaps = tracker, passage, odometer, gaps
        self._froze_s: float | None = None  # when the picture stopped, more abruptly than any belt can
        self._speed_px_s = self._step_px = 0.0

    def cross(self, last: Frame, frame: Frame, detections: list[Detection]) -> list[Fruit]:
        """Call it with each frame, before the tracker has it. Returns the fruit that will not be seen again."""
        self._note_freeze(last.time_s)
        if self._froze_s is not None and self._has_jumped(detections, frame.time_s - last.time_s):
            return self._bridge(last, frame, detections, frame.time_s - self._froze_s)
        return self._bridge(last, frame, detections, frame.time_s - last.time_s) if self._gaps.broken else []

    def give_up(self) -> list[Fruit]:
        """None of the fruit will be known again."""
        tracker = self._tracker
        self._passage.lose_sight()
        lost = self._passage.write_off([track for track in tracker.tracks if may_ride(track, tracker.facts)])
        tracker.forget()
        self._odometer.resume(0.0, steady=False)
        self._odometer.lose_travel()
        self._gaps.lose_sight()
        return lost

    def _note_freeze(self, time_s: float) -> None:
        """A recorder or a codec may repeat a picture while the belt runs on."""
        odometer, facts = self._odometer, self._tracker.facts
        stands = odometer.measured and abs(odometer.step_px) < _STANDS * facts.fruit_px
        if not stands:
            self._froze_s = None
        elif self._speed_px_s > facts.course.speed_px_s / 2 and abs(odometer.step_px) < 0.1 * self._step_px:
            self._froze_s = time_s
        self._speed_px_s, self._step_px = odometer.speed_px_s, odometer.step_px

    def _has_jumped(self, detections: list[Detection], period_s: float) -> bool:
        """Whether the fruit are neither where they stood, nor one step on."""
        facts = self._tracker.facts
        known = as_rows([track.last for track in self._tracker.tracks if track.rides and track.clear])[:, :2]
        step = facts.course.at(known) * self._odometer.sign * facts.course.speed_px_s * period_s
        found = [in_place(known + share * step, as_rows(detections), facts) for share in (0, 0.5, 1)]
        return len(known) > 1 and all(2 * np.count_nonzero(each) < len(known) for each in found)

    def _bridge(self, last: Frame, frame: Frame, detections: list[Detection], unseen_s: float) -> list[Fruit]:
        facts, odometer, self._froze_s = self._tracker.facts, self._odometer, None
        expected_px = odometer.velocity_px_s * unseen_s
        usual_px = max(abs(expected_px), facts.course.speed_px_s * unseen_s)
        low_px, high_px = sorted(odometer.sign * share * usual_px for share in (-_FASTEST_BACK, _FASTEST))
        limits_px = min(low_px, expected_px), max(high_px, expected_px)
        move = find_move(*self._landmarks(last, frame, detections), expected_px, limits_px, facts)
        if move is None:
            return self.give_up()
        unseen_px = abs(move.along_px) if move.proven else usual_px
        if not move.sure or unseen_px > _BLIND_SHARE * facts.frame_px[odometer.axis]:
            self._gaps.lose_sight()
        return self._carry_on(move, expected_px, unseen_s)

    def _carry_on(self, move: Move, expected_px: float, unseen_s: float) -> list[Fruit]:
        slack_px = IN_PLACE * self._tracker.facts.fruit_px
        self._odometer.resume(
            move.along_px, steady=abs(move.along_px - expected_px) < slack_px + 0.1 * abs(expected_px)
        )
        if not move.sure or (not move.proven and unseen_s > _COAST_S):
            self._odometer.lose_travel()
        if not move.sure or abs(move.along_px) > slack_px:
            self._passage.lose_sight()
        lost = self._passage.write_off(self._tracker.carry_on(move.along_px))
        # The views of two fruit must never add up to one's four.
        return lost if move.sure else lost + self._passage.end(self._tracker.tracks)

    def _landmarks(self, last: Frame, frame: Frame, detections: list[Detection]) -> tuple[Landmarks, Landmarks]:
        """Before the gap and after it, less the bolts and hands."""
        facts, tracks = self._tracker.facts, self._tracker.tracks
        before = [track.last for track in tracks if track.seen and may_ride(track, facts)]
        fixed = [track for track in tracks if track.seen and not may_ride(track, facts)]
        after = [
            each for each in detections if not any(track.is_at(each, IN_PLACE * facts.fruit_px) for track in fixed)
        ]
        return Landmarks.of(last.image, before, facts), Landmarks.of(frame.image, after, facts)
