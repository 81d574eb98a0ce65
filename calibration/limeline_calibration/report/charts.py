"""The paper's figures, and the curve of false rejects against missed defects."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from limeline.model.manifest import Limit
from limeline_calibration.measurements import Measurements

_COLOURS = {"good": "#2a7f62", "defective": "#d1495b"}
_AXES = {"reconstruction_error": "Reconstruction error", "log_density": "Log density"}
Chart = tuple[str, bytes]


def charts(good: Measurements, bad: Measurements | None, limits: list[Limit], old: Sequence[Limit] = ()) -> list[Chart]:
    groups = {"good": good, **({"defective": bad} if bad else {})}
    # Each fruit is drawn as its deciding view.
    points = {name: figures.values[figures.worst_views(limits)][:, [0, -1]] for name, figures in groups.items()}
    spans = [_span(np.vstack(list(points.values()))[:, n], limits, measure) for n, measure in enumerate(_AXES)]
    found = [_histogram(points, column, spans[column], limits, old) for column in (0, 1)]
    found.append(_scatter(points, spans, limits))
    found.append(_trade_off(good.scores(limits), bad.scores(limits)) if bad else _rejected(good.scores(limits)))
    return found


def loss_curve(losses: np.ndarray) -> Chart:
    axes = _axes("Epoch", "Mean squared error")
    axes.plot(np.arange(len(losses)) + 1, losses, label=["training", "validation"])
    return "Loss while training", _png(axes)


def _span(values: np.ndarray, limits: list[Limit], measure: str) -> tuple[float, float]:
    """Wide enough for the thresholds, but not so wide that a few far defects squeeze all else into a line."""
    own = [limit for limit in limits if limit.measure == measure]
    reach = 5 * max(abs(limit.threshold - limit.median) for limit in own)
    shown = [*np.clip([values.min(), values.max()], own[0].median - reach, own[0].median + reach)]
    shown += [limit.threshold for limit in own]
    margin = 0.04 * (max(shown) - min(shown))
    return min(shown) - margin, max(shown) + margin


def _histogram(
    points: dict[str, np.ndarray], column: int, span: tuple[float, float], limits: list[Limit], old: Sequence[Limit]
) -> Chart:
    measure, label = list(_AXES.items())[column]
    axes = _axes(f"{label} (the end bars hold all beyond them)", "Fruit")
    for name, values in points.items():
        axes.hist(np.clip(values[:, column], *span), 50, range=span, color=_COLOURS[name], alpha=0.65, label=name)
    for name, style, some in (("threshold", "-", limits), ("old threshold", ":", old)):
        for count, limit in enumerate(limit for limit in some if limit.measure == measure):
            axes.axvline(limit.threshold, color="black", linestyle=style, label=None if count else name)
    return label, _png(axes)


def _scatter(points: dict[str, np.ndarray], spans: list[tuple[float, float]], limits: list[Limit]) -> Chart:
    axes, bounds = _axes(*_AXES.values()), [list(span) for span in spans]
    for limit in limits:
        if limit.measure in _AXES:
            bounds[list(_AXES).index(limit.measure)][limit.threshold > limit.median] = limit.threshold
    (left, right), (bottom, top) = bounds
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, color="#dcefdc", label="accept region"))
    for name, values in points.items():
        inside = (np.clip(values[:, column], *span) for column, span in enumerate(spans))
        axes.plot(*inside, ".", color=_COLOURS[name], alpha=0.6, markersize=5, label=name, clip_on=False)
    axes.set(xlim=spans[0], ylim=spans[1])
    return "Error against density", _png(axes)


def _trade_off(good: np.ndarray, bad: np.ndarray) -> Chart:
    axes, cuts = _axes("Good fruit rejected", "Defects missed"), np.sort(good)[::-1]
    missed = np.searchsorted(np.sort(bad), cuts, "right") / len(bad)
    axes.step(
        np.arange(len(cuts)) / len(cuts), missed, where="post", color=_COLOURS["defective"], label="any threshold"
    )
    axes.plot(np.mean(good > 1), np.mean(bad <= 1), "ko", label="this threshold", clip_on=False)
    axes.set(xlim=(0, max(0.2, 1.2 * np.mean(good > 1))), ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return "False rejects against missed defects", _png(axes)


def _rejected(good: np.ndarray) -> Chart:
    axes, cuts = _axes("Threshold on the score", "Good fruit rejected"), np.sort(good)[::-1]
    axes.step(cuts, np.arange(len(cuts)) / len(cuts), color=_COLOURS["good"], label="good")
    axes.axvline(1, color="black", label="threshold")
    axes.set(xlim=(0, 2), ylim=(0, 0.5))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return "False rejects (misses are unknown until defects are tried)", _png(axes)


def _axes(x: str, y: str) -> Axes:
    figure = Figure((5.6, 3.7), dpi=130)
    figure.subplots_adjust(0.14, 0.14, 0.96, 0.96)
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    axes.legend(loc="best", framealpha=0.8)
    content = io.BytesIO()
    axes.figure.figure.savefig(content, format="png")
    return content.getvalue()
