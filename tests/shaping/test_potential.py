import math
from itertools import pairwise

import numpy as np
import pytest

from planshape import InputError
from planshape.shaping.potential import (
    broken_conditions,
    default_base,
    exploration_horizon,
    potentials,
)


def test_the_paper_s_formulas():
    assert potentials("linear", 4, goal_reward=600) == (0, 150, 300, 450, 600)
    assert potentials("exponential", 3, goal_reward=2) == (2 / 32768, 2 / 1024, 2 / 32, 2)
    assert potentials("exponential", 2, base=2) == (0.25, 0.5, 1)
    assert potentials("none", 2) == (0, 0, 0)


@pytest.mark.parametrize("kind", ["linear", "exponential"])
def test_an_empty_plan_has_no_potential(kind):
    assert potentials(kind, 0) == (0,)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("goal_reward", [1e-3, 1, 600])
@pytest.mark.parametrize("size", [1, 25, 26, 204, 205, 1000, 20_000])
def test_the_default_base_keeps_every_level_distinct(size, goal_reward, dtype):
    levels = np.array(potentials("exponential", size, goal_reward, dtype=dtype), dtype)
    assert levels[0] >= np.finfo(dtype).smallest_normal
    assert all(low < high for low, high in pairwise(levels))


def test_the_default_base_is_the_largest_that_does():
    assert default_base(204) == default_base(25, dtype="float32") == 32
    assert default_base(1022) == pytest.approx(2)
    assert broken_conditions("exponential", 1000, gamma=0.99) == []


def test_the_horizon_is_where_the_discounted_shaping_sums_to_zero():
    before, after, gamma = 0.125, 1.0, 0.5
    assert exploration_horizon(before, after, gamma) == pytest.approx(2)
    waiting = sum(gamma**n * (gamma - 1) * after for n in (1, 2))
    assert gamma * after - before + waiting == 0
    assert exploration_horizon(0, 1, 0.9) == exploration_horizon(1, 2, 1) == math.inf


@pytest.mark.parametrize(
    ("kind", "size", "gamma", "base", "expected"),
    [
        ("linear", 99, 0.99, None, []),
        ("linear", 100, 0.99, None, ["equation 5"]),
        ("exponential", 5, 0.5, 2.01, []),
        ("exponential", 5, 0.5, 2, ["equation 10"]),
        ("exponential", 300, 0.99, 32, ["underflow"]),
    ],
)
def test_broken_conditions_are_named(kind, size, gamma, base, expected):
    found = broken_conditions(kind, size, gamma, base)
    assert all(name in sentence for name, sentence in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    "options",
    [{"kind": "lineal"}, {"goal_reward": 0}, {"goal_reward": math.nan}, {"base": 1}, {"base": "2"}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        potentials(**{"kind": "exponential", "size": 3} | options)
