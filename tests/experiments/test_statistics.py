import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from planshape.experiments.reporting.statistics import censored_median, iqm_band, mean_and_error

samples = st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30).map(np.array)


@given(samples)
def test_the_mean_error_and_iqm_are_scipys(values):
    column = np.append(values, np.nan)[:, None]
    mean, error = mean_and_error(column)
    assert mean.item() == pytest.approx(values.mean(), abs=1e-6)
    assert error.item() == pytest.approx(np.std(values, ddof=1) / len(values) ** 0.5, abs=1e-6)
    assert iqm_band(column).centre.item() == pytest.approx(stats.trim_mean(values, 0.25), abs=1e-6)


@pytest.mark.parametrize("size", [10, 400])
def test_the_bootstrap_interval_is_scipys_but_for_chance(size):
    values = np.random.default_rng(1).exponential(size=(size, 3))
    band = iqm_band(values)
    low, high = stats.bootstrap(
        (values,),
        lambda x, axis: stats.trim_mean(x, 0.25, axis),
        method="percentile",
        random_state=2,
    ).confidence_interval
    assert np.all(abs(band.low - low) < 0.08 * (high - low))
    assert np.all(abs(band.high - high) < 0.08 * (high - low))


def test_one_run_has_no_interval():
    assert np.isnan(mean_and_error(np.ones((1, 1)))[1]) and np.isnan(iqm_band(np.ones((1, 1))).low)


@pytest.mark.parametrize(
    ("times", "median"),
    [
        ([10, 20, None], 20),
        ([None, 30, 10, 20], 25),
        ([10, None], None),
        ([None], None),
        ([], None),
    ],
)
def test_an_unsolved_run_counts_as_the_slowest(times, median):
    assert censored_median(times) == median
