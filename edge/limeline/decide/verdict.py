"""From the figures of a fruit's views to its verdict. Only a finite score within the thresholds accepts."""

from dataclasses import dataclass

import numpy as np

from limeline.messages import Verdict
from limeline.score.scorer import Scorer


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str | None
    score: float | None = None
    reconstruction_error: float | None = None
    log_density: float | None = None


def uninspected(reason: str) -> Judgement:
    return Judgement("uninspected", reason)


def judge(figures: np.ndarray, scorer: Scorer) -> Judgement:
    """The worst test of the worst view decides."""
    if not len(figures):
        return uninspected("no_whole_view")
    tests = scorer.tests(figures)
    worst = np.fmax(tests, -np.inf)  # without NaN
    view, test = divmod(int(worst.argmax()), tests.shape[1])
    score = float(tests[view, test])
    if np.isnan(tests).any() and not score > 1:
        return uninspected("score_not_finite")
    error, log_density = float(figures[view, 0]), float(figures[view, -1])
    if score > 1:
        return Judgement("reject", scorer.reason(worst.max(axis=0)), score, error, log_density)
    return Judgement("accept", None, score, error, log_density)
