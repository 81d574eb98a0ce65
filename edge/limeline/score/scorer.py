"""From the graph's outputs to a score, in the same way for teaching, stills and the belt."""

from collections.abc import Sequence

import numpy as np

from limeline.model.manifest import Limit


class Density:
    """A Gaussian kernel density estimate, summed exactly and in log space.

    scikit-learn's trees approximate the sum, and are far off in this many dimensions.
    """

    def __init__(self, points: np.ndarray, bandwidth: float) -> None:
        self.points, self.bandwidth = points.astype(np.float32), bandwidth
        count, dimensions = points.shape
        self._centre = self.points.mean(axis=0)  # keeps the squares small enough for float32
        scaled = (self.points - self._centre) / np.float32(bandwidth)
        self._scaled, self._half_squares = np.ascontiguousarray(scaled.T), (scaled**2).sum(axis=1) / 2
        self.log_peak = -dimensions / 2 * np.log(2 * np.pi * bandwidth**2)  # that of one kernel, which none can exceed
        self._log_norm = np.log(count) - self.log_peak

    def log_density(self, latent: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):  # a broken latent gives NaN, which never accepts
            scaled = (latent - self._centre) / np.float32(self.bandwidth)
            exponents = scaled @ self._scaled - self._half_squares
            peak = exponents.max(axis=1)
            total = np.exp(np.maximum(exponents - peak[:, None], -50)).sum(axis=1)
            return peak - (scaled**2).sum(axis=1) / 2 + np.log(total) - self._log_norm


def measure(errors: np.ndarray, latent: np.ndarray, density: Density) -> np.ndarray:
    """One row of figures for each crop: the graph's errors, then the log density."""
    return np.column_stack([errors, density.log_density(latent)]).astype(np.float64)


def extremes(figures: np.ndarray) -> np.ndarray:
    """Each measure's least and greatest over a fruit's views: enough to score it under any thresholds."""
    return np.array([figures.min(axis=0), figures.max(axis=0)], np.float32)


class Scorer:
    """Scales each test so that the median good fruit is 0 and the threshold is 1."""

    def __init__(self, limits: Sequence[Limit], measures: Sequence[str]) -> None:
        self.reasons = [limit.reason for limit in limits]
        self._general = [limit.measure == "log_density" for limit in limits]
        self._columns = [measures.index(limit.measure) for limit in limits]
        self._medians = np.array([limit.median for limit in limits])
        self._spans = np.array([limit.threshold - limit.median for limit in limits])

    def tests(self, figures: np.ndarray) -> np.ndarray:
        """A score for each crop and test. All of a crop's are NaN if any of its figures is not finite."""
        scores = (figures[:, self._columns] - self._medians) / self._spans
        scores[~np.isfinite(figures).all(axis=1)] = np.nan
        return scores

    def reason(self, tests: np.ndarray) -> str:
        """Why a fruit with these scores fails. Most defects upset the density, so any other failed test says more."""
        telling = np.where(self._general, -np.inf, tests)
        return self.reasons[int((telling if telling.max() > 1 else tests).argmax())]

    def scores(self, figures: np.ndarray) -> np.ndarray:
        return self.tests(figures).max(axis=1)

    def of_extremes(self, fruit: np.ndarray) -> np.ndarray:
        """The score of each fruit, from its `extremes`."""
        worst = np.full(len(fruit), -np.inf)
        for column, median, span in zip(self._columns, self._medians, self._spans, strict=True):
            worst = np.maximum(worst, (fruit[:, int(span > 0), column] - median) / span)
        return worst
