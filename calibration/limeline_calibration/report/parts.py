"""The tables and galleries that evaluations and calibrations share."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from limeline.decide.verdict import judge
from limeline.model.manifest import Limit
from limeline.score.scorer import Scorer
from limeline.stills.heatmap import Heatmaps
from limeline_calibration.evaluate import classification, confusion
from limeline_calibration.measurements import Measurements
from limeline_calibration.report.page import Table
from limeline_calibration.sample import Sample

SHOWN = 12


def verdict_tables(good: np.ndarray, bad: np.ndarray) -> list[Table]:
    counts = zip(("good", "defective"), confusion(good, bad), strict=True)
    matrix = [["", "accepted", "rejected"], *([name, *map(str, row)] for name, row in counts)]
    rows = [
        [name, *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1-score")), f"{row['support']:.0f}"]
        for name, row in classification(good, bad).items()
    ]
    head = ["", "precision", "recall", "F1", "fruit"]
    return [Table("Confusion matrix", matrix), Table("Classification report", [head, *rows])]


def pictures(
    sample: Sample, figures: Measurements, limits: list[Limit], numbers: Sequence[int] | np.ndarray, heatmaps: Heatmaps
) -> list[tuple[str, np.ndarray]]:
    """The deciding view of each of these fruit, with its heat map."""
    views, scorer, found = figures.worst_views(limits), Scorer(limits, figures.measures), []
    for number in numbers[:SHOWN]:
        judgement = judge(figures.values[views[number]][None], scorer)
        caption = f"{PurePath(sample.names[number]).name}: {judgement.reason or 'accept'}, {judgement.score:.2f}"
        found.append((caption, heatmaps.draw(sample.crops[views[number]])))
    return found
