"""Proposes a calibration for a model folder, and puts it in force."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limeline.errors import InputError
from limeline.model.folder import Arrays, Model, load_model, read_arrays, read_manifest
from limeline.model.manifest import Calibration, Limit, Revision
from limeline.model.revise import save_calibration
from limeline.process.progress import Progress, no_progress
from limeline.score.inspector import Inspector
from limeline_calibration.defects import Confirm, newly_passed, refuse, to_store
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_calibration.suspects import find_suspects
from limeline_calibration.thresholds import Goal, set_thresholds


@dataclass(frozen=True)
class Proposal:
    folder: Path
    old: Model
    new: Model
    good: Measurements
    suspects: np.ndarray  # numbers of good fruit
    bad: Measurements | None
    good_sample: Sample | None  # None if the figures are those of the last calibration
    bad_sample: Sample | None

    def limits(self, calibration: Calibration) -> list[Limit]:
        """Those that suit this sample."""
        return calibration.still if self.new.calibration.origin.kind == "photos" else calibration.belt


def sample_arrays(figures: Measurements, suspects: np.ndarray, keys: np.ndarray | None = None) -> Arrays:
    arrays = {"values": figures.values, "fruit": figures.fruit, "suspects": suspects}
    return arrays if keys is None else arrays | {"keys": keys}


def propose(
    folder: Path, goal: Goal, good: Sample | None = None, bad: Sample | None = None, progress: Progress = no_progress
) -> Proposal:
    """With no `good`, the fruit of the last calibration serve again."""
    history = read_manifest(folder).history
    revision = history[-1]
    old = load_model(folder, revision)
    inspector, checks = Inspector.open(old, "onnxruntime", quiet=True), old.taught.checks
    if good is None:
        arrays = read_arrays(folder, revision.sample)
        figures, suspects, origin = (
            Measurements.stored(arrays, old.taught.measures),
            arrays["suspects"],
            old.calibration.origin,
        )
    else:
        goal.require(len(good))
        figures, origin = good.measure(inspector, progress), good.origin
        _unlearn(figures, good, folder, next(each for each in history if each.network == revision.network))
        suspects = find_suspects(figures, checks)
    if bad is not None and not len(bad):
        raise InputError("No fruit was found among the defects. Check what was given as --bad.")
    defects = bad.measure(inspector, progress) if bad else None
    calibration = set_thresholds(goal, checks, origin, figures, suspects, defects, old.calibration)
    new = Model(revision.model_copy(update={"calibration": calibration}).id, old.taught, calibration)
    return Proposal(folder, old, new, figures, suspects, defects, good, bad)


def apply(proposal: Proposal, confirm: Confirm = refuse, marked: Sample | None = None) -> Model:
    """`marked` are more known defects to check the change against."""
    if passed := newly_passed(proposal.folder, proposal.new, marked):
        confirm(passed)
    sample, defects = sample_arrays(proposal.good, proposal.suspects), to_store(proposal.folder, proposal.bad_sample)
    belt = proposal.good_sample.belt if proposal.good_sample else None
    return save_calibration(proposal.folder, proposal.old, proposal.new.calibration, sample, defects, belt)


def _unlearn(figures: Measurements, sample: Sample, folder: Path, taught: Revision) -> None:
    """A fruit that taught the model looks too good to it. Use its figures from the fit that did not see it."""
    arrays = read_arrays(folder, taught.sample)
    _, ours, theirs = np.intersect1d(sample.keys(), arrays["keys"], return_indices=True)
    figures.values[ours] = arrays["values"][theirs]
