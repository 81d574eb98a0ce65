"""Notices when the line moves away from its calibration. It raises alarms, and never moves a threshold."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from limeline.messages import Alarm
from limeline.model.manifest import Scene
from limeline.pipeline import Outcome
from limeline.score.inspector import Inspector

_WINDOW, _CHECK_EVERY, _USUAL_RATE_FRUIT = 120, 20, 400
# What counts as a change. Each alarm ends when its figure is back within three quarters of this.
_LIGHT, _PATCH, _SHARPNESS, _SCORE, _RATE_DEVIATIONS = 0.08, 0.15, 0.2, 0.3, 6.5
_CLEARS = 0.75


class Drift:
    """One for each calibration."""

    def __init__(self, inspector: Inspector) -> None:
        self.inspector = inspector
        self.alarms: set[Alarm] = set()
        self.figures: dict[Alarm, float] = {}  # each scaled so that 1 raises its alarm
        self._usual_scene = inspector.model.calibration.origin.scene
        self._views: deque[np.ndarray] = deque(maxlen=_WINDOW)
        self._rejects: deque[bool] = deque(maxlen=_WINDOW)
        self._scenes: deque[np.ndarray] = deque(maxlen=3)
        self._fruit = self._first_rejects = 0

    def add(self, outcome: Outcome, scene: Callable[[], Scene | None]) -> None:
        if outcome.decision.score is None:
            return
        self._views.append(outcome.figures)
        self._rejects.append(outcome.decision.eject)
        self._fruit += 1
        self._first_rejects += self._fruit <= _USUAL_RATE_FRUIT and outcome.decision.eject
        if self._fruit >= _WINDOW / 2 and self._fruit % _CHECK_EVERY == 0:
            self._check(scene())

    def _check(self, scene: Scene | None) -> None:
        self._usual_scene = self._usual_scene or scene  # a calibration from photos knows no belt
        if scene and self._usual_scene:
            self._scenes.append(_scene_change(scene, self._usual_scene))
        light, focus = np.median(self._scenes, axis=0) if self._scenes else (0.0, 0.0)
        # The median fruit is a good one even when many are bad, and scores 0 while nothing has changed.
        shift = np.median(self.inspector.still.tests(np.vstack(self._views)), axis=0)
        fruit = 0.0 if max(light, focus) > _CLEARS else np.nanmax(shift) / _SCORE
        figures = float(light), float(focus), max(float(fruit), 0.0), self._rate_change()
        names: tuple[Alarm, ...] = "light_changed", "focus_changed", "fruit_changed", "reject_rate"
        self.figures = {name: round(figure, 2) for name, figure in zip(names, figures, strict=True)}
        self.alarms = {
            name for name, figure in self.figures.items() if figure > (_CLEARS if name in self.alarms else 1)
        }

    def _rate_change(self) -> float:
        """No calibration knows how many fruit are truly bad, so the usual rate is that of its first fruit."""
        rate = float(np.mean(self._rejects))
        if self._fruit < _USUAL_RATE_FRUIT + _WINDOW:
            return rate / 0.6
        usual = self._first_rejects / _USUAL_RATE_FRUIT
        gap = 2 * abs(math.asin(math.sqrt(rate)) - math.asin(math.sqrt(usual)))  # whose variance is 1/n at any rate
        return max(rate / 0.6, gap / math.sqrt(1 / _WINDOW + 1 / _USUAL_RATE_FRUIT) / _RATE_DEVIATIONS)


def _scene_change(scene: Scene, usual: Scene) -> np.ndarray:
    """Of the light, and of the lens: its focus, or dirt that shades a part of the belt."""
    light = np.abs(np.log((np.array(scene.light) + 5) / (np.array(usual.light) + 5))).max() / _LIGHT
    dirt = np.abs(np.log(np.array(scene.patches) / usual.patches)).max() / _PATCH
    return np.array([light, max(dirt, (1 - scene.sharpness / max(usual.sharpness, 1e-6)) / _SHARPNESS)])
