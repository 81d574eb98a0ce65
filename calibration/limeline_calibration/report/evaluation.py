"""The report of edge-evaluate."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from limeline.model.folder import Model
from limeline.process.progress import Progress, no_progress
from limeline.score.inspector import Inspector
from limeline.stills.heatmap import Heatmaps
from limeline_calibration.evaluate import RATES, Estimate, Ranking, classification, confusion, rank
from limeline_calibration.report.page import Gallery, Report, Table
from limeline_calibration.report.parts import pictures, verdict_tables
from limeline_calibration.sample import Sample


@dataclass
class Evaluation:
    model: Model
    good: Sample
    bad: Sample
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        calibration, inspector = self.model.calibration, Inspector.open(self.model, "onnxruntime", quiet=True)
        self.limits = calibration.still if self.good.kind == "photos" else calibration.belt
        self.figures = [sample.measure(inspector, self.progress) for sample in (self.good, self.bad)]
        self.scores = [figures.scores(self.limits) for figures in self.figures]
        self.rankings: dict[str, Ranking] = {"limeline": rank(self.scores[0], self.scores[1])}

    def add_baseline(self, name: str, good_views: np.ndarray, bad_views: np.ndarray) -> None:
        self.rankings[name] = rank(self.figures[0].worst(good_views), self.figures[1].worst(bad_views))

    def as_json(self) -> dict[str, Any]:
        ours, *_ = rankings = [asdict(ranking) for ranking in self.rankings.values()]
        return {
            "model": self.model.id,
            **ours,
            "confusion": confusion(*self.scores),
            "classification": classification(*self.scores),
            "baselines": dict(list(zip(self.rankings, rankings, strict=True))[1:]),
        }

    def report(self, illustrated: bool) -> Report:
        good, bad = self.scores
        report = Report(f"Evaluation of model {self.model.id}")
        report.lines = [
            f"Model {self.model.id} on {len(good)} good and {len(bad)} defective fruit.",
            f"At its own thresholds it rejects {np.mean(good > 1):.1%} of the good, and misses {np.mean(bad <= 1):.1%} "
            "of the defective.",
        ]
        rows = [["", "AUROC", *(f"missed at {rate:.0%} false rejects" for rate in RATES)]]
        for name, ranking in self.rankings.items():
            rows.append([name, _show(ranking.auroc, ".4f"), *(_show(each, ".1%") for each in ranking.missed.values())])
        report.tables = [Table("At any threshold, with 95% bootstrap intervals", rows), *verdict_tables(good, bad)]
        mistakes = [
            ("Good fruit that were rejected", self.good, np.argsort(-good)[: np.sum(good > 1)]),
            ("Defects that were missed", self.bad, np.argsort(bad)[: np.sum(bad <= 1)]),
        ]
        worst = [
            [title, f"{scores[number]:.2f}", sample.names[number]]
            for (_, sample, numbers), title, scores in zip(mistakes, ("rejected", "missed"), self.scores, strict=True)
            for number in numbers[:3]
        ]
        if illustrated:
            from limeline_calibration.report.charts import charts, loss_curve

            heatmaps, losses = Heatmaps(self.model), self.model.taught.losses
            report.charts = charts(self.figures[0], self.figures[1], self.limits)
            report.charts += [loss_curve(losses)] if len(losses) else []
            for (title, sample, numbers), figures in zip(mistakes, self.figures, strict=True):
                shown = pictures(sample, figures, self.limits, numbers, heatmaps)
                report.galleries.append(Gallery(f"{title}, worst first", shown))
        elif worst:
            report.tables.append(Table("Worst mistakes (--report shows them)", [["", "score", "fruit"], *worst]))
        return report


def _show(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"
