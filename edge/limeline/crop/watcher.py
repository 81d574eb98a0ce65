"""From frames to fruit: segment, track, and crop a few views of each. Sorting and teaching both use this."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import LineConfig, SegmenterName
from limeline.crop.square import make_crop
from limeline.errors import InputError
from limeline.model.manifest import Scene
from limeline.process.stage_timer import StageTimer
from limeline.segment.belt import BeltModel
from limeline.segment.detection import Detection
from limeline.segment.refine import cut_from_belt
from limeline.segment.rembg import cut_with_rembg
from limeline.segment.scene import rim_sharpness, scene_of
from limeline.segment.survey import Survey
from limeline.track.frame_gaps import FrameGaps
from limeline.track.fruit import Fruit, Sighting
from limeline.track.odometer import Odometer
from limeline.track.tracker import Track, Tracker
from limeline.track.views import VIEWS, TypicalFruit, is_needless, view_due

_CATCH_UP = 3  # frames of the survey sorted in each step, so that no step is long


class Watcher:
    def __init__(
        self, segmenter: SegmenterName = "belt", line: LineConfig | None = None, stages: StageTimer | None = None
    ) -> None:
        self.odometer, self.gaps = Odometer(), FrameGaps()
        self.belt: BeltModel | None = None
        self.last: Frame | None = None  # the last frame followed, cut to the region
        self.segmenter, self._line, self._stages = segmenter, line or LineConfig(), stages or StageTimer()
        self._survey = Survey()
        self._waiting: deque[Frame] = deque()
        self._tracker: Tracker | None = None
        self._fruit: dict[int, Fruit] = {}
        self._early: deque[tuple[Fruit, Frame, BeltModel]] = deque()  # views that are due, and not yet cut
        self.usual = TypicalFruit()
        self._next_id, self._stride = 0, 1
        self._sharpness: deque[float] = deque(maxlen=60)
        self._sharpness_frame = -1  # one fruit of a frame is enough

    def in_view(self) -> list[tuple[Fruit, Detection]]:
        tracks = self._tracker.tracks if self._tracker else []
        return [(self._fruit[track.id], track.detection) for track in tracks if track.detection]

    def scene(self) -> Scene | None:
        return scene_of(self.belt.empty, self._sharpness) if self.belt and self._sharpness else None

    def watch(self, frames: Iterable[Frame]) -> Iterator[Fruit]:
        """Each fruit of a recording, as it passes."""
        for frame in frames:
            yield from self.step(frame)
        yield from self.finish()

    def step(self, frame: Frame) -> list[Fruit]:
        """The fruit that will get no more views."""
        frame = self._cut_to_region(frame)
        self.gaps.add(frame, self.odometer)
        if self.belt is None:
            self._survey.add(frame)
            if self._survey.done:
                self._end_survey()
        elif not self._passes_over(frame):
            self._waiting.append(frame)
            self._relearn_if_blocked(frame, self.belt.blocked)
        return self._work(_CATCH_UP)

    def cut_early_views(self) -> Iterator[Fruit]:
        """Cut the views that no decision was waiting for, and yield their fruit. Or else the next step does it."""
        while self._early:
            fruit, frame, belt = self._early.popleft()
            self._cut(fruit, frame, belt)
            yield fruit

    def finish(self) -> list[Fruit]:
        """The frames have ended or broken off: every fruit in view has passed."""
        if self.belt is None and len(self._survey.frames) > 1:
            self._end_survey()
        passed = self._work(len(self._waiting))
        list(self.cut_early_views())
        for track in self._tracker.tracks if self._tracker else []:
            self._pass(track, passed)
        self._tracker, self.gaps = None, FrameGaps()
        return passed

    def _cut_to_region(self, frame: Frame) -> Frame:
        if self._line.region is None:
            return frame
        (x, y, width, height), size = self._line.region, frame.image.shape[1::-1]
        if x + width > size[0] or y + height > size[1]:
            raise InputError(f"line.region reaches outside the frame, which is {size[0]}×{size[1]}. Make it smaller.")
        return replace(frame, image=frame.image[y : y + height, x : x + width])

    def _passes_over(self, frame: Frame) -> bool:
        last, odometer, tracker = self.last, self.odometer, self._tracker
        if not (last and tracker and odometer.measured) or self._waiting or frame.index <= last.index:
            return False
        frames, axis = frame.index - last.index, odometer.axis
        gap_s = (frame.time_s - last.time_s) * (frames + 1) / frames
        step_px = abs(odometer.velocity[axis]) * (frames + 1)
        return is_needless(gap_s, step_px, self.usual.diameter_px, frame.image.shape[1 - axis], tracker.steady)

    def _end_survey(self) -> None:
        self.belt = self._survey.belt(self._line.surface)
        self._waiting.extend(self._survey.frames)
        self._survey = Survey()

    def _relearn_if_blocked(self, frame: Frame, blocked: bool) -> None:
        """If things travel through a view that is all changed, it is no covered lens: it is a new belt or lamp."""
        if blocked:
            self._survey.add(frame)
            if self._survey.done:
                self.belt = self._survey.belt(self._line.surface)
        if self._survey.frames and (self._survey.done or not blocked):
            self._survey = Survey()

    def _work(self, frames: int) -> list[Fruit]:
        passed: list[Fruit] = []
        while self.belt and self._waiting and frames:
            frame, frames = self._waiting.popleft(), frames - 1
            list(self.cut_early_views())
            with self._stages("segment"):
                detections = self.belt.detect(frame.image)
            with self._stages("track"):
                tracks = self._follow(frame, detections, self.belt, passed)
            with self._stages("crop"):
                self._attend(tracks, frame, self.belt, passed)
        self.usual.add([fruit.sighting.detection for fruit in passed if fruit.sighting.detection.whole])
        return passed

    def _follow(self, frame: Frame, detections: list[Detection], belt: BeltModel, passed: list[Fruit]) -> list[Track]:
        last = self.last if self.last and self._tracker else frame
        tracker = self._tracker = self._tracker or Tracker(*frame.image.shape[1::-1])
        frames, hint = max(frame.index - last.index, 1), None
        if not (detections and tracker.tracks):
            hint = self.odometer.shift_of_marks(belt, frame.image.shape[1] // belt.empty.shape[1], frames)
        gone = tracker.update(detections, frames, hint)
        if tracker.velocity is not None:
            measured = tracker.measured or hint is not None
            self.odometer.advance(tracker.velocity, frames, frame.time_s, measured, frame.image.shape[1::-1])
        self.last, self._stride = frame, frames
        before = list(self._fruit.values())
        for track in gone:
            if self.odometer.cut_off(track.last.box) != (True, False):  # one that backs out will come again
                self._pass(track, passed)
        for track in tracker.tracks:
            # One that comes in from downstream has been through, and the belt is creeping back.
            if track.id not in self._fruit and last is not frame and self.odometer.settled:
                track.decided = self.odometer.cut_off(track.last.box) == (False, True)
        self._fruit = {track.id: self._fruit.get(track.id) or self._meet(track, frame) for track in tracker.tracks}
        if self.gaps.crossed(frame):
            for fruit in (*before, *self._fruit.values()):
                fruit.lost_sight = True
        return [track for track in tracker.tracks if not track.decided]

    def _meet(self, track: Track, frame: Frame) -> Fruit:
        self._next_id += 1
        return Fruit(self._next_id - 1, Sighting(track.last, frame.index, frame.captured_at, self.odometer.travel_px))

    def _attend(self, tracks: list[Track], frame: Frame, belt: BeltModel, passed: list[Fruit]) -> None:
        odometer = self.odometer
        axis, travel_px, path_px = odometer.axis, odometer.travel_px, frame.image.shape[1 - odometer.axis]
        step_px = odometer.sign * float(odometer.velocity[axis]) * self._stride
        for track in tracks:
            fruit, detection, due = self._fruit[track.id], track.detection, False
            best = fruit.sighting.detection
            if detection and (detection.whole or (not best.whole and detection.area_px > best.area_px)):
                fruit.sighting = Sighting(detection, frame.index, frame.captured_at, travel_px)
            room_px = path_px - track.box.item(2 + axis) if odometer.sign > 0 else track.box.item(axis)
            if detection and detection.whole:
                fruit.clumped = self.usual.is_clump(detection)
                due = not fruit.clumped and view_due(len(fruit.crops), travel_px - fruit.viewed_at_px, room_px, step_px)
            if len(fruit.crops) + due == VIEWS or (track.whole_hits and room_px <= 0 < step_px):
                if due:
                    self._cut(fruit, frame, belt)
                self._pass(track, passed)
            elif due:
                fruit.viewed_at_px = travel_px
                self._early.append((fruit, frame, belt))

    def _cut(self, fruit: Fruit, frame: Frame, belt: BeltModel) -> None:
        detection = fruit.sighting.detection
        cutout = cut_with_rembg(frame.image, detection) if self.segmenter == "rembg" else None
        image, mask, shrunk = cutout or cut_from_belt(frame.image, detection, belt)
        fruit.crops.append(make_crop(image, mask))
        fruit.areas_px.append(int(np.count_nonzero(mask)) * shrunk**2)
        if len(fruit.crops) == 2 and frame.index != self._sharpness_frame:
            self._sharpness.append(rim_sharpness(image, mask))
            self._sharpness_frame = frame.index

    def _pass(self, track: Track, passed: list[Fruit]) -> None:
        if track.real and not track.decided and track.id in self._fruit:
            track.decided = True
            passed.append(self._fruit[track.id])
