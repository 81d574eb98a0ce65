"""The paper's convolutional autoencoder of 3,738 parameters, as an ONNX graph with a KDE on its latent."""

from typing import Any

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.model.manifest import Check
from limeline.score.scorer import Density, measure
from limeline_calibration.measurements import Measurements
from limeline_calibration.sample import Sample
from limeline_trainer.fit import FOLDS, MAX_POINTS, Fit, evenly, folds
from limeline_trainer.graph import Graph

CHANNELS = (3, 16, 8, 3, 3, 8, 16, 3)
POOLS = (2, 4, 4)
CHECKS = [
    Check(reason="blemish", measure="reconstruction_error"),
    Check(reason="unusual", measure="log_density", side=-1),
]
_NEAREST: dict[str, Any] = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
Layers = list[tuple[np.ndarray, np.ndarray]]


def paper_graph(layers: Layers) -> bytes:
    graph = Graph()
    x = image = graph.planes()[0]
    for layer, pool in zip(layers[:3], POOLS, strict=True):
        x = graph.op("Relu", graph.conv(x, *layer, half_safe=True), half_safe=True)
        x = graph.op("MaxPool", x, kernel_shape=[pool] * 2, strides=[pool] * 2, half_safe=True)
    latent = graph.op("Flatten", x)
    for layer, pool in zip(layers[3:6], reversed(POOLS), strict=True):
        x = graph.op("Resize", graph.op("Relu", graph.conv(x, *layer)), "", np.array([1.0, 1, pool, pool]), **_NEAREST)
    residual = graph.op("Sub", graph.op("Sigmoid", graph.conv(x, *layers[6])), image)
    heatmap = graph.op("ReduceMean", graph.op("Mul", residual, residual), axes=[1])
    return graph.export(
        errors=graph.op("Flatten", graph.op("GlobalAveragePool", heatmap)), latent=latent, heatmap=heatmap
    )


def fit_density(sample: Sample, graph: bytes, losses: np.ndarray) -> Fit:
    errors, latent = OnnxRuntimeEngine(graph).infer(sample.crops)
    held_out, fold = np.empty((len(latent), 2)), folds(sample.fruit)
    # Scott's rule, on the latent's overall spread.
    bandwidth = max(float(np.sqrt(latent.var(axis=0).mean())), 1e-6) * len(latent) ** (-1 / (latent.shape[1] + 4))

    def density(points: np.ndarray) -> Density:
        return Density(points[evenly(len(points), 4 * MAX_POINTS)], bandwidth)

    for unseen in (fold == number for number in range(FOLDS)):
        held_out[unseen] = measure(errors[unseen], latent[unseen], density(latent[~unseen]))
    figures = Measurements(held_out, sample.fruit, [check.measure for check in CHECKS])
    return Fit(graph, ["reconstruction_error"], density(latent), CHECKS, figures, np.empty(0, int), losses)
