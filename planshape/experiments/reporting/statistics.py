"""Statistics over runs. Runs are rows, and NaN is a value that a run does not have."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array

RESAMPLES = 2000
CONFIDENCE = 0.95
_DRAWS_AT_ONCE = 500_000


class Band(NamedTuple):
    """An estimate for each column, and its interval."""

    centre: Array
    low: Array
    high: Array


def mean_and_error(values: Array) -> tuple[Array, Array]:
    """The mean, and its standard error, which is NaN for a single run."""
    runs = np.isfinite(values).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / runs
        variance = np.nansum((values - mean) ** 2, axis=0) / (runs - 1)
        return mean, np.sqrt(variance / runs)


def iqm_band(values: Array) -> Band:
    """The mean of the middle half, with a percentile bootstrap (Agarwal et al. 2021)."""
    band = np.full((3, values.shape[1]), np.nan)
    ranked, runs = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    for size in np.unique(runs[runs > 0]).tolist():
        sample = ranked[:size, runs == size]
        band[0, runs == size] = sample[size // 4 : size - size // 4].mean(axis=0)
        if size > 1:
            tails = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
            band[1:, runs == size] = np.quantile(_resampled_iqms(sample), tails, axis=0)
    return Band(*band)


def _resampled_iqms(ranked: Array) -> Array:
    """The IQMs of bootstrap samples. Drawing ranks lets one sort serve every column."""
    size, generator, iqms = len(ranked), np.random.default_rng(0), []
    batch = max(1, _DRAWS_AT_ONCE // size)
    for done in range(0, RESAMPLES, batch):
        rows = min(batch, RESAMPLES - done)
        ranks = np.sort(generator.integers(size, size=(rows, size), dtype=np.int32), axis=1)
        middle = ranks[:, size // 4 : size - size // 4] + size * np.arange(rows)[:, None]
        draws = np.bincount(middle.ravel(), minlength=rows * size).reshape(rows, size)
        iqms.append(draws.astype(float) @ ranked / middle.shape[1])
    return np.concatenate(iqms)


def censored_quantile(times: Sequence[float | None] | Array, share: float) -> float | None:
    """A quantile of times, where None means "never": later than all, and a possible answer."""
    ranked = np.sort(np.array(times, dtype=float))
    if not len(ranked):
        return None
    place = share * (len(ranked) - 1)
    below, above = ranked[math.floor(place)], ranked[math.ceil(place)]
    return None if math.isnan(above) else float(below + (above - below) * (place % 1))


def censored_median(times: Sequence[float | None] | Array) -> float | None:
    return censored_quantile(times, 0.5)
