"""The vision loop: frames from a source, through the pipeline, onto the bus."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from limeline.bus.status_publisher import StatusPublisher
from limeline.capture.frame import Frame, Source
from limeline.capture.light import FLICKER_S, PROBLEMS
from limeline.config.load import Config
from limeline.crop.watcher import Watcher
from limeline.errors import LimelineError
from limeline.messages import State
from limeline.pipeline import Outcome, Pipeline
from limeline.process import threads
from limeline.process.stage_timer import StageTimer
from limeline.process.watchdog import Watchdog
from limeline.records.recorder import Recorder
from limeline.runtime.belt_fields import belt_fields
from limeline.runtime.belt_keeper import BeltKeeper
from limeline.runtime.display import Display
from limeline.runtime.drift import Drift
from limeline.runtime.line_in_force import LineInForce
from limeline.runtime.model_reloader import ModelReloader, Setup
from limeline.segment.belt_model import BeltModel
from limeline.state.live_requests import COLLECTING, learning_feed_allowed, stop_learning_feed

log = logging.getLogger(__name__)
_POLL_S = 0.02
_STEP_LIMIT_S = {"belt": 0.25, "rembg": 4.5}  # a step that takes longer silences the status


class Service:
    def __init__(
        self,
        source: Source,
        reloader: ModelReloader,
        keeper: BeltKeeper,
        status_publisher: StatusPublisher,
        config: Config,
    ) -> None:
        self.listeners: list[Callable[[Outcome], None]] = []
        self.teaching: str | None = None  # how far a teach on this line has come
        self.display = Display()
        self.pipeline: Pipeline | None = None  # until there is a belt model
        self._source, self._reloader, self._keeper = source, reloader, keeper
        self._status_publisher, self._config = status_publisher, config
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._stages = StageTimer(time.perf_counter, self._spend)
        self._recorder = Recorder(config.records)
        self._drift: Drift | None = None
        self._in_force = LineInForce(config.line)
        self._take_up(reloader.setup)
        stop_learning_feed()

    def run(self, stop: threading.Event, duration_s: float | None = None) -> None:
        """Sort until the source ends, the time is up or `stop` is set. Every fruit seen gets its decision."""
        source, watchdog = self._source, Watchdog()
        end_s = time.monotonic() + (duration_s or float("inf"))
        try:
            while not (stop.is_set() or source.ended or time.monotonic() > end_s):
                watchdog.feed()
                if setup := self._reloader.take():
                    self._take_up(setup)
                self._keeper.poll()
                self._status_publisher.alive(_STEP_LIMIT_S[self._reloader.setup.segmenter])
                self._report_state()
                if frame := source.read(_POLL_S):
                    self._step(frame)
                else:
                    self._wait()
                self.display.offer_preview(self._reloader.setup, self._watcher, self._in_force.line, not source.fault)
        except LimelineError:
            self._finish()
            self._status_publisher.set_state("fault", "source_failed")
            raise
        self._finish()

    def close(self) -> None:
        self.display.close()
        self._recorder.close()

    @property
    def _watcher(self) -> Watcher | None:
        return self.pipeline.watcher if self.pipeline and self._keeper.model else None

    def _wait(self) -> None:
        if withheld := self._source.withheld:
            self.display.show(withheld, None, self._in_force.line)
        if self._source.fault and self.pipeline:
            self._publish(self.pipeline.wait(self._source.blind_s), self.pipeline)

    def _step(self, frame: Frame) -> None:
        settings = self._reloader.settings
        self._keeper.see(frame, self.pipeline.watcher.trouble if self.pipeline else None)
        belt = self._keeper.model
        self._in_force.fit(settings, frame.image.shape, belt.facts.course.axis if belt else None)
        self._status_publisher.update(
            frames=self._status_publisher.status.frames + 1,
            dropped=self._source.dropped,
            pictures_dropped=self._recorder.pictures_dropped,
            lot=settings.lot,
            mm_per_px=self._in_force.line.mm_per_px,
            lanes=self._in_force.lanes,
        )
        if belt:
            self._sort(frame, self._pipeline_on(belt))
        else:
            self._finish()
        self.display.show(frame, self._watcher, self._in_force.line)

    def _pipeline_on(self, belt: BeltModel) -> Pipeline:
        setup, session = self._reloader.setup, self._status_publisher.session
        self.pipeline = self.pipeline or Pipeline(
            belt, None, self._in_force.line, self._config.grade, session, self._stages
        )
        if self.pipeline.watcher.belt is not belt:
            self.pipeline.watcher.use(belt)
        self.pipeline.inspector, self.pipeline.watcher.cropper.segmenter = setup.inspector, setup.segmenter
        self.pipeline.line, self.pipeline.lot = self._in_force.line, self._reloader.settings.lot
        return self.pipeline

    def _sort(self, frame: Frame, pipeline: Pipeline) -> None:
        outcomes = pipeline.step(frame)
        told = self._status_publisher.status
        self._status_publisher.update(
            stage_seconds={stage: round(seconds, 4) for stage, seconds in self._seconds.items()},
            drift=self._drift.figures if self._drift else {},
            **belt_fields(pipeline.watcher, pipeline.line, frame.image.shape),
        )
        # The first decisions after a fault or a gap can be acted on only once subscribers know where the belt is.
        if told.state != "running":
            self._report_state()
        elif (
            told.speed_px_s is None
            or (self._status_publisher.status.captured_at or 0) - (told.captured_at or 0) > FLICKER_S
        ):
            self._status_publisher.beat()
        self._publish(outcomes, pipeline)
        pipeline.work_ahead()

    def _finish(self) -> None:
        if self.pipeline:
            self._publish(self.pipeline.finish(), self.pipeline)

    def _publish(self, outcomes: list[Outcome], pipeline: Pipeline) -> None:
        with self._stages("publish"):
            outcomes = [
                replace(outcome, decision=self._status_publisher.announce(outcome.decision)) for outcome in outcomes
            ]
            for outcome in outcomes:
                self._recorder.add(outcome, self._reloader.setup.folder)
                if self._drift:
                    self._drift.add(outcome, pipeline.watcher.scene.scene)
                if self.display.video:
                    self.display.video.add_outcome(outcome, pipeline.inspector)
        for outcome in outcomes:
            for listener in self.listeners:
                listener(outcome)

    def _take_up(self, setup: Setup) -> None:
        inspector, self._keeper.taught = setup.inspector, setup.belt
        if self.pipeline:
            self.pipeline.inspector = inspector
        if inspector and not (self._drift and self._drift.inspector.model.id == inspector.model.id):
            self._drift = Drift(inspector)
        self._status_publisher.update(model=inspector.model.id if inspector else None, recipe=setup.recipe)

    def _report_state(self) -> None:
        publisher, inspector, keeper = self._status_publisher, self._reloader.setup.inspector, self._keeper
        alarms = self._reloader.alarms | self._recorder.alarms | keeper.alarms
        alarms |= self._drift.alarms if self._drift else set()
        publisher.set_alarms(alarms | {"thread_failed"} if threads.died else alarms)
        state, reason = self._state()
        needs_fruit = keeper.needs_fruit or reason == "collecting" or (state == "untaught" and COLLECTING.asked())
        publisher.update(
            backend=inspector.engine.name if inspector else None,
            belt=keeper.model.belt.id if keeper.model else None,
            learning_feed=needs_fruit and state != "fault" and learning_feed_allowed(),
        )
        if state == "running" != publisher.status.state:
            stop_learning_feed()
        if reason in PROBLEMS and reason != publisher.status.reason:
            log.warning("%s", PROBLEMS[reason])
        publisher.set_state(state, reason)

    def _state(self) -> tuple[State, str | None]:
        if self._source.fault:
            return "fault", self._source.fault
        if learning := self._keeper.state:
            return learning
        if self.pipeline and self.pipeline.fault:
            return "fault", self.pipeline.fault
        if self._in_force.fault:
            return "fault", self._in_force.fault
        if self.teaching:
            return "teaching", self.teaching
        if not self._reloader.setup.inspector:
            return "untaught", None
        return "running" if self.pipeline and self.pipeline.watcher.last else "starting", None

    def _spend(self, stage: str, seconds: float) -> None:
        self._seconds[stage] += seconds
