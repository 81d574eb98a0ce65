"""Follows the model folder and the line settings, and makes each change ready while the old model sorts."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from limeline.config.vision import Backend, SegmenterName
from limeline.engine.gpu import gpu_present
from limeline.errors import InputError, LimelineError
from limeline.messages import Alarm
from limeline.model.folder import MANIFEST, Model, load_model
from limeline.score.inspector import Inspector
from limeline.segment.belt import Belt
from limeline.segment.rembg import load_rembg
from limeline.state.line_settings import read_line_settings, recipe_folder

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


def belt_of(model: Model) -> Belt | None:
    try:
        return Belt.from_bytes(model.belt) if model.belt else None
    except InputError as error:
        log.warning("The model's belt is not used: %s.", error)
        return None


class ModelReloader:
    def __init__(self, pinned: Path | None, backend: Backend, segmenter: SegmenterName | None) -> None:
        self.settings = read_line_settings()
        self._pinned, self._backend, self._segmenter = pinned, backend, segmenter
        self._ready: queue.SimpleQueue[Setup] = queue.SimpleQueue()
        self._retired: queue.SimpleQueue[Inspector] = queue.SimpleQueue()
        self._refused: dict[str, str] = {}
        self._seen: object = None
        self._retry_s, self._retry_after_s = _FIRST_RETRY_S, float("inf")
        self._closed, self._looking = threading.Event(), threading.Lock()
        self.setup = self._latest = Setup(*self._target(), None, segmenter or "belt")

    @property
    def alarms(self) -> set[Alarm]:
        inspector = self.setup.inspector
        failed = self._retry_after_s < float("inf") or bool(inspector and inspector.gpu_failed)
        states: dict[Alarm, bool] = {"change_refused": bool(self._refused), "gpu_failed": failed}
        return {alarm for alarm, raised in states.items() if raised}

    def start(self, may_be_untaught: bool, cpu_first: bool) -> None:
        """Load the first model, which raises if it is bad. With `cpu_first`, a GPU's engine is built afterwards."""
        self._seen = self._fingerprint()
        if not may_be_untaught or (self.setup.folder / MANIFEST).exists():
            backend = "onnxruntime" if cpu_first else self._backend
            self.setup = self._latest = self._prepare(load_model(self.setup.folder), backend)
        threading.Thread(target=self._follow, args=(cpu_first,), daemon=True).start()

    def take(self) -> Setup | None:
        """A change that is ready, which the caller now puts in force."""
        if self._ready.empty():
            return None
        if self.setup.inspector:
            self._retired.put(self.setup.inspector)
        self.setup = self._ready.get()
        return self.setup

    def look(self) -> None:
        """See what has changed, and make it ready. Its own thread does this five times a second."""
        with self._looking:
            self._try("settings", self._read_line_settings)
            if (seen := self._fingerprint()) != self._seen:
                self._seen = seen
                self._try("model", self._change_model)

    def close(self) -> None:
        self._closed.set()
        if self.setup.inspector:
            self.setup.inspector.close()

    def _follow(self, build: bool) -> None:
        while not self._closed.is_set():
            inspector = self._latest.inspector
            if inspector and inspector.gpu_failed and self._retry_after_s == float("inf"):
                self._retry_after_s = time.monotonic() + self._retry_s
            if inspector and (build or time.monotonic() > self._retry_after_s):
                build = False
                self._move_to_gpu(inspector.model)
            if not self._closed.wait(_PERIOD_S):
                self.look()
            while not self._retired.empty():
                self._retired.get().close()

    def _move_to_gpu(self, model: Model) -> None:
        with self._looking:
            try:
                self._offer(self._prepare(model, "tensorrt"))
                self._retry_after_s = float("inf")
            except LimelineError as error:
                log.error("%s The CPU goes on sorting.", error)
                self._retry_after_s = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)

    def _read_line_settings(self) -> None:
        settings, before = read_line_settings(), self.settings
        if self._pinned and settings.recipe != before.recipe:
            log.error("Recipe %r is not taken up: this line was started with its own model.", settings.recipe)
            self._refused["recipe"] = settings.recipe
        self.settings = settings

    def _change_model(self) -> None:
        model, old = load_model(self._target()[0]), self._latest.inspector
        if not old or old.model.id != model.id or self._target()[0] != self._latest.folder:
            self._offer(self._prepare(model, self._backend))
            log.info("Model %s is in force.", model.id)
        self._refused.pop("recipe", None)

    def _prepare(self, model: Model, backend: Backend) -> Setup:
        origin = model.calibration.origin
        taught = origin.segmenter if origin.kind == "belt" else None
        if origin.kind == "photos":
            log.info("This model's thresholds come from photos. For exact rates, run edge-calibrate on this belt.")
        elif self._segmenter and self._segmenter != taught:
            log.warning("This model's thresholds were set with --segmenter %s, and may not hold.", taught)
        if (segmenter := self._segmenter or taught or "belt") == "rembg":
            load_rembg(on_gpu=backend != "onnxruntime" and gpu_present())
        return Setup(*self._target(), Inspector.open(model, backend), segmenter, belt_of(model))

    def _offer(self, setup: Setup) -> None:
        self._latest = setup
        self._ready.put(setup)

    def _try(self, what: str, change: Callable[[], None]) -> None:
        try:
            change()
            self._refused.pop(what, None)
        except LimelineError as error:
            if self._refused.get(what) != str(error):
                log.error("A change was refused, and the line goes on as before. %s", error)
            self._refused[what] = str(error)

    def _target(self) -> tuple[Path, str | None]:
        if self._pinned:
            return self._pinned.resolve(), None
        return recipe_folder(self.settings.recipe).resolve(), self.settings.recipe

    def _fingerprint(self) -> object:
        """Of every file, so that a model that was refused while it was being copied in is tried again."""
        folder, _ = self._target()
        try:
            return folder, [(entry.name, entry.stat().st_mtime_ns) for entry in sorted(folder.glob("[!.]*"))]
        except OSError:
            return folder, None
