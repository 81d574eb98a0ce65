"""The belt model for a recording. It can wait, so it is learnt from first, and then sorted from where it stood."""

import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from limeline.capture.frame import Frame
from limeline.capture.light import PROBLEMS, LightCheck
from limeline.capture.recording import Reopen
from limeline.capture.region import cut_to_region
from limeline.config.load import Config
from limeline.config.vision import Backend, Region
from limeline.errors import InputError, NothingToLearn
from limeline.process.progress import Progress, no_progress
from limeline.runtime.belt_keeper import BeltKeeper, in_order, in_place_of, open_on_cpu
from limeline.segment.belt import Belt
from limeline.segment.belt_check import BAD_LIGHT, BeltCheck, Trouble
from limeline.segment.belt_model import BeltModel
from limeline.segment.look import glance
from limeline.segment.survey import Pointer, Survey
from limeline.state.belts import read_belt, recording_belt_file, save_belt

log = logging.getLogger(__name__)
_MOVES = 600  # a few views' travel, or the whole of a short clip
_FIRST_FRAMES, _EVERY = 48, 6  # on which the fruit model's belt is tried
_ENDLESS_FRAMES = 3000  # after which a recording with no end is given up
_CHANGED_MOVES = 12  # through a view that the belt model does not know, which show that it is no covered lens


@dataclass(frozen=True)
class BeltOptions:
    relearn: bool = False
    fruit_at: tuple[int, float, float] | None = None  # a frame, and a point in it

    @property
    def forced(self) -> bool:
        return self.relearn or self.fruit_at is not None

    def pointer(self, frame: Frame, region: Region | None) -> Pointer:
        """`frame` is the one that was named, cut to the region."""
        assert self.fruit_at is not None
        x, y = (np.subtract(self.fruit_at[1:], (region or (0, 0))[:2]) / frame.image.shape[1::-1]).tolist()
        if not (0 <= x < 1 and 0 <= y < 1):
            raise InputError(f"--fruit-at points outside {'line.region' if region else 'the picture'}. Give FRAME,X,Y.")
        return Pointer(frame.image, (x, y))


class RecordedBelt:
    def __init__(self, reopen: Reopen, config: Config, progress: Progress = no_progress) -> None:
        self._reopen, self._config, self._progress = reopen, config, progress

    def choose(self, taught: Belt | None, options: BeltOptions = BeltOptions()) -> BeltModel:
        """The belt that was taught on, else the one saved for this recording, else a new one, which is saved."""
        first = list(itertools.islice(self._frames(0), 0, _FIRST_FRAMES, _EVERY))
        file = recording_belt_file([frame.image for frame in first], self._reopen().length, self._config.line.region)
        for belt in [] if options.forced else in_order(taught, read_belt(file)):
            model = open_on_cpu(belt, first[0])
            if model and (belt is not taught or _fits_as_new(model, first)):
                return model
        belt = self.learn(0, self._pointer(options))
        save_belt(file, in_place_of(belt, taught) if options.forced else belt)
        return BeltModel(belt)

    def learn(self, start: int, pointer: Pointer | None = None) -> Belt:
        """From that frame on. Where a stretch shows no fruit, the next is tried."""
        from limeline_trainer.belt.learn import learn_belt

        frames, failure = self._frames(start), None
        while True:
            survey = Survey.of(self._progress(frames, "Watching the belt", None), _MOVES)
            try:
                return learn_belt(survey.pairs, survey.frame_px, pointer, self._progress)
            except NothingToLearn as error:
                failure = failure or error
                if pointer or not survey.full:
                    raise failure from None

    def _pointer(self, options: BeltOptions) -> Pointer | None:
        if options.fruit_at is None:
            return None
        frame = next(itertools.islice(self._reopen().frames(), options.fruit_at[0], None), None)
        if frame is None:
            raise InputError(f"--fruit-at names frame {options.fruit_at[0]}, past the end. Frames count from 0.")
        return options.pointer(cut_to_region(frame, self._config.line.region), self._config.line.region)

    def _frames(self, start: int) -> Iterator[Frame]:
        """Those that are fit to sort, cut to the region."""
        recording, light, any_fit = self._reopen(), LightCheck(self._config.camera), False
        end = start + _ENDLESS_FRAMES if recording.endless else None
        for frame in itertools.islice(recording.frames(), start, end):
            if light.passes(frame):
                any_fit = True
                yield cut_to_region(frame, self._config.line.region)
        if not any_fit:
            raise NothingToLearn(f"No frame is fit to sort. {PROBLEMS[light.fault or 'dark']}")


class RecordingKeeper(BeltKeeper):
    """Where the belt changes part way, it is learnt again. That belt is not saved, so a rerun decides alike."""

    def __init__(self, recording: RecordedBelt, model: BeltModel, backend: Backend, resume: Callable[[], None]) -> None:
        super().__init__(backend)
        self._recording, self._resume = recording, resume
        self._changed: Survey | None = None
        self._hopeless = False
        self._take(model)

    def see(self, frame: Frame, trouble: Trouble | None) -> None:
        if trouble is None or trouble in BAD_LIGHT:
            self._changed, self._hopeless = None, False
            return
        self._changed = self._changed or Survey(_CHANGED_MOVES)
        self._changed.add(frame)
        if self._changed.full and not self._hopeless:
            log.warning("The camera has moved or the belt has changed, at frame %d. It is learnt again.", frame.index)
            try:
                self._take(BeltModel(self._recording.learn(frame.index)))
            except NothingToLearn as error:
                log.warning("%s", error)
            self._hopeless = True  # until a model has seen a frame well
            self._resume()

    def _take(self, model: BeltModel) -> None:
        if self._backend != "onnxruntime":
            model.move_to(self._backend)
        self._adopt(model)


def _fits_as_new(model: BeltModel, frames: list[Frame]) -> bool:
    found = [model.detect(frame.image) for frame in frames]
    glances = [glance(frame.image, each, model.facts.fruit_px) for frame, each in zip(frames, found, strict=True)]
    return BeltCheck(model.belt).is_as_new(glances, [each for some in found for each in some if each.whole])
