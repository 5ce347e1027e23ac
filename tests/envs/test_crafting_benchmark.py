"""The parts of the Craftax benchmark on which its figures rest."""

import importlib
from types import SimpleNamespace

import numpy as np
import pytest

jax = pytest.importorskip("jax")
pytest.importorskip("craftax")
pytest.importorskip("optax")


@pytest.fixture
def benchmark(request, monkeypatch):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return importlib.import_module


def test_the_score_is_the_geometric_mean_of_the_rates(benchmark):
    episodes = np.zeros((100, 22), bool)
    episodes[:99, :11] = True
    assert benchmark("crafting_game").summarise(episodes)["score"] == pytest.approx(9)
    episodes[:80, 20] = episodes[:12, 19] = True
    result = benchmark("crafting_game").summarise(episodes)
    assert (result["iron_pickaxe"], result["diamond"]) == pytest.approx((80, 12))


def test_short_episodes_count_no_more_than_long_ones(benchmark, monkeypatch):
    crafting = benchmark("crafting")
    # Half of the games end at every step with nothing, and the rest once a rollout with all.
    is_long = np.arange(crafting.ENVS) % 2 == 0
    done = ~is_long | (np.arange(crafting.ROLLOUT) == 0)[:, None]
    steps = SimpleNamespace(done=done, achievements=np.tile(is_long[:, None], (len(done), 1, 22)))
    player = SimpleNamespace(play=lambda weights: (steps, None))
    monkeypatch.setattr(crafting, "Player", lambda ppo, key: player)
    assert crafting.evaluate(None, None, None, episodes=256)["diamond"] == 50


@pytest.mark.parametrize(("shape", "axis"), [((3, 4096), 1), ((2,), 0), ((32, 16), 0)])
def test_the_quicker_cumsum_gives_the_same_sums(benchmark, shape, axis):
    x = np.random.default_rng(0).integers(9, size=shape).astype(np.float32)
    found = jax.jit(benchmark("crafting_game").cumsum_in_blocks, static_argnums=1)(x, axis)
    np.testing.assert_array_equal(found, x.cumsum(axis))


def test_the_network_sees_from_the_players_heading(benchmark):
    from craftax.craftax_classic.constants import Action

    network = benchmark("crafting_network")
    square = np.eye(21)[np.random.default_rng(0).integers(21, size=(7, 7))]
    moves = [Action[name].value for name in ("UP", "RIGHT", "DOWN", "LEFT")]
    observations = np.zeros((4, 1345), np.float32)
    for turns, row in enumerate(observations):
        row[:1323] = np.pad(np.rot90(square, -turns), [(0, 0), (1, 1), (0, 0)]).ravel()
        row[1339 + moves[turns] - 1] = 1
    features, actions = jax.jit(network.perceive)(observations)
    sides = np.asarray(features[:, : 4 * network.SIDE])
    np.testing.assert_allclose(sides, sides[[0] * 4], atol=1e-5)
    assert actions.tolist() == [[0, *np.roll(moves, -n), *range(5, 17)] for n in range(4)]
