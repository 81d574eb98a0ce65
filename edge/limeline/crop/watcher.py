"""From frames to fruit with their crops: segment, track, crop. Sorting and teaching both use this."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from limeline.capture.frame import Frame
from limeline.capture.light import FLICKER_S
from limeline.capture.region import cut_to_region
from limeline.config.vision import Region, SegmenterName
from limeline.crop.cropper import Cropper
from limeline.process.stage_timer import StageTimer
from limeline.segment.belt_check import BeltCheck, Trouble
from limeline.segment.belt_model import BeltModel
from limeline.segment.detection import Detection
from limeline.segment.look import glance
from limeline.segment.scene import SceneMeter
from limeline.track.belt_marks import BeltMarks
from limeline.track.frame_gaps import FrameGaps
from limeline.track.fruit import Fruit
from limeline.track.gap_bridge import GapBridge
from limeline.track.odometer import Odometer
from limeline.track.passage import Passage
from limeline.track.riding import may_ride
from limeline.track.tracker import Tracker
from limeline.track.views import is_needless

_PATIENCE_S = 1.0


class Watcher:
    def __init__(
        self,
        belt: BeltModel,
        segmenter: SegmenterName = "belt",
        region: Region | None = None,
        stages: StageTimer | None = None,
    ) -> None:
        self.odometer, self.gaps, self.scene = Odometer(), FrameGaps(), SceneMeter()
        self.passage, self.cropper = Passage(self.odometer), Cropper(segmenter, self.scene)
        self.last: Frame | None = None  # the last frame followed, cut to the region
        self._tracker = Tracker(belt.facts, self.odometer)
        self._bridge = GapBridge(self._tracker, self.passage, self.odometer, self.gaps)
        self._region, self._stages = region, stages or StageTimer()
        self._check, self._unseen_s = BeltCheck(belt.belt), 0.0
        self.use(belt)

    @property
    def trouble(self) -> Trouble | None:
        return self._check.trouble

    @property
    def fault(self) -> Trouble | None:
        """The trouble, unless it may yet be a flicker."""
        return self.trouble if self._unseen_s > FLICKER_S else None

    def use(self, belt: BeltModel) -> None:
        """From the next frame on. The fruit in view go on with it, unless the last one had lost sight of them."""
        self._stranger = self.trouble is not None  # to the fruit that the last one lost
        self.belt, self._tracker.facts = belt, belt.facts
        self._check, self._marks = BeltCheck(belt.belt), BeltMarks(belt.facts)
        self.odometer.set_course(belt.facts)

    def outlines_at(self, time_s: float) -> list[tuple[Fruit, np.ndarray]]:
        """Of all that is in view, carried on to that time if its frame was skipped."""
        if self.last is None or self.trouble:
            return []
        moved_px, course = self.odometer.velocity_px_s * (time_s - self.last.time_s), self.belt.facts.course
        return [
            (fruit, track.last.outline + track.rides * moved_px * course.at(np.array(track.centre)))
            for track, fruit in self.passage.fruit.items()
            if track.seen
        ]

    def watch(self, frames: Iterable[Frame]) -> Iterator[Fruit]:
        """Each fruit of a recording, as it passes."""
        for frame in frames:
            yield from self.step(frame)
        yield from self.finish()

    def step(self, frame: Frame) -> list[Fruit]:
        """The fruit that will get no more views."""
        frame, facts = cut_to_region(frame, self._region), self.belt.facts
        list(self.cropper.cut_early_views())
        if self._skips(frame):
            self.gaps.add(frame.time_s, 0)
            return []
        with self._stages("segment"):
            detections = self.belt.detect(frame.image)
            seen = glance(frame.image, detections, facts.fruit_px)
            self._check.see(seen, frame.time_s)
        if self.trouble:
            self._unseen_s = frame.time_s - self.last.time_s if self.last else math.inf
            return self.wait(self._unseen_s)
        with self._stages("track"):
            self.scene.add(seen, frame.time_s)
            lost = self._bridge_gap(frame, detections)
            left = self._tracker.update(detections, frame.time_s, self._marks_moved(frame, detections))
            due = self.passage.attend(self._tracker, left.riders, frame)
            rode = [fruit.sighting.detection for fruit in due.decisions if fruit.views]
            self._check.count(rode, left.strays, self._tracker.off_course)
            self.last = frame
        with self._stages("crop"):
            self.cropper.take(due.views, frame)
        return lost + due.decisions

    def wait(self, unseen_s: float) -> list[Fruit]:
        """While no frame is fit to follow. Fruit that stand, or have not gone far, may yet get their views."""
        if unseen_s < _PATIENCE_S:
            return []
        self.gaps.note_fault()
        if abs(self.odometer.speed_px_s) * _PATIENCE_S < self.belt.facts.fruit_px / 2:
            return []
        list(self.cropper.cut_early_views())
        return self.passage.end(self._tracker.tracks)

    def finish(self) -> list[Fruit]:
        """The frames have ended. Whatever lies whole on the belt is decided, though it may not have moved yet."""
        list(self.cropper.cut_early_views())
        tracks, facts = self._tracker.tracks, self.belt.facts
        return self.passage.write_off([x for x in tracks if x.rides or (x.last.whole and may_ride(x, facts))])

    def _skips(self, frame: Frame) -> bool:
        last, odometer, facts = self.last, self.odometer, self.belt.facts
        if not (last and odometer.measured) or self.trouble or frame.index <= last.index:
            return False
        frames = frame.index - last.index
        gap_s = (frame.time_s - last.time_s) * (frames + 1) / frames
        step_px = abs(odometer.speed_px_s) * gap_s
        return is_needless(gap_s, step_px, facts.fruit_px, facts.frame_px[odometer.axis], self._tracker.steady)

    def _bridge_gap(self, frame: Frame, detections: list[Detection]) -> list[Fruit]:
        """The fruit that a gap before this frame has put beyond following."""
        self.gaps.add(frame.time_s, self.odometer.speed_px_s / self.belt.facts.frame_px[self.odometer.axis])
        stranger, self._stranger = self._stranger, False
        if self.last is None:
            return []
        if stranger or self.gaps.broken:
            self._marks.skip()
        return self._bridge.give_up() if stranger else self._bridge.cross(self.last, frame, detections)

    def _marks_moved(self, frame: Frame, detections: list[Detection]) -> float | None:
        if self.last is None or not self.odometer.settled or self._tracker.has_witness:
            self._marks.skip()
            return None
        return self._marks.move(
            frame.image, detections, self.odometer.velocity_px_s * (frame.time_s - self.last.time_s)
        )
