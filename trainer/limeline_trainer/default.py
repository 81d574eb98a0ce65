"""The default model: a pretrained encoder, with a bottleneck and decoder fitted to the user's fruit."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.progress import Progress
from limeline.score import Density, measure
from limeline_calibration.sample import Sample
from limeline_calibration.thresholds import Check, Figures
from limeline_trainer.encoder import MEAN, STD, Encoder, Weights
from limeline_trainer.fit import FOLDS, MAX_POINTS, Fit, evenly, folds
from limeline_trainer.graph import Graph, Tensor

CHECKS = [Check("spot", "reconstruction_error", 1, 0.3), Check("surface", "log_density", -1)]
_BANDWIDTH = 3.0


def fit(sample: Sample, weights: Weights, seed: int, progress: Progress) -> Fit:
    graph = Graph()
    image, mask = graph.planes()
    maps = Encoder(graph, weights).maps(graph.conv(image, np.diag(1 / STD)[..., None, None], -MEAN / STD))
    statistics = []
    for name, pool in (("blocks.0.0", 2), ("blocks.1.1", 4), ("blocks.2.0", 8)):
        weight = graph.op("AveragePool", mask, kernel_shape=[pool] * 2, strides=[pool] * 2)
        mean = _mean(graph, maps[name], weight)
        centred = graph.op("Sub", maps[name], mean)
        statistics += [mean, graph.op("Sqrt", _mean(graph, graph.op("Mul", centred, centred), weight))]
    pooled = graph.op("Flatten", graph.op("Concat", *statistics, axis=1))
    share = graph.op("AveragePool", mask, kernel_shape=[12] * 2, strides=[4] * 2, pads=[4] * 4, count_include_pad=1)
    inner = graph.op("Floor", graph.op("Add", share, 0.001))
    probe = OnnxRuntimeEngine(graph.export(pooled=pooled, cells=maps["blocks.1.1"], inner=inner))
    features, cells, inside = probe.run(sample.crops, ["pooled", "cells", "inner"])

    def fitted(rows: np.ndarray) -> tuple[bytes, Density]:
        centre, whiten = _whitening(features[rows])
        latent = graph.op("MatMul", graph.op("Sub", pooled, centre), whiten)
        cell_centre, cell_whiten = _whitening(cells[rows].transpose(0, 2, 3, 1)[inside[rows, 0] > 0][::7])
        residual = cell_whiten[:, :-4].T
        error = graph.conv(maps["blocks.1.1"], residual[..., None, None], -residual @ cell_centre)
        heatmap = graph.op("Mul", graph.op("ReduceMean", graph.op("Mul", error, error), axes=[1]), inner)
        errors = graph.op("Flatten", graph.op("Sqrt", graph.op("GlobalMaxPool", heatmap)))
        points = (features[rows] - centre) @ whiten
        return graph.export(errors=errors, latent=latent, heatmap=heatmap), Density(
            points[evenly(len(points), MAX_POINTS)], _BANDWIDTH
        )

    held_out, fold = np.empty((len(features), 2)), folds(sample.fruit)
    for number in progress(range(FOLDS), "Fitting", FOLDS):
        part, density = fitted(fold != number)
        held_out[fold == number] = measure(*OnnxRuntimeEngine(part).infer(sample.crops[fold == number]), density)
    whole, density = fitted(fold >= 0)
    figures = Figures(held_out, sample.fruit, ["reconstruction_error", "log_density"])
    return Fit(whole, ["reconstruction_error"], density, CHECKS, figures)


def _mean(graph: Graph, x: Tensor, weight: Tensor) -> Tensor:
    total = graph.op("GlobalAveragePool", graph.op("Mul", x, weight))
    return graph.op("Div", total, graph.op("GlobalAveragePool", weight))


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    values, vectors = np.linalg.eigh(ledoit_wolf((rows - centre) / spread)[0])
    return centre, vectors / np.sqrt(values) / spread[:, None]
