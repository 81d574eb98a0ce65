"""How well scores part good fruit from bad."""

from dataclasses import dataclass

import numpy as np

RATES = (0.01, 0.02, 0.05)
_RESAMPLES, _MOST_DRAWS = 1000, 5_000_000


@dataclass(frozen=True)
class Estimate:
    """With a 95% bootstrap interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Ranking:
    """What the scores allow, at whatever threshold."""

    auroc: Estimate
    missed: dict[float, Estimate]  # at each rate of false rejects


def rank(good: np.ndarray, bad: np.ndarray, seed: int = 0) -> Ranking:
    rng = np.random.default_rng(seed)
    resamples = int(np.clip(_MOST_DRAWS // (len(good) + len(bad)), 200, _RESAMPLES))
    draws = [_figures(rng.choice(good, len(good)), rng.choice(bad, len(bad))) for _ in range(resamples)]
    auroc, *missed = map(Estimate, _figures(good, bad), *np.quantile(draws, (0.025, 0.975), axis=0).tolist())
    return Ranking(auroc, dict(zip(RATES, missed, strict=True)))


def _figures(good: np.ndarray, bad: np.ndarray) -> list[float]:
    good, bad = np.sort(good), np.sort(bad)
    auroc = np.mean([np.searchsorted(good, bad, side) for side in ("left", "right")]) / len(good)  # a tie counts half
    return [float(auroc), *(float(np.mean(bad <= cut)) for cut in np.quantile(good, 1 - np.array(RATES)))]


def confusion(good: np.ndarray, bad: np.ndarray) -> list[list[int]]:
    """Good fruit, then defective ones: how many were accepted, and how many rejected."""
    return [[int(np.sum(scores <= 1)), int(np.sum(~(scores <= 1)))] for scores in (good, bad)]


def classification(good: np.ndarray, bad: np.ndarray) -> dict[str, dict[str, float]]:
    """Precision, recall, F1 and support for each class."""
    from sklearn.metrics import classification_report

    truth, verdicts = np.arange(len(good) + len(bad)) >= len(good), ~(np.concatenate([good, bad]) <= 1)
    names = ["good", "defective"]
    report = classification_report(truth, verdicts, target_names=names, output_dict=True, zero_division=0)
    return {name: report[name] for name in names}
