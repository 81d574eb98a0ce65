"""From frames to fruit: segment, track, and crop a few views of each. Sorting and teaching both use this."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import Direction, SegmenterName
from limeline.crop import make_crop
from limeline.segment.belt import BeltModel
from limeline.segment.detection import Detection
from limeline.segment.refine import cut_from_belt
from limeline.segment.salient import cut_with_rembg
from limeline.segment.survey import Survey
from limeline.track import Track, Tracker

VIEWS = 4
_CATCH_UP = 3  # frames of the survey sorted in each step, so that no step is long


@dataclass(eq=False)
class Fruit:
    """One object on the belt, be it a fruit or a stone."""

    id: int
    detection: Detection  # its last whole sighting, or else its largest
    frame: int
    captured_at: float
    crops: list[np.ndarray] = field(default_factory=list)
    direction: Direction = "right"
    speed_px_s: float = 0.0
    across: float = 0.0  # its place across the belt, from 0 to 1
    viewed_at: np.ndarray | None = None  # its box at the last view
    passed: bool = False


@dataclass(frozen=True)
class Sight:
    """What one step brought: new views, and the fruit that will get no more."""

    views: list[tuple[Fruit, np.ndarray]] = field(default_factory=list)
    passed: list[Fruit] = field(default_factory=list)


class Watcher:
    def __init__(self, segmenter: SegmenterName = "belt") -> None:
        self._segmenter = segmenter
        self._survey = Survey()
        self._waiting: deque[Frame] = deque()
        self._belt: BeltModel | None = None
        self._tracker: Tracker | None = None
        self._fruit: dict[int, Fruit] = {}
        self._last: Frame | None = None
        self._fps = 0.0
        self._next_id = 0

    @property
    def blocked(self) -> bool:
        """Whether nearly all of the view differs from the belt."""
        return self._belt is not None and self._belt.blocked

    def in_view(self) -> list[tuple[Fruit, Detection]]:
        tracks = self._tracker.tracks if self._tracker else []
        return [(self._fruit[track.id], track.detection) for track in tracks if track.detection]

    def step(self, frame: Frame) -> Sight:
        if self._belt is None:
            self._survey.add(frame)
            if self._survey.done:
                self._end_survey()
        else:
            self._waiting.append(frame)
        return self._work(_CATCH_UP)

    def finish(self) -> Sight:
        """The frames have ended or broken off: every fruit in view has passed."""
        if self._belt is None and len(self._survey.frames) > 1:
            self._end_survey()
        sight = self._work(len(self._waiting))
        for track in self._tracker.tracks if self._tracker else []:
            self._end(track, sight)
        self._tracker = self._last = None
        return sight

    def _end_survey(self) -> None:
        self._belt = BeltModel(self._survey.empty_belt())
        self._waiting.extend(self._survey.frames)
        self._survey = Survey()

    def _work(self, frames: int) -> Sight:
        sight = Sight()
        while self._belt and self._waiting and frames:
            self._follow(self._waiting.popleft(), self._belt, sight)
            frames -= 1
        return sight

    def _follow(self, frame: Frame, belt: BeltModel, sight: Sight) -> None:
        size = frame.image.shape[1::-1]
        tracker = self._tracker = self._tracker or Tracker(*size)
        frames = frame.index - self._last.index if self._last else 1
        if self._last and frame.time_s > self._last.time_s:
            period_s = (frame.time_s - self._last.time_s) / frames
            self._fps = 1 / (0.9 / self._fps + 0.1 * period_s if self._fps else period_s)
        self._last = frame
        for track in tracker.update(belt.detect(frame.image), frames):
            self._end(track, sight)
        velocity = np.zeros(2) if tracker.velocity is None else tracker.velocity
        for track in tracker.tracks:
            fruit = self._note(track, frame, velocity)
            if fruit.passed:
                continue
            room_px = _room_px(track.box, velocity, size)
            if track.detection and track.detection.whole and _view_due(fruit, track.box, room_px, velocity):
                self._view(fruit, frame, belt, sight)
                fruit.viewed_at = track.box
            leaving = bool(fruit.crops) and room_px <= 0
            if (len(fruit.crops) == VIEWS or leaving) and track.real:
                fruit.passed = True
                sight.passed.append(fruit)
        for gone in self._fruit.keys() - {track.id for track in tracker.tracks}:
            del self._fruit[gone]

    def _note(self, track: Track, frame: Frame, velocity: np.ndarray) -> Fruit:
        detection, fruit = track.detection, self._fruit.get(track.id)
        if fruit is None:
            assert detection is not None  # a track starts from one
            fruit = self._fruit[track.id] = Fruit(self._next_id, detection, frame.index, frame.captured_at)
            self._next_id += 1
        if fruit.passed:
            return fruit
        if detection and (detection.whole or (not fruit.crops and detection.area_px > fruit.detection.area_px)):
            fruit.detection, fruit.frame, fruit.captured_at = detection, frame.index, frame.captured_at
        axis = int(abs(velocity[1]) > abs(velocity[0]))
        fruit.direction = _DIRECTIONS[axis][int(velocity[axis] < 0)]
        fruit.speed_px_s = abs(float(velocity[axis])) * self._fps
        fruit.across = fruit.detection.centre[1 - axis] / frame.image.shape[axis]
        return fruit

    def _view(self, fruit: Fruit, frame: Frame, belt: BeltModel, sight: Sight) -> None:
        cutout = cut_with_rembg(frame.image, fruit.detection) if self._segmenter == "rembg" else None
        crop = make_crop(*(cutout or cut_from_belt(frame.image, fruit.detection, belt.empty)))
        fruit.crops.append(crop)
        sight.views.append((fruit, crop))

    def _end(self, track: Track, sight: Sight) -> None:
        fruit = self._fruit.pop(track.id)
        if track.real and not fruit.passed:
            fruit.passed = True
            sight.passed.append(fruit)


_DIRECTIONS: tuple[tuple[Direction, Direction], ...] = (("right", "left"), ("down", "up"))


def _room_px(box: np.ndarray, velocity: np.ndarray, size: tuple[int, ...]) -> float:
    """How much farther the object can go and still be whole. Infinite while the belt stands."""
    axis = int(abs(velocity[1]) > abs(velocity[0]))
    if velocity[axis] == 0:
        return np.inf
    return float(size[axis] - box[2 + axis] if velocity[axis] > 0 else box[axis])


def _view_due(fruit: Fruit, box: np.ndarray, room_px: float, velocity: np.ndarray) -> bool:
    """Views are spread over the fruit's path, so that a rolling one shows all its sides."""
    left = VIEWS - len(fruit.crops)
    if fruit.viewed_at is None or not left:
        return left > 0
    travelled_px = float(np.abs((box - fruit.viewed_at).reshape(2, 2).mean(axis=0)).max())
    last_chances = room_px < (left + 0.5) * np.abs(velocity).max()
    return bool(travelled_px >= (travelled_px + room_px) / (left + 0.3) or last_chances)
