"""Follows the model folder and the line settings, and makes each change ready while the old model sorts."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from limeline.config.vision import Backend, SegmenterName
from limeline.engine.gpu import gpu_present
from limeline.errors import InputError
from limeline.messages import Alarm
from limeline.model.folder import MANIFEST, Model, load_model
from limeline.runtime.failures import Failures
from limeline.score.inspector import Inspector
from limeline.segment.belt import Belt
from limeline.segment.rembg import load_rembg
from limeline.state.line_settings import LineSettings, read_line_settings, recipe_folder

log = logging.getLogger(__name__)
_PERIOD_S, _FIRST_RETRY_S, _LAST_RETRY_S = 0.2, 3.0, 600.0


@dataclass(frozen=True)
class Setup:
    """All that can change while the line runs."""

    folder: Path
    recipe: str | None  # None if the folder was given
    inspector: Inspector | None
    segmenter: SegmenterName
    belt: Belt | None = None  # that the model was taught on


@dataclass(frozen=True)
class _Target:
    folder: Path
    recipe: str | None


def belt_of(model: Model) -> Belt | None:
    try:
        return Belt.from_bytes(model.belt) if model.belt else None
    except InputError as error:
        log.warning("The model's belt is not used: %s.", error)
        return None


class ModelReloader:
    """One thread follows the settings and another the model, so that a lot never waits for an engine's build."""

    def __init__(self, pinned: Path | None, backend: Backend, segmenter: SegmenterName | None) -> None:
        self.settings = read_line_settings()
        self._pinned, self._backend, self._segmenter = pinned, backend, segmenter
        self._first_recipe = self.settings.recipe
        self._wanted = self._target(self.settings)
        self._switches = 0  # so that a recipe that was refused is tried again when it is chosen again
        self._ready: queue.SimpleQueue[Setup] = queue.SimpleQueue()
        self._retired: queue.SimpleQueue[Inspector] = queue.SimpleQueue()
        self._failures = Failures()
        self._seen: object = None
        self._retry_s, self._retry_after_s = _FIRST_RETRY_S, math.inf
        self._closed = threading.Event()
        self._reading, self._building = threading.Lock(), threading.Lock()
        self.setup = self._latest = Setup(self._wanted.folder, self._wanted.recipe, None, segmenter or "belt")

    @property
    def alarms(self) -> set[Alarm]:
        inspector, alarms = self.setup.inspector, self._failures.alarms
        if inspector and inspector.gpu_failed:
            alarms.add("gpu_failed")
        return alarms

    def start(self, may_be_untaught: bool, cpu_first: bool) -> None:
        """Load the first model, which raises if it is bad. With `cpu_first`, a GPU's engine is built afterwards."""
        self._seen = self._fingerprint()
        if not may_be_untaught or (self.setup.folder / MANIFEST).exists():
            backend = "onnxruntime" if cpu_first else self._backend
            self.setup = self._latest = self._prepare(load_model(self.setup.folder), backend, self._wanted)
        if cpu_first:
            self._retry_after_s = -math.inf
        for job, turn in (("settings thread", self._look_at_settings), ("model thread", self._tend_model)):
            threading.Thread(target=self._repeat, args=(job, turn), name=job, daemon=True).start()

    def take(self) -> Setup | None:
        """A change that is ready, which the caller now puts in force."""
        if self._ready.empty():
            return None
        if self.setup.inspector:
            self._retired.put(self.setup.inspector)
        self.setup = self._ready.get()
        return self.setup

    def look(self) -> None:
        """See what has changed, and make it ready. Its own threads do this five times a second."""
        self._look_at_settings()
        self._look_at_model()

    def close(self) -> None:
        self._closed.set()
        if self.setup.inspector:
            self.setup.inspector.close()

    def _repeat(self, job: str, turn: Callable[[], None]) -> None:
        while not self._closed.wait(_PERIOD_S):
            with self._failures.watching(job, "thread_failed"):
                turn()

    def _look_at_settings(self) -> None:
        with self._reading, self._failures.watching("settings", "change_refused"):
            settings = read_line_settings()
            wanted = self._target(settings)
            if wanted != self._wanted:
                self._wanted = wanted
                self._failures.clear("model")  # or it would be read as the answer to this choice
                self._switches += 1
            if self._pinned and settings.recipe != self.settings.recipe:
                self._refuse_recipe(settings.recipe)
            self.settings = settings

    def _refuse_recipe(self, recipe: str) -> None:
        with self._failures.watching("recipe", "change_refused"):
            if recipe != self._first_recipe:
                raise InputError(f"This line was started with its own model. Start it without one to use {recipe!r}.")

    def _tend_model(self) -> None:
        self._look_at_model()
        self._keep_on_gpu()
        while not self._retired.empty():
            with self._failures.watching("closing an engine", "thread_failed"):
                self._retired.get().close()

    def _look_at_model(self) -> None:
        with self._building:
            seen = self._fingerprint()
            if seen == self._seen:
                return
            self._seen, wanted = seen, self._wanted
            with self._failures.watching("model", "change_refused"):
                self._change_model(wanted)
            if wanted != self._wanted:
                self._failures.clear("model")

    def _change_model(self, wanted: _Target) -> None:
        old, same_folder = self._latest.inspector, wanted.folder == self._latest.folder
        if same_folder and not old and not (wanted.folder / MANIFEST).exists():
            return  # a first teach is under way, and writes its manifest last
        model = load_model(wanted.folder)
        if not (old and same_folder and old.model.id == model.id):
            self._offer(self._prepare(model, self._backend, wanted))
        self._failures.clear("recipe")

    def _keep_on_gpu(self) -> None:
        with self._building:
            latest = self._latest
            if not latest.inspector:
                return
            if latest.inspector.gpu_failed and self._retry_after_s == math.inf:
                self._retry_after_s = time.monotonic() + self._retry_s
            if time.monotonic() <= self._retry_after_s:
                return
            with self._failures.watching("gpu", "gpu_failed"):
                self._move_to_gpu(latest.inspector.model, _Target(latest.folder, latest.recipe))

    def _move_to_gpu(self, model: Model, target: _Target) -> None:
        try:
            self._queue(self._prepare(model, "tensorrt", target))
            self._retry_after_s = math.inf
        except Exception:
            self._retry_after_s = time.monotonic() + self._retry_s
            raise
        finally:
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)

    def _prepare(self, model: Model, backend: Backend, target: _Target) -> Setup:
        origin = model.calibration.origin
        taught = origin.segmenter if origin.kind == "belt" else None
        if origin.kind == "photos":
            log.info("This model's thresholds come from photos. For exact rates, run edge-calibrate on this belt.")
        elif self._segmenter and self._segmenter != taught:
            log.warning("This model's thresholds were set with --segmenter %s, and may not hold.", taught)
        if (segmenter := self._segmenter or taught or "belt") == "rembg":
            load_rembg(on_gpu=backend != "onnxruntime" and gpu_present())
        return Setup(target.folder, target.recipe, Inspector.open(model, backend), segmenter, belt_of(model))

    def _offer(self, setup: Setup) -> None:
        """Unless another recipe was chosen while this one was being built."""
        assert setup.inspector is not None
        self._look_at_settings()
        if setup.folder != self._wanted.folder:
            self._retired.put(setup.inspector)
            return
        self._queue(setup)
        log.info("Model %s is in force.", setup.inspector.model.id)

    def _queue(self, setup: Setup) -> None:
        self._latest = setup
        self._ready.put(setup)

    def _target(self, settings: LineSettings) -> _Target:
        if self._pinned:
            return _Target(self._pinned.resolve(), None)
        return _Target(recipe_folder(settings.recipe).resolve(), settings.recipe)

    def _fingerprint(self) -> object:
        """Of every file, so that a model that was refused while it was being copied in is tried again."""
        switches, folder = self._switches, self._wanted.folder
        try:
            return switches, [(entry.name, entry.stat().st_mtime_ns) for entry in sorted(folder.glob("[!.]*"))]
        except OSError:
            return switches, None
