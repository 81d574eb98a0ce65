"""The known defects that a model folder keeps, so that no change lets them through unnoticed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from limeline.errors import InputError
from limeline.model.folder import MANIFEST, Arrays, Model, load_model, read_arrays, read_manifest
from limeline.score.inspector import Inspector
from limeline_calibration.sample import Sample

_MOST_KEPT = 300
# Shown the defects that a change would let through. It raises InputError unless someone agrees.
Confirm = Callable[[Sample], None]


def refuse(passed: Sample) -> None:
    raise InputError(f"This change would pass {len(passed)} known defects that are now rejected, so it was not made.")


def stored_defects(folder: Path) -> Sample | None:
    stored = read_manifest(folder).history[-1].defects if (folder / MANIFEST).exists() else None
    if stored is None:
        return None
    arrays = read_arrays(folder, stored)
    return Sample(arrays["crops"], arrays["fruit"], arrays["names"].tolist(), "photos", "rembg")


def to_store(folder: Path, new: Sample | None) -> Arrays | None:
    """The stored defects with the new ones, or None if there is none to add. The newest are kept."""
    if not new:
        return None
    stored = stored_defects(folder)
    both = stored + new if stored else new
    kept = both.only(np.arange(len(both))[-_MOST_KEPT:])
    return {"crops": kept.crops, "fruit": kept.fruit, "names": np.array(kept.names)}


def newly_passed(folder: Path, proposed: Model, marked: Sample | None = None) -> Sample | None:
    """The known defects that the model in force rejects and the proposed one would accept."""
    stored = stored_defects(folder)
    known = stored + marked if stored and marked else stored or marked
    if not known or not (folder / MANIFEST).exists():
        return None
    verdicts = []
    for model in (load_model(folder), proposed):
        figures = known.measure(Inspector.open(model, "onnxruntime", quiet=True))
        verdicts.append([figures.scores(limits) > 1 for limits in (model.calibration.still, model.calibration.belt)])
    passed = np.flatnonzero(np.greater(verdicts[0], verdicts[1]).any(axis=0))
    return known.only(passed) if len(passed) else None
