"""Good fruit in, a calibrated model folder out."""

import importlib.util
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError
from limeline.model.folder import Model, Reference, TrainedModel
from limeline.model.manifest import Arch
from limeline.model.revise import check_destination, save_model
from limeline.process.progress import Progress, no_progress
from limeline.score.scorer import measure
from limeline_calibration.calibrate import sample_arrays
from limeline_calibration.defects import Confirm, newly_passed, refuse, to_store
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_calibration.thresholds import Goal, set_thresholds
from limeline_trainer.default import fitting as default
from limeline_trainer.encoder import encoder_weights
from limeline_trainer.fit import Fit, evenly
from limeline_trainer.paper import network as paper

log = logging.getLogger(__name__)
FEWEST_DEFECTS = 5
_REFERENCE_CROPS = 24


@dataclass(frozen=True)
class TeachOptions:
    arch: Arch = "default"
    false_reject_rate: float | None = None
    weights: Path | None = None
    epochs: int = 500
    seed: int = 0

    @property
    def goal(self) -> Goal:
        return Goal(self.false_reject_rate, min_max=self.arch == "paper" and not self.false_reject_rate)


def require_torch(purpose: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise InputError(f"{purpose} needs torch. Install limeline's train extra: pip install '.[train]'.")


def prepare(lesson: TeachOptions, folder: Path) -> None:
    """Find what would stop this teach before any fruit is gathered for it."""
    if lesson.arch == "default":
        encoder_weights(lesson.weights)
    else:
        require_torch("--arch paper")
    check_destination(folder)


def teach(
    sample: Sample,
    folder: Path,
    lesson: TeachOptions | None = None,
    progress: Progress = no_progress,
    bad: Sample | None = None,
    confirm: Confirm = refuse,
    marked: Sample | None = None,
) -> Model:
    """`bad` are defects to learn from. They are stored, and like `marked` they guard against a worse model."""
    lesson = lesson or TeachOptions()
    lesson.goal.require(len(sample))
    if bad is not None and lesson.arch == "paper":
        raise InputError("The paper's network cannot learn from known defects. Leave out --bad or --arch paper.")
    if bad is not None and len(bad) < FEWEST_DEFECTS:
        raise InputError(f"Too few known defects: found {len(bad)}, and --bad needs {FEWEST_DEFECTS}. Add more.")
    fit = _fit(sample, bad, lesson, progress)
    if len(fit.suspects):
        names = ", ".join(sample.names[number] for number in fit.suspects[:10])
        log.warning("Left out %d fruit that are unlike the rest, and may be bad: %s", len(fit.suspects), names)
    engine, figures = OnnxRuntimeEngine(fit.graph), fit.held_out
    if lesson.goal.min_max:  # the teaching fruit lie in the KDE, so their own densities are the greatest seen
        own = measure(*engine.infer(sample.crops), fit.density)
        both = np.stack([figures.values, own], axis=1).reshape(2 * len(own), -1)
        figures = Measurements(both, np.repeat(figures.fruit, 2), figures.measures)
    calibration = set_thresholds(lesson.goal, fit.checks, sample.origin, figures, fit.suspects)
    crops = sample.crops[evenly(len(sample.crops), _REFERENCE_CROPS)]
    reference = Reference(crops, *engine.infer(crops))
    taught = TrainedModel(
        lesson.arch, sample.origin, fit.graph, fit.errors, fit.checks, fit.density, reference, fit.losses
    )
    if passed := newly_passed(folder, Model("", taught, calibration), marked):
        confirm(passed)
    arrays = sample_arrays(fit.held_out, fit.suspects, sample.keys())
    return save_model(folder, taught, calibration, arrays, to_store(folder, bad), sample.belt)


def _fit(sample: Sample, bad: Sample | None, lesson: TeachOptions, progress: Progress) -> Fit:
    if lesson.arch == "default":
        return default.fit(sample, bad, encoder_weights(lesson.weights), lesson.seed, progress)
    from limeline_trainer.paper.training import train

    training = train(sample, lesson.epochs, lesson.seed, progress)
    return paper.fit_density(sample, paper.paper_graph(training.layers), training.losses)
