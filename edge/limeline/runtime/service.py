"""The vision loop: frames from a source, through the pipeline, onto the bus."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limeline.bus.status_publisher import StatusPublisher
from limeline.capture.frame import Frame, Source
from limeline.config.load import Config
from limeline.errors import LimelineError
from limeline.pipeline import Outcome, Pipeline
from limeline.process.stage_timer import StageTimer
from limeline.process.watchdog import Watchdog
from limeline.records.recorder import Recorder
from limeline.runtime.annotate import Annotation
from limeline.runtime.drift import Drift
from limeline.runtime.model_reloader import ModelReloader, Setup
from limeline.runtime.preview import Preview, Snapshot
from limeline.state.line_settings import LineSettings
from limeline.state.live_requests import LiveView
from limeline.track.belt_position import lane_edges

_POLL_S = 0.02
_STEP_LIMIT_S = {"belt": 0.25, "rembg": 4.5}  # a step that takes longer silences the status


class Service:
    def __init__(
        self, source: Source, reloader: ModelReloader, status_publisher: StatusPublisher, config: Config
    ) -> None:
        self.listeners: list[Callable[[Outcome], None]] = []
        self.teaching: str | None = None  # how far a teach on this line has come
        self._source, self._reloader, self._status_publisher, self._config = source, reloader, status_publisher, config
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self.stages = StageTimer(time.perf_counter, self._spend)
        self.pipeline = Pipeline(None, config.line, config.grade, status_publisher.session, self.stages)
        self._recorder, self._preview = Recorder(config.records), Preview()
        self._drift: Drift | None = None
        self._applied: tuple[LineSettings, tuple[int, ...]] | None = None
        self._image: np.ndarray | None = None
        self._take_up(reloader.setup)

    def run(self, stop: threading.Event, duration_s: float | None = None) -> None:
        """Sort until the source ends, the time is up or `stop` is set. Every fruit seen gets its decision."""
        source, watchdog = self._source, Watchdog()
        end_s = time.monotonic() + (duration_s or float("inf"))
        try:
            while not (stop.is_set() or source.ended or time.monotonic() > end_s):
                watchdog.feed()
                if setup := self._reloader.take():
                    self._take_up(setup)
                self._status_publisher.alive(_STEP_LIMIT_S[self.pipeline.watcher.segmenter])
                self._report_state()
                if frame := source.read(_POLL_S):
                    self._step(frame)
                elif source.fault:
                    self._image = source.withheld.image if source.withheld else self._image
                    self._publish(self.pipeline.finish())
                self._preview.offer(self._snapshot)
        except LimelineError:
            self._publish(self.pipeline.finish())
            self._status_publisher.set_state("fault", "source_failed")
            raise
        self._publish(self.pipeline.finish())

    def close(self) -> None:
        self._preview.close()
        self._recorder.close()

    def _step(self, frame: Frame) -> None:
        self._image, pipeline = frame.image, self.pipeline
        if self._applied != (wanted := (self._reloader.settings, frame.image.shape)):
            self._applied = wanted
            pipeline.line, pipeline.lot = wanted[0].on(self._config.line, frame.image.shape), wanted[0].lot
        outcomes = pipeline.step(frame)
        odometer, followed = pipeline.watcher.odometer, pipeline.watcher.last
        self._status_publisher.update(
            frames=self._status_publisher.status.frames + 1,
            dropped=self._source.dropped,
            pictures_dropped=self._recorder.pictures_dropped,
            lot=pipeline.lot,
            mm_per_px=pipeline.line.mm_per_px,
            captured_at=(followed or frame).captured_at,
            travel_px=round(odometer.travel_px, 1),
            speed_px_s=round(odometer.speed_px_s, 1),
            speed_measured=odometer.measured,
            stage_seconds={stage: round(seconds, 4) for stage, seconds in self._seconds.items()},
            drift=self._drift.figures if self._drift else {},
        )
        self._publish(outcomes)
        pipeline.work_ahead()

    def _publish(self, outcomes: list[Outcome]) -> None:
        with self.stages("publish"):
            outcomes = [
                replace(outcome, decision=self._status_publisher.announce(outcome.decision)) for outcome in outcomes
            ]
            for outcome in outcomes:
                self._recorder.add(outcome, self._reloader.setup.folder)
                if self._drift:
                    self._drift.add(outcome, self.pipeline.watcher.scene)
        for outcome in outcomes:
            for listener in self.listeners:
                listener(outcome)

    def _take_up(self, setup: Setup) -> None:
        inspector = self.pipeline.inspector = setup.inspector
        self.pipeline.watcher.segmenter = setup.segmenter
        if inspector and not (self._drift and self._drift.inspector.model.id == inspector.model.id):
            self._drift = Drift(inspector)
        self._status_publisher.update(model=inspector.model.id if inspector else None, recipe=setup.recipe)

    def _report_state(self) -> None:
        status_publisher, inspector = self._status_publisher, self.pipeline.inspector
        if inspector and status_publisher.status.backend != inspector.engine.name:
            status_publisher.update(backend=inspector.engine.name)
        status_publisher.set_alarms(
            self._reloader.alarms | self._recorder.alarms | (self._drift.alarms if self._drift else set())
        )
        if fault := self._source.fault or self.pipeline.fault:
            status_publisher.set_state("fault", fault)
        elif self.teaching:
            status_publisher.set_state("teaching", self.teaching)
        else:
            status_publisher.set_state("running" if inspector else "untaught")

    def _snapshot(self) -> Snapshot:
        pipeline, setup = self.pipeline, self._reloader.setup
        watcher, corner = pipeline.watcher, (pipeline.line.region or (0, 0))[:2]
        live_view = LiveView(
            folder=setup.folder,
            pinned=setup.recipe is None,
            segmenter=setup.segmenter,
            scene=watcher.scene(),
            width_px=pipeline.shape[1],
            height_px=pipeline.shape[0],
            direction=watcher.odometer.direction,
            lane_edges_px=lane_edges(pipeline.line, watcher.odometer.axis, pipeline.shape),
            fruit_px=watcher.usual.diameter_px,
        )
        labels = [
            Annotation(seen.outline + corner, len(fruit.crops), fruit.decision) for fruit, seen in watcher.in_view()
        ]
        return live_view, self._image, labels

    def _spend(self, stage: str, seconds: float) -> None:
        self._seconds[stage] += seconds
