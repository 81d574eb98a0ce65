"""The belt model for a camera. It cannot wait, so fruit pass unjudged while a belt is learnt, and the line says so."""

import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from limeline.capture.frame import Frame
from limeline.capture.region import cut_to_region
from limeline.config.vision import Backend, Region
from limeline.engine.gpu import gpu_present
from limeline.errors import LimelineError, NothingToLearn
from limeline.messages import LearningStep, State
from limeline.runtime.belt_keeper import BeltKeeper, in_order, in_place_of, open_on_cpu
from limeline.segment.belt import Belt
from limeline.segment.belt_check import BAD_LIGHT, BeltCheck, Trouble
from limeline.segment.belt_model import BeltModel
from limeline.segment.look import glance
from limeline.segment.survey import Pointer, Survey
from limeline.state.belts import read_belt, save_belt
from limeline.state.live_requests import Relearn, learning_feed_allowed, take_relearn
from limeline_app.workflows.learning_process import WATCHED_SHARE, LearningProcess
from limeline_app.workflows.recorded_belt import BeltOptions

log = logging.getLogger(__name__)
_MOVES = 160  # about two views' travel
_UNCOVERED_MOVES = 12
_TRY_EVERY_S, _REQUESTS_EVERY_S, _FAULT_SHOWN_S, _RETRY_S = 0.3, 0.2, 1.5, 30.0


class CameraKeeper(BeltKeeper):
    def __init__(
        self,
        file: Path,
        backend: Backend,
        region: Region | None,
        options: BeltOptions,
        report: Callable[[LearningStep | None, float | None], None],
    ) -> None:
        super().__init__(backend)
        self._file, self._region, self._report = file, region, report
        self._saved = read_belt(file)
        self._forced, self._unpointed = options.forced, options if options.fruit_at else None
        self._pointer: Pointer | None = None
        self._survey: Survey | None = None
        self._process: LearningProcess | None = None
        self._trouble: Trouble | None = None
        self._considered: Belt | None = None  # the fruit model's belt, when it was last tried
        self._given_up: set[str] = set()
        self._tried_s = self._asked_s = self._changed_s = self._failed_s = -math.inf
        self._said = ""
        self._frame_px = (0, 0)

    @property
    def state(self) -> tuple[State, str] | None:
        if time.monotonic() - self._failed_s < _RETRY_S:
            return "fault", "belt_not_learnt"
        if self.model and not (self._survey and self._is_learning(self._survey)):
            return None
        if time.monotonic() - self._changed_s < _FAULT_SHOWN_S:
            return "fault", "belt_changed"
        return "starting", "learning_belt"

    @property
    def needs_fruit(self) -> bool:
        return self._survey is not None and self._process is None

    def see(self, frame: Frame, trouble: Trouble | None) -> None:
        self._trouble, self._frame_px = trouble, frame.image.shape[1::-1]
        frame = cut_to_region(frame, self._region)
        if self.model and not trouble:
            self._stop_learning()
            if self.taught is not self._considered:  # another recipe may have other fruit
                self._try(frame, in_order(self.taught, self._saved)[:1])
            return
        if not self._forced and time.monotonic() - self._tried_s > _TRY_EVERY_S:
            self._tried_s = time.monotonic()
            if self._try(frame, in_order(self.taught, self._saved)):
                return
        self._watch(frame)

    def poll(self) -> None:
        if time.monotonic() - self._asked_s > _REQUESTS_EVERY_S:
            self._asked_s = time.monotonic()
            if request := take_relearn():
                self._relearn(request)
        if self._process and (result := self._process.result):
            self._stop_learning()
            self._learnt(result)
        if self._process:
            self._report(*self._process.progress)
        elif self._survey and self._is_learning(self._survey):
            self._report("watching", round(WATCHED_SHARE * self._survey.share, 2))
        else:
            self._report(None, None)

    def close(self) -> None:
        self._stop_learning()
        super().close()

    def _is_learning(self, survey: Survey) -> bool:
        """A view that is all changed is a covered lens, until things travel through it or someone says otherwise."""
        if self.model is None or self._trouble in (None, "belt_changed") or learning_feed_allowed():
            return True
        return survey.moves >= _UNCOVERED_MOVES

    def _try(self, frame: Frame, belts: list[Belt]) -> bool:
        self._considered = self.taught
        for belt in belts:
            if belt.id in self._given_up or (self.model and belt.id == self.model.belt.id):
                continue
            if model := open_on_cpu(belt, frame):
                check = BeltCheck(belt)
                check.see(glance(frame.image, model.detect(frame.image), belt.facts.fruit_px), frame.time_s)
                if not check.trouble or (check.trouble == "covered" and not self.model):  # which it then reports
                    self._take(model)
                    return True
        return False

    def _watch(self, frame: Frame) -> None:
        if self._unpointed and self._unpointed.fruit_at and frame.index >= self._unpointed.fruit_at[0]:
            self._pointer, self._unpointed = self._unpointed.pointer(frame, self._region), None
        if self.model and self._trouble in BAD_LIGHT and not learning_feed_allowed():
            self._stop_learning()
            return
        if self._process or time.monotonic() - self._failed_s < _RETRY_S:
            return
        if self._survey is None:
            self._survey = Survey(_MOVES)
            if self._trouble == "belt_changed" and self.model:
                self._changed_s = time.monotonic()
            if self.model is None or self._trouble == "belt_changed":
                self._say(
                    ("The camera has moved or the belt has changed. " if self.model else "")
                    + "Learning the belt: run fruit past the camera. They are not judged. "
                    "If the feed needs the run permit, allow it with: edge-line --learning-feed"
                )
        self._survey.add(frame)
        if (self._survey.full or self._survey.stalled) and not self._unpointed:
            self._process = LearningProcess(self._survey, self._pointer)

    def _learnt(self, result: Belt | LimelineError) -> None:
        self._pointer = None
        if isinstance(result, Belt):
            self._saved = in_place_of(result, self.taught) if self._forced else result
            threading.Thread(target=save_belt, args=(self._file, self._saved)).start()
            self._take(BeltModel(result))
            return
        self._say(str(result))
        if not isinstance(result, NothingToLearn):
            self._failed_s, self._forced = time.monotonic(), False  # so that an earlier belt may serve

    def _take(self, model: BeltModel) -> None:
        if self.model and self._trouble == "belt_changed":
            self._given_up.add(self.model.belt.id)
        self._stop_learning()
        self._forced, self._considered, self._said, self._failed_s = False, self.taught, "", -math.inf
        self._adopt(model)
        if self._backend != "onnxruntime":
            threading.Thread(target=_move_to_gpu, args=(model,), daemon=True).start()

    def _relearn(self, request: Relearn) -> None:
        self._stop_learning()
        super().close()
        self.model, self._forced, self._pointer, self._failed_s = None, True, None, -math.inf
        if request.picture is not None and request.point:
            self._pointer = _within(Pointer(request.picture, request.point), self._region, self._frame_px)

    def _stop_learning(self) -> None:
        if self._process:
            self._process.cancel()
        self._survey = self._process = None

    def _say(self, text: str) -> None:
        """Once, though an empty belt may be tried all night."""
        if text not in self._said:
            log.warning("%s", text)
            self._said += text


def _move_to_gpu(model: BeltModel) -> None:
    """The CPU finds the fruit while the engine is built."""
    try:
        if gpu_present():
            model.move_to("tensorrt")
    except LimelineError as error:
        log.error("%s The belt model stays on the CPU.", error)


def _within(pointer: Pointer, region: Region | None, frame_px: tuple[int, int]) -> Pointer:
    """The page shows the whole frame, and a belt is learnt in the region."""
    if region is None:
        return pointer
    corner, size = np.reshape(region, (2, 2)) / frame_px
    (left, top), (right, bottom) = np.rint([corner, corner + size] * np.array(pointer.picture.shape[1::-1])).astype(int)
    x, y = np.clip((pointer.point - corner) / size, 0, 1).tolist()
    return Pointer(pointer.picture[top:bottom, left:right], (x, y))
