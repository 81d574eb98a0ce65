"""Good fruit in, a calibrated model folder out."""

import hashlib
import importlib.util
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError
from limeline.model.folder import MANIFEST, Model, Reference, TrainedModel, read_manifest
from limeline.model.goal import Goal, require_fruit
from limeline.model.kept_goal import goal_in_force
from limeline.model.manifest import Arch, Revision
from limeline.model.revise import Draft, GoalChange, GoalChanged, check_destination, save_model
from limeline.process.progress import Progress, no_progress
from limeline.score.scorer import measure
from limeline_calibration.by_hand import ByHand, carry, require_tests
from limeline_calibration.calibrate import last_sample, sample_arrays
from limeline_calibration.defects import Confirm, guard, refuse, stored_defects, to_store
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_calibration.thresholds import set_thresholds
from limeline_calibration.trial import plan_trial
from limeline_trainer.default import fitting as default
from limeline_trainer.encoder import encoder_weights
from limeline_trainer.fit import Fit, evenly
from limeline_trainer.paper import network as paper

log = logging.getLogger(__name__)
FEWEST_DEFECTS = 5
_REFERENCE_CROPS = 24
_PAPER_MEASURES = "reconstruction_error", "log_density"
_USUAL_RULES: dict[Arch, Goal] = {"default": Goal(), "paper": Goal(min_max=True)}


@dataclass(frozen=True)
class TeachOptions:
    arch: Arch = "default"
    false_reject_rate: float | None = None  # None keeps the folder's goal
    weights: Path | None = None
    epochs: int = 500
    seed: int = 0


def require_torch(purpose: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise InputError(f"{purpose} needs torch. Install limeline's train extra: pip install '.[train]'.")


def prepare(options: TeachOptions, folder: Path, fruit: int | None = None) -> None:
    """Find what would stop this teach before any fruit is gathered for it. `fruit` is how many will be."""
    check_destination(folder)
    goal = _goal_for(options, folder)[0].new
    if fruit is not None:
        require_fruit(fruit, goal)
    if options.arch == "default":
        encoder_weights(options.weights)
    else:
        require_tests(goal.by_hand, _PAPER_MEASURES)
        require_torch("--arch paper")


def teach(
    sample: Sample,
    folder: Path,
    options: TeachOptions | None = None,
    progress: Progress = no_progress,
    bad: Sample | None = None,
    confirm: Confirm = refuse,
) -> Model:
    """`bad` are defects to learn from. They are stored, and guard against a worse model."""
    options = options or TeachOptions()
    goal, earlier = _goal_for(options, folder)
    require_fruit(len(sample), goal.new)
    learnt = _defects_to_learn(bad, options, goal.new, folder)
    fit = _fit(sample, learnt, options, progress)
    if len(fit.suspects):
        names = ", ".join(sample.names[number] for number in fit.suspects[:10])
        log.warning("Left out %d fruit that are unlike the rest, and may be bad: %s", len(fit.suspects), names)
    if earlier and "known_defect" in earlier.network.errors and not learnt:
        log.warning("The earlier model had learnt known defects, and this one has not. Give them to edge-train --bad.")
    crops = sample.crops[evenly(len(sample.crops), _REFERENCE_CROPS)]
    reference = Reference(crops, *OnnxRuntimeEngine(fit.graph).infer(crops))
    taught = TrainedModel(
        options.arch, sample.origin, fit.graph, fit.errors, fit.checks, fit.density, reference, fit.losses
    )
    while True:
        draft = replace(_calibrate(fit, sample, learnt, options, folder), defects=to_store(folder, bad))
        guard(folder, Model("", taught, draft.calibration), confirm)
        try:
            return save_model(folder, taught, draft)
        except GoalChanged:
            log.info("The goal was changed meanwhile, so the thresholds are set again.")


def _goal_for(options: TeachOptions, folder: Path) -> tuple[GoalChange, Revision | None]:
    """With the revision in force, on whose scale the thresholds by hand still are."""
    asked = Goal(options.false_reject_rate) if options.false_reject_rate else None
    if not (folder / MANIFEST).exists():
        return GoalChange(Goal(), asked or _USUAL_RULES[options.arch], bool(asked)), None
    manifest = read_manifest(folder)
    kept, earlier = goal_in_force(manifest), manifest.history[-1]
    chosen = kept.rule != _USUAL_RULES[earlier.network.arch]  # or else it came with the architecture, and goes with it
    rule = asked or (kept.rule if chosen else _USUAL_RULES[options.arch])
    return GoalChange(kept, kept.with_rule(rule), bool(asked)), earlier


def _defects_to_learn(bad: Sample | None, options: TeachOptions, goal: Goal, folder: Path) -> Sample | None:
    if bad is None and any(each.measure == "known_defect" for each in goal.by_hand):
        bad = stored_defects(folder)  # or that threshold would have no test
    if bad is not None and options.arch == "paper":
        raise InputError("The paper's network cannot learn from known defects. Leave out --bad or --arch paper.")
    if bad is not None and len(bad) < FEWEST_DEFECTS:
        raise InputError(f"Too few known defects: found {len(bad)}, and --bad needs {FEWEST_DEFECTS}. Add more.")
    return bad


def _fit(sample: Sample, bad: Sample | None, options: TeachOptions, progress: Progress) -> Fit:
    if options.arch == "default":
        return default.fit(sample, bad, encoder_weights(options.weights), options.seed, progress)
    from limeline_trainer.paper.training import train

    training = train(sample, options.epochs, options.seed, progress)
    return paper.fit_density(sample, paper.paper_graph(training.layers), training.losses)


def _calibrate(fit: Fit, sample: Sample, learnt: Sample | None, options: TeachOptions, folder: Path) -> Draft:
    """For the goal as it is now, after the fit."""
    change, earlier = _goal_for(options, folder)
    goal = change.new
    if earlier and goal.by_hand:
        goal = replace(goal, by_hand=_carried(goal.by_hand, folder, earlier, fit))
    figures = fit.held_out
    if goal.min_max:  # the teaching fruit lie in the KDE, so their own densities are the greatest seen
        own = _measure(fit, sample).values
        both = np.stack([figures.values, own], axis=1).reshape(2 * len(own), -1)
        figures = Measurements(both, np.repeat(figures.fruit, 2), figures.measures)
    defect_keys = learnt.keys() if learnt else np.empty(0, np.uint64)
    trial = plan_trial(folder, goal, None, defect_keys)
    defects = _measure(fit, trial.defects) if trial else None
    calibration = set_thresholds(goal, fit.checks, sample.origin, figures, fit.suspects, defects)
    for caveat in trial.caveats(defects, calibration) if trial and defects else []:
        log.warning("%s", caveat)
    arrays = sample_arrays(fit.held_out, fit.suspects) | {"keys": sample.keys(), "defect_keys": defect_keys}
    tried = trial.to_keep if trial else None
    return Draft(calibration, replace(change, new=goal), arrays, tried=tried, belt=sample.belt)


def _carried(by_hand: ByHand, folder: Path, earlier: Revision, fit: Fit) -> ByHand:
    if hashlib.sha256(fit.graph).hexdigest() == earlier.network.graph.sha256:
        return by_hand
    figures, suspects = last_sample(folder, earlier)
    carried = carry(by_hand, figures.without(suspects), fit.held_out.without(fit.suspects))
    for old, new in zip(by_hand, carried, strict=True):
        if new != old:
            log.warning("The new model has another scale. To be as strict, the threshold set by hand is %s.", new)
    return carried


def _measure(fit: Fit, sample: Sample) -> Measurements:
    values = measure(*OnnxRuntimeEngine(fit.graph).infer(sample.crops), fit.density)
    return Measurements(values, sample.fruit, fit.held_out.measures)
