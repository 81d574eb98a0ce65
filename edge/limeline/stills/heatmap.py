"""Pictures that show where on a fruit the model sees a defect."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from limeline.crop.square import CROP_PX
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import HEATMAP
from limeline.model.folder import Model
from limeline.segment.scale import square
from limeline.stills.reading import Still

SIDE_PX = 2 * CROP_PX
_RARE = 0.9995, 0.995, 0.99  # the quantile of each layer that good fruit rarely pass
_NO_HEAT, _FULL_HEAT = 0.75, 2.5  # times that


class Heatmaps:
    def __init__(self, model: Model) -> None:
        self._engine = OnnxRuntimeEngine(model.taught.graph)
        good = model.taught.reference.crops
        tints = np.concatenate([_tints(crop)[_skin(crop) > 0] for crop in good])
        self._tint, self._whiten = (
            tints.mean(axis=0),
            np.linalg.cholesky(np.linalg.inv(np.cov(tints.T) + 1e-6 * np.eye(2))),
        )
        usual = np.array([self._layers(crop) for crop in good])
        self._rare = [np.quantile(usual[:, n], quantile) for n, quantile in enumerate(_RARE)]

    def heat(self, crop: np.ndarray) -> np.ndarray:
        """For each pixel of the picture, from 0 (as on good fruit) to 1."""
        heat = cv2.resize(self.unclipped(crop), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        return np.clip((heat - _NO_HEAT) / (_FULL_HEAT - _NO_HEAT), 0, 1)

    def unclipped(self, crop: np.ndarray) -> np.ndarray:
        """For each pixel of the crop, as a multiple of what good fruit rarely pass."""
        return np.max([layer / rare for layer, rare in zip(self._layers(crop), self._rare, strict=True)], axis=0)

    def draw(self, crop: np.ndarray) -> np.ndarray:
        """The fruit, and beside it the same in grey with its heat in red to yellow."""
        fruit = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGRA2BGR), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        grey = cv2.cvtColor(cv2.cvtColor(fruit, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        heat = self.heat(crop)
        colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=220), cv2.COLORMAP_AUTUMN)
        cover = np.minimum(3 * heat, 0.85).astype(np.float32)
        return np.hstack([fruit, cv2.blendLinear(colours, cv2.convertScaleAbs(grey, alpha=0.7), cover, 1 - cover)])

    def _layers(self, crop: np.ndarray) -> list[np.ndarray]:
        """The model's error, for spots; the same smoothed, for faint blotches; and how far off the tint is."""
        error = cv2.resize(self._engine.run(crop[None], [HEATMAP])[0][0, 0], (CROP_PX, CROP_PX))
        tint = (((_tints(crop) - self._tint) @ self._whiten) ** 2).sum(axis=2) * (_skin(crop) > 0)
        return [error, cv2.GaussianBlur(error, (0, 0), 5), tint.astype(np.float32)]


def _tints(crop: np.ndarray) -> np.ndarray:
    """Each pixel's shares of blue and red, which shade does not change."""
    colours = cv2.blur(crop[..., :3].astype(np.float32), (5, 5))
    return colours[..., ::2] / (colours.sum(axis=2, keepdims=True) + 1)


def _skin(crop: np.ndarray) -> np.ndarray:
    return cv2.erode(crop[..., 3], square(9), borderValue=0)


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
