"""Proposes a calibration for a model folder, and puts it in force."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limeline.errors import InputError, LimelineError
from limeline.model.folder import Arrays, Model, load_model, read_arrays, read_manifest
from limeline.model.goal import Goal, require_fruit
from limeline.model.kept_goal import goal_in_force
from limeline.model.manifest import Calibration, Limit, Manifest, Revision
from limeline.model.revise import Draft, GoalChange, roll_back, save_calibration
from limeline.process.progress import Progress, no_progress
from limeline.score.inspector import Inspector
from limeline_calibration.by_hand import Typed, retype
from limeline_calibration.defects import Confirm, guard, newly_passed, refuse, to_store
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_calibration.suspects import find_suspects
from limeline_calibration.thresholds import set_thresholds
from limeline_calibration.trial import Trial, plan_trial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposal:
    folder: Path
    old: Model
    new: Model
    goal: GoalChange
    good: Measurements
    suspects: np.ndarray  # numbers of good fruit
    bad: Measurements | None  # of the trial's defects
    trial: Trial | None
    good_sample: Sample | None  # None if the figures are those of the last calibration
    bad_sample: Sample | None  # as it was given

    def limits(self, calibration: Calibration) -> list[Limit]:
        """Those that suit this sample."""
        return calibration.still if self.new.calibration.origin.kind == "photos" else calibration.belt


def sample_arrays(figures: Measurements, suspects: np.ndarray) -> Arrays:
    return {"values": figures.values, "fruit": figures.fruit, "suspects": suspects}


def last_sample(folder: Path, revision: Revision) -> tuple[Measurements, np.ndarray]:
    """The figures of the good fruit that set this revision's thresholds, and the suspects among them."""
    arrays = read_arrays(folder, revision.sample)
    return Measurements.stored(arrays, [*revision.network.errors, "log_density"]), arrays["suspects"]


def only_typed(rule: Goal | None, typed: Typed | None) -> bool:
    """Whether thresholds are typed and no more is asked, so that the other tests keep theirs."""
    return rule is None and bool(typed and None not in typed.values())


def propose(
    folder: Path,
    rule: Goal | None = None,
    good: Sample | None = None,
    bad: Sample | None = None,
    progress: Progress = no_progress,
    typed: Typed | None = None,
) -> Proposal:
    """What is not given serves again: the goal's rule, its defects, its thresholds by hand and the last good fruit."""
    if bad is not None and not len(bad):
        raise InputError("No fruit was found among the defects. Check what was given as --bad.")
    manifest = read_manifest(folder)
    revision, kept = manifest.history[-1], goal_in_force(manifest)
    old = load_model(folder, revision)
    goal = replace(rule or kept, by_hand=retype(kept.by_hand, typed or {}, old.calibration.belt))
    inspector, checks = Inspector.open(old, "onnxruntime", quiet=True), old.taught.checks
    earlier = old.calibration if only_typed(rule, typed) else None
    if good is None:
        figures, suspects = last_sample(folder, revision)
        origin = old.calibration.origin
    else:
        require_fruit(len(good), None if earlier else goal)
        figures, origin = good.measure(inspector, progress), good.origin
        _unlearn(figures, good, read_arrays(folder, _teach_of(manifest).sample))
        suspects = find_suspects(figures, checks)
    trial = plan_trial(folder, goal, bad, _learnt_defects(folder, _teach_of(manifest)))
    defects = trial.defects.measure(inspector, progress) if trial else None
    calibration = set_thresholds(goal, checks, origin, figures, suspects, defects, earlier)
    new = Model(revision.model_copy(update={"calibration": calibration}).id, old.taught, calibration)
    change = GoalChange(kept, goal, rule_given=rule is not None)
    return Proposal(folder, old, new, change, figures, suspects, defects, trial, good, bad)


def apply(proposal: Proposal, confirm: Confirm = refuse) -> Model:
    guard(proposal.folder, proposal.new, confirm)
    draft = Draft(
        proposal.new.calibration,
        proposal.goal,
        sample_arrays(proposal.good, proposal.suspects),
        defects=to_store(proposal.folder, proposal.bad_sample),
        tried=proposal.trial.to_keep if proposal.trial else None,
        belt=proposal.good_sample.belt if proposal.good_sample else None,
    )
    return save_calibration(proposal.folder, proposal.old, draft)


def undo(folder: Path) -> tuple[Model, Sample | None]:
    """Roll back, and find the known defects that pass as a result. Nothing may hold up a way back, so it never asks."""
    try:
        undone = load_model(folder)
    except InputError:  # a damaged model is one reason to go back
        return roll_back(folder), None
    model = roll_back(folder)
    try:
        return model, newly_passed(folder, undone, model)
    except LimelineError as error:
        log.warning("The rollback is made, but was not checked against the known defects. %s", error)
        return model, None


def _teach_of(manifest: Manifest) -> Revision:
    """The revision that made the network in force."""
    return next(each for each in manifest.history if each.network == manifest.history[-1].network)


def _unlearn(figures: Measurements, sample: Sample, taught: Arrays) -> None:
    """A fruit that taught the model looks too good to it. Use its figures from the fit that did not see it."""
    _, ours, theirs = np.intersect1d(sample.keys(), taught["keys"], return_indices=True)
    figures.values[ours] = taught["values"][theirs]


def _learnt_defects(folder: Path, taught: Revision) -> np.ndarray:
    """Their keys. Format 1 does not tell them from the other defects that were known by then."""
    if "known_defect" not in taught.network.errors or not taught.defects:
        return np.empty(0, np.uint64)
    keys = read_arrays(folder, taught.sample).get("defect_keys")
    return Sample.stored(read_arrays(folder, taught.defects)).keys() if keys is None else keys
