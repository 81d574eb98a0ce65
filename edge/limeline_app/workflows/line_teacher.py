"""edge-run --teach: collects good fruit as they pass, then teaches and activates a model."""

import logging
import threading

import numpy as np

from limeline.bus.status_publisher import StatusPublisher
from limeline.errors import InputError, LimelineError
from limeline.pipeline import Outcome
from limeline.runtime.model_reloader import ModelReloader
from limeline.runtime.service import Service
from limeline.state.line_settings import make_recipe_folder
from limeline_calibration.sample import Sample, on_belt
from limeline_trainer.teach import TeachOptions, prepare, teach

log = logging.getLogger(__name__)


class LineTeacher:
    def __init__(
        self, service: Service, reloader: ModelReloader, status_publisher: StatusPublisher, wanted: int, live: bool
    ) -> None:
        self._service, self._reloader, self._status_publisher, self._wanted, self._live = (
            service,
            reloader,
            status_publisher,
            wanted,
            live,
        )
        self._folder = make_recipe_folder(reloader.setup.recipe) if reloader.setup.recipe else reloader.setup.folder
        prepare(TeachOptions(), self._folder)
        self._fruit: list[tuple[str, list[np.ndarray]]] = []
        self._thread: threading.Thread | None = None
        self._error: LimelineError | None = None
        service.teaching = "collecting"
        service.listeners.append(self._collect)
        log.info("Run %d good fruit past the camera, and no bad ones.", wanted)

    def finish(self, recording_ended: bool) -> None:
        """A recording that ends early teaches from what it showed. Raises if no model came of it."""
        if self._thread is None:
            if not recording_ended:
                raise InputError(f"Stopped with {len(self._fruit)} of {self._wanted} fruit, so nothing was taught.")
            self._start()
        assert self._thread is not None
        self._status_publisher.alive(float("inf"))
        self._thread.join()
        if self._error:
            raise self._error

    def _collect(self, outcome: Outcome) -> None:
        if self._thread or not outcome.fruit.teachable:
            return
        self._fruit.append((f"fruit {outcome.decision.seq}", outcome.fruit.crops))
        needed = self._wanted - len(self._fruit)
        self._status_publisher.update(fruit_needed=needed or None)
        if needed and needed % 10 == 0:
            log.info("Teaching: %d more good fruit are needed.", needed)
        if not needed:
            self._start()
            if not self._live:  # a recording can wait
                self.finish(recording_ended=False)

    def _start(self) -> None:
        pipeline = self._service.pipeline
        sample = on_belt(self._fruit, pipeline.watcher) if pipeline else Sample.of([], "belt", "belt")
        self._fruit, self._service.teaching = [], "fitting"
        self._thread = threading.Thread(target=self._teach, args=(sample,), daemon=True)
        self._thread.start()

    def _teach(self, sample: Sample) -> None:
        try:
            model = teach(sample, self._folder)
            log.info("Taught from %d fruit. Expected false rejects: %s.", len(sample), model.calibration.false_rejects)
            self._reloader.look()
        except LimelineError as error:
            self._error = error
            if self._live:
                log.error("Nothing was taught. %s", error)
        finally:
            self._service.teaching = None
