"""The defects that a calibration is tried on. A goal for defects keeps them, to be met again with other good fruit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limeline.model.folder import MANIFEST, Arrays, read_arrays, read_manifest
from limeline.model.goal import Goal
from limeline.model.kept_goal import goal_in_force
from limeline.model.manifest import Calibration
from limeline.track.views import VIEWS
from limeline_calibration.defects import MOST_KEPT
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample


@dataclass(frozen=True)
class Trial:
    defects: Sample  # those to measure
    notes: list[str]  # what the user must know to trust the miss rate
    to_keep: Arrays | None

    def caveats(self, figures: Measurements, calibration: Calibration) -> list[str]:
        """The notes, and what the allowance for views may cost. `figures` are those of the defects."""
        if calibration.origin.kind == "belt" or figures.views.max() > 1:
            return self.notes
        missed = np.mean(figures.scores(calibration.belt) <= 1)
        return [
            *self.notes,
            f"The belt's thresholds allow for {VIEWS} views. If no view shows a defect better than its photo, they "
            f"miss {missed:.1%} of these. For an exact rate, calibrate on the belt.",
        ]


def kept_defects(folder: Path) -> Sample | None:
    """Those that the goal in force was last met on, if it is one for defects."""
    if not (folder / MANIFEST).exists():
        return None
    manifest = read_manifest(folder)
    revision = manifest.standing()[-1]
    stored = revision.tried or revision.defects  # format 1 has them among the known defects
    return Sample.stored(read_arrays(folder, stored)) if stored and goal_in_force(manifest).needs_defects else None


def plan_trial(folder: Path, goal: Goal, given: Sample | None, learnt: np.ndarray) -> Trial | None:
    """`learnt` are the keys of the defects that taught the network, and that therefore look too bad to it."""
    defects = given or (kept_defects(folder) if goal.needs_defects else None)
    if not defects:
        return None
    notes = []
    if not given:
        notes.append(
            f"The goal was tried on the {len(defects)} defects that are kept with it. "
            "If the light or the defects have changed, give new ones with edge-calibrate --bad."
        )
    to_keep = _thinned(defects, max(MOST_KEPT, goal.defects_needed)).arrays() if goal.needs_defects else None
    seen = np.unique(defects.fruit[np.isin(defects.keys(), learnt)])
    if len(defects) - len(seen) < goal.defects_needed and len(seen):
        notes.append(
            f"Warning: {len(seen)} of the defects taught this model, so it will miss more than is stated. "
            "Give other ones with edge-calibrate --bad."
        )
    elif len(seen):
        notes.append(f"{len(seen)} of the defects taught this model, so the miss rate is that of the others.")
        defects = defects.only(np.setdiff1d(np.arange(len(defects)), seen))
    return Trial(defects, notes, to_keep)


def _thinned(defects: Sample, most: int) -> Sample:
    """Evenly, since a folder is often sorted by kind of defect."""
    return defects.only(np.linspace(0, len(defects) - 1, min(len(defects), most)).round().astype(int))
