"""Runs every check in turn. One that fails does not keep the others from running."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limeline.config.load import Config
from limeline.errors import LimelineError
from limeline.model.folder import MANIFEST, load_model
from limeline.state.framing import Framing
from limeline.state.line_settings import active_model_folder
from limeline_app.checks.box import check_disk, check_gpio, check_weights
from limeline_app.checks.camera import check_camera, check_gstreamer, no_camera
from limeline_app.checks.engine import check_engines, check_gpu
from limeline_app.checks.finding import Finding
from limeline_app.checks.line import check_lanes, check_recipes
from limeline_app.checks.observation import observe
from limeline_app.checks.ports import check_ports
from limeline_app.workflows.sim_model import for_sim


@dataclass
class Examination:
    config: Config
    camera: str | None
    model_folder: Path | None
    seconds: float
    picture: np.ndarray | None = None  # the last that the camera gave
    framing: Framing | None = None

    def findings(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], Iterable[Finding]]] = {
            "camera": self._camera,
            "lanes": self._lanes,
            "gstreamer": lambda: [check_gstreamer(self.camera)],
            "gpio": lambda: [check_gpio(self.config.actuator)],
            "gpu": lambda: [check_gpu()],
            "model": self._model,
            "recipes": lambda: check_recipes(self.config),
            "weights": check_weights,
            "ports": lambda: check_ports(self.config),
            "disk": lambda: [check_disk(self.config.records)],
        }
        for name, check in checks.items():
            try:
                yield from check()
            except LimelineError as error:
                yield Finding(name, "FAIL", str(error))

    def _camera(self) -> Iterable[Finding]:
        if self.camera is None:
            return [no_camera()]
        seen = observe(self.camera, self.config, self.seconds)
        self.picture, self.framing = seen.picture, seen.framing
        return check_camera(seen, self.config.camera)

    def _lanes(self) -> Iterable[Finding]:
        return check_lanes(for_sim(self.config, 0) if self.camera == "sim" else self.config, self.framing)

    def _model(self) -> Iterator[Finding]:
        if self.model_folder is None and not (active_model_folder() / MANIFEST).exists():
            yield Finding("model", "warn", "None is taught, so every fruit is uninspected. Run: edge-train GOOD")
            return
        self.model_folder = self.model_folder or active_model_folder()
        model = load_model(self.model_folder)
        yield Finding("model", "ok", f"{model.id} in {self.model_folder} matches its checksums.")
        yield from check_engines(model)
