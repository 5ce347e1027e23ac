"""A metric of each run over training, at x values that all the runs share."""

from typing import NamedTuple

import numpy as np

from planshape.experiments.specification.figure import Figure
from planshape.experiments.storage.records import StoredRun
from planshape.experiments.storage.study import StoredVariant
from planshape.learning.engine.arrays import Array

LAST_SHARE = 0.1
"""The final value of a metric of episodes is its mean over this last share of training."""


class Curves(NamedTuple):
    x: Array
    y: Array
    """A row for each run: NaN before its first measurement, and its last value after its end."""
    final: Array
    """For each run: the last policy's value, or the mean over the last tenth of training."""
    revisions: list[float]
    """Where on the x axis any run revised its model."""


def series(run: StoredRun, figure: Figure) -> tuple[Array, Array]:
    """Each measurement of a run, and when it was made."""
    _, source, column = figure.metric
    if source == "curve":
        curve = run.curve()
        return curve[figure.x.removesuffix("s")], curve[column] * figure.scale
    episodes = run.episodes()
    x = episodes["step"] if figure.x == "steps" else np.arange(1, len(episodes) + 1)
    kept = episodes["probe"] if source == "probes" else slice(None)
    return x[kept], episodes[column][kept] * float(figure.scale)


def mean_between(x: Array, y: Array, start: float, stop: float) -> float:
    """The mean of the measurements after `start` and up to `stop`, or NaN if there are none."""
    inside = y[(start < x) & (x <= stop)]
    return float(inside.mean()) if len(inside) else np.nan


def means_between(variant: StoredVariant, figure: Figure, start: float, stop: float) -> Array:
    """`mean_between` for each run of a variant."""
    return np.array([mean_between(*series(run, figure), start, stop) for run in variant.runs()])


def curves_of(variant: StoredVariant, figure: Figure, logarithmic: bool = False) -> Curves:
    """The runs' curves: checkpoints as they are, or episodes averaged in bins."""
    ends = variant.values(figure.x)
    if not len(ends):
        return Curves(np.zeros(0), np.zeros((0, 0)), np.zeros(0), [])
    points = shared_points(variant, figure, logarithmic)
    rows, final, revisions = np.zeros((len(ends), len(points))), np.zeros(len(ends)), []
    for number, (run, end) in enumerate(zip(variant.runs(), ends, strict=False)):
        x, y = series(run, figure)
        if figure.metric.source == "curve":
            final[number] = y[-1]
        else:
            final[number] = mean_between(x, y, end * (1 - LAST_SHARE), end)
            x, y = _binned(x, y, points)
        rows[number] = held_at(points, x, y)
        changes = run.record["revised"]["changes"] if "revised" in run.record else ()
        revisions += [change[figure.x.removesuffix("s")] for change in changes]
    return Curves(points, rows, final, revisions)


def held_at(points: Array, x: Array, y: Array) -> Array:
    """The latest measurement at each of the points, or NaN before the first."""
    if len(x) == len(points) and np.all(abs(x - points) <= 1):
        return y  # A learner may pass a checkpoint by a step.
    held: Array = np.append(np.nan, y)[np.searchsorted(x, points, side="right")]
    return held


def shared_points(variant: StoredVariant, figure: Figure, logarithmic: bool = False) -> Array:
    end = variant.values(figure.x).max(initial=1)
    if figure.metric.source == "curve":
        longest = next((run for run in variant.runs() if run.record[figure.x] == end), None)
        return np.unique(series(longest, figure)[0]) if longest else np.zeros(1)
    if logarithmic:
        return np.unique(np.geomspace(1, end, figure.bins).round())
    return np.linspace(0, end, figure.bins + 1)[1:]


def _binned(x: Array, y: Array, edges: Array) -> tuple[Array, Array]:
    """The mean in each bin that has a measurement."""
    bins = np.searchsorted(edges, x)
    counts = np.bincount(bins, minlength=len(edges))
    sums = np.bincount(bins, y, minlength=len(edges))
    return edges[counts > 0], sums[counts > 0] / counts[counts > 0]
