"""The encoder as a feature extractor."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.model.folder import Model, load_model
from limeline.stills.reading import Still, read_stills


class Latents:
    """One row for each image: the latent of its largest fruit, or NaN if it is unreadable or holds none."""

    def __init__(self, model: Model) -> None:
        self._engine, self._width = OnnxRuntimeEngine(model.taught.graph), model.taught.reference.latent.shape[1]
        self._sources: list[str] = []
        self._rows: list[np.ndarray] = []

    def add(self, still: Still) -> None:
        self._sources.append(str(still.path))
        row = self._engine.infer(still.crops[0][None]).latent[0] if still.crops else np.full(self._width, np.nan)
        self._rows.append(row)

    def array(self) -> np.ndarray:
        return np.array(self._rows, np.float32).reshape(-1, self._width)

    def npz(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, sources=np.array(self._sources), latents=self.array())
        return content.getvalue()


def latents(model: Path | str, images: Iterable[Path | str]) -> np.ndarray:
    found = Latents(load_model(Path(model)))
    for still in read_stills(map(Path, images)):
        found.add(still)
    return found.array()
