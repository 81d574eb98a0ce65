"""Good fruit in, a calibrated model folder out."""

import importlib.util
import logging
from dataclasses import dataclass
from pathlib import Path

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError
from limeline.model.folder import Model, Reference, Taught, check_destination, save_model
from limeline.model.manifest import Arch
from limeline.progress import Progress, no_progress
from limeline_calibration import thresholds
from limeline_calibration.sample import Sample
from limeline_trainer import default, paper
from limeline_trainer.encoder import encoder_weights
from limeline_trainer.fit import Fit, evenly

log = logging.getLogger(__name__)
FEWEST_FRUIT, FEWEST_DEFECTS = 30, 5
_REFERENCE_CROPS = 24


@dataclass(frozen=True)
class Lesson:
    arch: Arch = "default"
    false_reject_rate: float | None = None
    weights: Path | None = None
    epochs: int = 500
    seed: int = 0

    @property
    def rate(self) -> float | None:
        """None stands for the paper's min/max rule."""
        return self.false_reject_rate or (None if self.arch == "paper" else thresholds.DEFAULT_RATE)

    @property
    def fruit_needed(self) -> int:
        return max(FEWEST_FRUIT, thresholds.fruit_needed(self.rate) if self.rate else 0)


def prepare(lesson: Lesson, folder: Path) -> None:
    """Find what would stop this teach before any fruit is gathered for it."""
    if lesson.arch == "default":
        encoder_weights(lesson.weights)
    elif not importlib.util.find_spec("torch"):
        raise InputError("--arch paper needs torch. Install limeline's train extra: pip install '.[train]'.")
    check_destination(folder)


def teach(
    sample: Sample,
    folder: Path,
    lesson: Lesson | None = None,
    progress: Progress = no_progress,
    bad: Sample | None = None,
) -> Model:
    lesson = lesson or Lesson()
    if len(sample) < lesson.fruit_needed:
        purpose = f" for {100 * lesson.rate:g}% false rejects" if lesson.rate else ""
        raise InputError(
            f"Too few good fruit: found {len(sample)}, and teaching needs {lesson.fruit_needed}{purpose}. "
            "Add more; a few hundred is best."
        )
    if bad is not None and lesson.arch == "paper":
        raise InputError("The paper's network cannot learn from known defects. Leave out --bad or --arch paper.")
    if bad is not None and len(bad) < FEWEST_DEFECTS:
        raise InputError(f"Too few known defects: found {len(bad)}, and --bad needs {FEWEST_DEFECTS}. Add more.")
    fit = _fit(sample, bad, lesson, progress)
    if len(fit.suspects):
        names = ", ".join(sample.names[number] for number in fit.suspects[:10])
        log.warning("Left out %d fruit that are unlike the rest, and may be bad: %s", len(fit.suspects), names)
    if lesson.rate:
        calibration = thresholds.for_rate(fit.held_out.without(fit.suspects), fit.checks, lesson.rate, sample.origin)
    else:
        calibration = thresholds.min_max(fit.held_out, sample.origin, fit.checks)
    crops = sample.crops[evenly(len(sample.crops), _REFERENCE_CROPS)]
    reference = Reference(crops, *OnnxRuntimeEngine(fit.graph).infer(crops))
    taught = Taught(lesson.arch, sample.origin, fit.graph, fit.errors, fit.checks, fit.density, reference)
    return save_model(folder, taught, calibration)


def _fit(sample: Sample, bad: Sample | None, lesson: Lesson, progress: Progress) -> Fit:
    if lesson.arch == "default":
        return default.fit(sample, bad, encoder_weights(lesson.weights), lesson.seed, progress)
    from limeline_trainer.paper_training import train

    return paper.fit_density(sample, paper.paper_graph(train(sample, lesson.epochs, lesson.seed, progress).layers))
