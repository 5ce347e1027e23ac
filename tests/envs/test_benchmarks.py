"""The PPO benchmark measures what it says it does."""

import importlib

import gymnasium as gym
import numpy as np
import pytest


@pytest.fixture
def benchmark(request, monkeypatch):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(
    "name",
    [
        "DoorKey-8x8",
        "UnlockPickup",
        "BlockedUnlockPickup",
        "KeyCorridorS4R3",
        "ObstructedMaze-2Dlhb",
    ],
)
def test_the_fast_view_is_minigrids_own(benchmark, name):
    fast = benchmark("fast_view").FastView(gym.make(f"MiniGrid-{name}-v0"))
    plain = gym.make(f"MiniGrid-{name}-v0")
    np.testing.assert_equal(fast.reset(seed=0), plain.reset(seed=0))
    for action in np.random.default_rng(0).integers(7, size=2000):
        step = plain.step(action)
        np.testing.assert_equal(fast.step(action), step)
        if step[2] or step[3]:
            np.testing.assert_equal(fast.reset(), plain.reset())
