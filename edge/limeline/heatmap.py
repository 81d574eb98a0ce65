"""Pictures that show where on a fruit the model sees a defect."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from limeline.crop import CROP_PX
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import HEATMAP
from limeline.model.folder import Model
from limeline.stills import Still

SIDE_PX = 2 * CROP_PX
_FULL_HEAT = 3.0  # times the heat that good fruit rarely reach


class Heatmaps:
    def __init__(self, model: Model) -> None:
        self._engine = OnnxRuntimeEngine(model.taught.graph)
        self._rare = float(np.quantile(self._raw(model.taught.reference.crops), 0.999))

    def heat(self, crop: np.ndarray) -> np.ndarray:
        """For each pixel of the picture, from 0 (as on good fruit) to 1."""
        heat = cv2.resize(self._raw(crop[None])[0, 0], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        return np.clip((heat / self._rare - 0.6) / (_FULL_HEAT - 0.6), 0, 1)

    def draw(self, crop: np.ndarray) -> np.ndarray:
        """The fruit, and beside it the same in grey with its heat in red to yellow."""
        fruit = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGRA2BGR), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        grey = cv2.cvtColor(cv2.cvtColor(fruit, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        heat = self.heat(crop)
        colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=220), cv2.COLORMAP_AUTUMN)
        cover = np.minimum(3 * heat, 0.85).astype(np.float32)
        return np.hstack([fruit, cv2.blendLinear(colours, cv2.convertScaleAbs(grey, alpha=0.7), cover, 1 - cover)])

    def _raw(self, crops: np.ndarray) -> np.ndarray:
        return self._engine.run(crops, [HEATMAP])[0]


class HeatmapFolder:
    def __init__(self, model: Model, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._heatmaps, self._folder = Heatmaps(model), folder
        self._names: Counter[str] = Counter()

    def write(self, still: Still) -> Path:
        """Images of one name from several folders are numbered, so that none replaces another."""
        self._names[name := still.path.stem.casefold()] += 1
        path = self._folder / f"{still.path.stem}.heatmap{self._names[name] if self._names[name] > 1 else ''}.png"
        path.write_bytes(cv2.imencode(".png", np.vstack([self._heatmaps.draw(crop) for crop in still.crops]))[1])
        return path
