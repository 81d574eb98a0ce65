"""The default model: a pretrained encoder, with a bottleneck and decoder fitted to the user's fruit."""

from dataclasses import replace

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import Outputs
from limeline.errors import InputError
from limeline.model.manifest import Check
from limeline.process.progress import Progress, no_progress
from limeline.score.scorer import Density, measure
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_calibration.suspects import find_suspects
from limeline_trainer.default.augmented_features import AugmentedFeatures, study
from limeline_trainer.default.features import Features, add_features
from limeline_trainer.default.head import Whitening, add_decoder, add_known, fit_skin
from limeline_trainer.encoder import Weights
from limeline_trainer.fit import FOLDS, Fit, evenly, folds
from limeline_trainer.graph import Graph, Tensor

# The margins keep a test with a small share from resting its threshold on one or two fruit.
_SPOT = Check(reason="spot", measure="reconstruction_error", margin=3)
_SHAPE = Check(reason="shape", measure="shape", share=6, floor=0.1)
_COLOUR = Check(reason="colour", measure="colour", margin=5)
_BRIGHTNESS = Check(reason="brightness", measure="brightness", share=0.2, floor=0.5, margin=2)
_KNOWN = Check(reason="known_defect", measure="known_defect", share=10)
_BLEMISH = Check(reason="blemish", measure="log_density", side=-1, share=2)

_EXTRA_LOOKS, _EXTRA_BAD_LOOKS = 3, 7
_MOST_FRUIT = 1000  # for the fit, which gains little from more. The rest serve the thresholds.


def fit(sample: Sample, bad: Sample | None, weights: Weights, seed: int, progress: Progress) -> Fit:
    graph = Graph()
    tensors = add_features(graph, weights)
    engine = OnnxRuntimeEngine(graph.export(**vars(tensors)))
    chosen = evenly(len(sample), _MOST_FRUIT)
    looks = study(sample.views(chosen), _EXTRA_LOOKS, engine, seed, progress)
    known = study(bad.views(evenly(len(bad), 200)), _EXTRA_BAD_LOOKS, engine, seed, no_progress) if bad else None
    checks = [_SPOT, _SHAPE, _COLOUR, _BRIGHTNESS, *([_KNOWN] if known else []), _BLEMISH]
    measures = [check.measure for check in checks]
    fold, trusted = folds(np.arange(len(chosen))), ~_unlike_the_rest(looks)

    held_out = np.empty((len(sample.crops), len(checks)))
    rows = np.flatnonzero(np.isin(sample.fruit, chosen))
    for number in progress(range(FOLDS), "Cross-fitting", FOLDS):
        outputs, density = _add_head(graph, tensors, looks, known, trusted & (fold != number))
        unseen = looks.real & (fold[looks.fruit] == number)
        features = replace(looks.of(unseen), cells=looks.features.cells[unseen[looks.real]])
        inputs = {getattr(tensors, name): values for name, values in vars(features).items()}
        errors, latent = OnnxRuntimeEngine(graph.export(inputs, **outputs)).run(inputs, Outputs._fields)
        held_out[rows[unseen[looks.real]]] = measure(errors, latent, density)
    outputs, density = _add_head(graph, tensors, looks, known, trusted)
    whole = graph.export(**outputs)
    if len(rest := np.flatnonzero(~np.isin(sample.fruit, chosen))):
        engine = OnnxRuntimeEngine(whole)
        for part in progress(parts := np.array_split(rest, len(rest) // 256 + 1), "Scoring the rest", len(parts)):
            held_out[part] = measure(*engine.infer(sample.crops[part]), density)
    figures = Measurements(held_out, sample.fruit, measures)
    suspects = np.union1d(chosen[~trusted], find_suspects(figures, checks))
    return Fit(whole, measures[:-1], density, checks, figures, suspects)


def _add_head(
    g: Graph, x: Features[Tensor], looks: AugmentedFeatures, known: AugmentedFeatures | None, use: np.ndarray
) -> tuple[dict[str, Tensor], Density]:
    """Fit to the fruit where `use` is set, and add the graph's outputs."""
    good = looks.of(use[looks.fruit])
    skin, marks = (np.concatenate([cells[n] for n in np.flatnonzero(use)]) for cells in (looks.skin, looks.marks))
    if len(marks) < 10:
        raise InputError("These objects are too thin to teach from. Check that the masks are of whole fruit.")
    latent, density = fit_skin(good.pooled, looks.fruit[use[looks.fruit]])
    spot, heatmap = add_decoder(g, x, skin, marks)
    errors = [
        spot,
        x.shape,
        g.op("ReduceSum", g.square(Whitening.fit(good.colour).add(g, x.colour)), [1]),
        g.op("Abs", g.op("Sub", x.brightness, np.median(good.brightness))),
        *([add_known(g, x, good, known.features)] if known else []),
    ]
    return {"errors": g.op("Concat", *errors, axis=1), "latent": latent.add(g, x.pooled), "heatmap": heatmap}, density


def _unlike_the_rest(looks: AugmentedFeatures) -> np.ndarray:
    """Bad fruit among the good would teach that their defects are normal."""
    pooled, fruit, count = looks.features.pooled, looks.fruit, len(looks.skin)
    fold, keep, distance = folds(fruit), np.ones(count, bool), np.empty(len(fruit))
    for _ in range(3):
        for unseen in (fold == number for number in range(FOLDS)):
            latent, density = fit_skin(pooled[keep[fruit] & ~unseen], fruit[keep[fruit] & ~unseen])
            distance[unseen] = density.log_peak - density.log_density(latent(pooled[unseen]))
        oddness = np.bincount(fruit, np.log(np.maximum(distance, 1e-6))) / np.bincount(fruit)
        oddness -= np.median(oddness)
        keep = oddness <= np.quantile(oddness, 0.9)  # generous while looking, since bad fruit hide one another
    return oddness > 2 * np.quantile(oddness, 0.95)
