"""edge-run --teach: collects good fruit as they pass, then teaches and activates a model."""

import logging
import queue
import threading
import time

import numpy as np

from limeline.bus.status_publisher import StatusPublisher
from limeline.errors import Fault, InputError, LimelineError, first_line
from limeline.pipeline import Outcome
from limeline.runtime.model_reloader import ModelReloader
from limeline.runtime.service import Service
from limeline.state.line_settings import make_recipe_folder
from limeline_app.terminal.confirm import unattended_confirmer
from limeline_app.workflows.teaching import Teacher
from limeline_calibration.line import LineRecipe
from limeline_calibration.sample import Sample, on_belt

log = logging.getLogger(__name__)
_POLL_S = 0.1


class LineTeacher:
    """The loop collects. A thread of its own watches the recipe, since a switch may come with no fruit, then fits."""

    def __init__(
        self,
        service: Service,
        reloader: ModelReloader,
        status_publisher: StatusPublisher,
        fruit: int,
        live: bool,
        yes: bool = False,  # to letting known defects pass
    ) -> None:
        self._service, self._reloader, self._status_publisher = service, reloader, status_publisher
        self._wanted, self._live = fruit, live
        setup = reloader.setup
        self._on = LineRecipe(reloader.settings.recipe, setup.folder)
        folder = make_recipe_folder(setup.recipe) if setup.recipe else setup.folder
        self._teacher = Teacher(folder, fruit=fruit, confirm=unattended_confirmer(folder, yes))
        self._fruit: list[tuple[str, list[np.ndarray]]] = []
        self._collecting = True
        self._lock = threading.Lock()  # so that the loop cannot put back a state that the thread has ended
        self._collected: queue.SimpleQueue[Sample | None] = queue.SimpleQueue()  # None calls the teach off
        self._error: LimelineError | None = None
        service.teaching = "collecting"
        service.listeners.append(self._collect)
        self._thread = threading.Thread(target=self._work, name="teach", daemon=True)
        self._thread.start()
        log.info("Run %d good fruit past the camera, and no bad ones.", fruit)

    def finish(self, recording_ended: bool) -> None:
        """A recording that ends early teaches from what it showed. Raises if no model came of it."""
        with self._lock:
            if self._collecting and not recording_ended:
                self._collected.put(None)
                raise InputError(f"Stopped with {len(self._fruit)} of {self._wanted} fruit, so nothing was taught.")
            if self._collecting:
                self._hand_over()
        self._await_result()

    def _collect(self, outcome: Outcome) -> None:
        with self._lock:
            if not (self._collecting and outcome.fruit.teachable):
                return
            self._fruit.append((f"fruit {outcome.decision.seq}", outcome.fruit.crops))
            needed = self._wanted - len(self._fruit)
            self._status_publisher.update(fruit_needed=needed or None)
            if not needed:
                self._hand_over()
        if needed and needed % 10 == 0:
            log.info("Teaching: %d more good fruit are needed.", needed)
        if not (needed or self._live):  # a recording can wait
            self._await_result()

    def _hand_over(self) -> None:
        pipeline = self._service.pipeline
        self._collected.put(on_belt(self._fruit, pipeline.watcher) if pipeline else Sample.of([], "belt", "belt"))
        self._collecting, self._fruit, self._service.teaching = False, [], "fitting"

    def _await_result(self) -> None:
        self._status_publisher.alive(float("inf"))
        self._thread.join()
        if self._error:
            raise self._error

    def _work(self) -> None:
        try:
            if (sample := self._await_fruit()) is not None:
                log.info("%s", self._teacher.teach(sample))
                self._reloader.look()
        except LimelineError as error:
            self._error = error
        except Exception as error:
            self._error = Fault(f"Teaching broke: {first_line(error)}. Check the box's memory, and teach again.")
            raise  # a thread that dies raises the alarm
        finally:
            with self._lock:
                if self._error and (self._live or self._collecting):  # or else the loop raises it at once
                    log.error("Nothing was taught. %s", self._error)
                self._collecting, self._fruit, self._service.teaching = False, [], None
                self._status_publisher.update(fruit_needed=None)

    def _await_fruit(self) -> Sample | None:
        while True:
            complete = not self._collected.empty()  # first, so that the last look at the recipe follows the last fruit
            self._on.require_unchanged(self._reloader.setup.folder)
            if complete:
                return self._collected.get()
            time.sleep(_POLL_S)
