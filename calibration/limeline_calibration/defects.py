"""The known defects that a model folder keeps, so that no change lets them through unnoticed."""

import functools
import itertools
import logging
import operator
from collections.abc import Callable
from pathlib import Path

import numpy as np

from limeline.errors import InputError
from limeline.model.folder import MANIFEST, Arrays, Model, load_model, read_arrays, read_manifest
from limeline.score.inspector import Inspector
from limeline_calibration.line import marked_defects
from limeline_calibration.sample import Sample

log = logging.getLogger(__name__)
MOST_KEPT = 300
# Shown the defects that a change would let through. It raises InputError unless someone agrees.
Confirm = Callable[[Sample], None]


def refuse(passed: Sample) -> None:
    raise InputError(f"This change would pass {len(passed)} known defects that are now rejected, so it was not made.")


def stored_defects(folder: Path) -> Sample | None:
    stored = read_manifest(folder).history[-1].defects if (folder / MANIFEST).exists() else None
    return Sample.stored(read_arrays(folder, stored)) if stored else None


def to_store(folder: Path, new: Sample | None) -> Arrays | None:
    """The stored defects with the new ones, or None if there is none to add. The newest are kept."""
    if not new:
        return None
    stored = stored_defects(folder)
    both = stored + new if stored else new
    if len(both) > MOST_KEPT:
        log.warning("Only the last %d of %d known defects are kept to check later changes.", MOST_KEPT, len(both))
    return both.only(np.arange(len(both))[-MOST_KEPT:]).arrays()


def guard(folder: Path, proposed: Model, confirm: Confirm) -> None:
    """Every teach and calibration comes through here."""
    if (folder / MANIFEST).exists() and (passed := newly_passed(folder, load_model(folder), proposed)):
        confirm(passed)


def newly_passed(folder: Path, old: Model, new: Model) -> Sample | None:
    """The folder's defects, stored or marked, that the old model rejects and the new one accepts."""
    inspectors: list[Inspector] = []
    passed = []
    for known in filter(None, itertools.chain([stored_defects(folder)], marked_defects(folder))):
        inspectors = inspectors or [Inspector.open(model, "onnxruntime", quiet=True) for model in (old, new)]
        before, after = (_rejected(known, inspector) for inspector in inspectors)
        if len(numbers := np.flatnonzero((before & ~after).any(axis=0))):
            passed.append(known.only(numbers))
    return functools.reduce(operator.add, passed) if passed else None


def _rejected(known: Sample, inspector: Inspector) -> np.ndarray:
    """For each fruit, as a still and on the belt."""
    figures, calibration = known.measure(inspector), inspector.model.calibration
    return np.array([figures.scores(limits) > 1 for limits in (calibration.still, calibration.belt)])
