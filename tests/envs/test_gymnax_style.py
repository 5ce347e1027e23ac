"""The JAX wrapper gives what `PlanShaping` gives, across the env's automatic resets."""

from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, plan, shaped

from planshape import GymnaxPlanShaping, InputError

jax = pytest.importorskip("jax")
jnp = jax.numpy

LIMIT = 5
ACTIONS = np.random.default_rng(0).choice([RIGHT] * 6 + [LEFT, STAY, QUIT], (4, 60))


class State(NamedTuple):
    cell: int
    time: int


class Unreset:
    """The corridor with a time limit, in the manner of Craftax: one flag, and no reset."""

    default_params = None

    def reset(self, key, params=None):
        return self.reset_env(key, params)

    def step(self, key, state, action, params=None):
        observation, state, reward, terminated, info = self.step_env(key, state, action, params)
        return observation, state, reward, terminated | (state.time == LIMIT), info

    def reset_env(self, key, params):
        return jnp.ones(1), State(jnp.int32(1), jnp.int32(0))

    def step_env(self, key, state, action, params):
        cell = jnp.maximum(0, state.cell + (action == RIGHT) - (action == LEFT))
        won = cell == 4
        return cell[None] * 1.0, State(cell, state.time + 1), 2.5 * won, won | (action == QUIT), {}


def select(mask, chosen, other):
    return jax.tree.map(lambda a, b: jax.lax.select(mask, a, b), chosen, other)


class OneFlag(Unreset):
    def step(self, key, state, action, params=None):
        *now, reward, done, info = super().step(key, state, action, params)
        return *select(done, self.reset_env(key, params), tuple(now)), reward, done, info


class TwoFlags(Unreset):
    def step(self, key, state, action, params=None):
        observation, state, reward, terminated, info = self.step_env(key, state, action, params)
        truncated = state.time == LIMIT
        now = select(terminated | truncated, self.reset_env(key, params), (observation, state))
        return *now, reward, terminated, truncated, {**info, "final_observation": observation}


class Resetting:
    """A wrapper that resets its env, as Craftax's users write."""

    def __init__(self, env):
        self._env = env

    def __getattr__(self, name):
        return getattr(self._env, name)

    def step(self, key, state, action, params=None):
        *now, reward, done, info = self._env.step(key, state, action, params)
        return *select(done, self._env.reset(key, params), tuple(now)), reward, done, info


def labeller(state, observation, info):
    return {f"(at c{cell})": state.cell == cell for cell in range(5)}


def shape(env, labeller=labeller, **options):
    return GymnaxPlanShaping(env, plan(), labeller, gamma=0.5, **options)


def rollout(env, actions, params=None):
    """Observations, rewards and infos, under `jit`, `vmap` and `scan`."""

    def run(key, actions):
        def step(state, inputs):
            observation, state, reward, *_, info = env.step(inputs[0], state, inputs[1], params)
            return state, (observation, reward, info)

        inputs = jax.random.split(key, len(actions)), actions
        return jax.lax.scan(step, env.reset(key, params)[1], inputs)[1]

    return jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), len(actions)), actions)


def expected(actions, **options):
    """What `PlanShaping` gives at each step: the reward, the report and the next progress."""
    limited = gym.wrappers.TimeLimit(Corridor(), LIMIT)
    env = shaped(limited, observe_progress=True, **options)
    env.reset(options={"cell": 1})
    for action in actions:
        observation, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, _ = env.reset(options={"cell": 1})
        yield reward, info["planshape"], observation["progress"]


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda **options: shape(TwoFlags(), **options), {}),
        (lambda **options: shape(TwoFlags(), **options), {"truncation": "terminal"}),
        (lambda **options: shape(TwoFlags(), **options), {"head_start": 50}),
        (lambda **options: shape(TwoFlags(), **options), {"head_start": True}),
        (lambda truncation, **rest: shape(OneFlag(), **rest), {"truncation": "terminal"}),
        (
            lambda **options: shape(Resetting(Unreset()), **options),
            {"head_start": 50, "truncation": "terminal"},
        ),
        (lambda **options: Resetting(shape(Unreset(), **options)), {"truncation": "terminal"}),
    ],
)
def test_it_is_shaped_as_a_gymnasium_env_would_be(make, options):
    observations, rewards, infos = rollout(make(observe_progress=True, **options), ACTIONS)
    reports = jax.tree.map(np.asarray, infos["planshape"])
    for env, actions in enumerate(ACTIONS):
        wanted_rewards, wanted, progress = zip(*expected(actions, **options), strict=True)
        np.testing.assert_allclose(rewards[env], wanted_rewards, atol=1e-6)
        np.testing.assert_allclose(observations[env, :, 1:], progress)
        for key, values in reports.items():
            column = [report[key] for report in wanted]
            if key in ("achieved", "undone"):
                assert [tuple(np.flatnonzero(row)) for row in values[env]] == column
            else:
                np.testing.assert_allclose(values[env], column, atol=1e-6)


def test_a_reset_of_the_env_s_own_making_begins_a_new_episode():
    class Pooled(Unreset):
        def step(self, key, state, action, params=None):
            *now, reward, done, info = super().step(key, state, action, params)
            return *select(done, first, tuple(now)), reward, done, info

    first = Unreset().reset(None)
    _, rewards, _ = rollout(shape(Pooled()), np.array([[RIGHT] * 6]))
    assert rewards[0].tolist() == [0, -0.125, 1.75] * 2


def test_a_head_start_with_no_step_count_goes_when_progress_has_stalled_for_good():
    *_, infos = rollout(shape(TwoFlags(), head_start=True), jnp.full((1, 300_000), STAY))
    weights = np.asarray(infos["planshape"]["head_start"][0])
    assert (weights[10_000], weights[-1]) == (1, 0)


def test_the_final_observation_has_the_final_progress():
    env = shape(TwoFlags(), observe_progress=True)
    observations, _, infos = rollout(env, np.array([[RIGHT] * 3]))
    assert observations[0, -1].tolist() == [1, 0.25, 1, 0, 0, 0]
    assert infos["final_observation"][0, -1].tolist() == [4, 1, 1, 1, 1, 1]


def test_a_gymnax_env_under_its_wrappers_plays_as_it_does_unshaped():
    gymnax = pytest.importorskip("gymnax")
    purerl = pytest.importorskip("gymnax.wrappers.purerl")

    def quarters(state, observation, info):
        return {f"(at c{cell})": abs(state.theta) // 0.06 == cell for cell in range(5)}

    env, params = gymnax.make("CartPole-v1")
    env = purerl.LogWrapper(purerl.FlattenObservationWrapper(env))
    wrapped = GymnaxPlanShaping(env, plan(), quarters, gamma=1, observe_progress=True)
    actions = np.ones((2, 40), int)
    observations, rewards, infos = rollout(wrapped, actions, params)
    bare_observations, bare_rewards, bare_infos = rollout(env, actions, params)
    assert wrapped.observation_space(params).contains(observations[0, 0])
    np.testing.assert_allclose(observations[..., :4], bare_observations, atol=1e-5)
    np.testing.assert_array_equal(
        infos["returned_episode_returns"], bare_infos["returned_episode_returns"]
    )
    gain, ends = np.cumsum(rewards - bare_rewards, axis=1), np.asarray(infos["terminated"])
    assert ends.sum() >= 6 and not gain[ends].any() and gain.max() >= 0.5
    assert (infos["planshape"]["step"][ends] >= 3).all()


def test_a_misspelt_atom_is_an_error_while_tracing():
    env = shape(OneFlag(), lambda state, *_: {"(att c0)": state.cell == 0})
    with pytest.raises(InputError, match="did you mean 'at'"):
        jax.jit(env.reset)(jax.random.key(0))


class Rewarding(Resetting):
    def __init__(self, env, change):
        self._env, self.change = env, change

    @partial(jax.jit, static_argnums=0)
    def step(self, key, state, action, params=None):
        observation, state, reward, *rest = self._env.step(key, state, action, params)
        return observation, state, self.change(reward), *rest


@pytest.mark.parametrize("change", [jnp.sign, lambda reward: jnp.clip(reward, -9, 9)])
def test_a_wrapper_outside_may_not_change_the_reward(change):
    env = Resetting(Rewarding(Rewarding(shape(Unreset()), jnp.float32), change))
    for _ in range(2):
        with pytest.raises(InputError, match=r"inside: GymnaxPlanShaping\(Rewarding\(env\)"):
            rollout(env, ACTIONS)


def test_a_logger_outside_keeps_the_rewards_and_is_told_where_to_go():
    purerl = pytest.importorskip("gymnax.wrappers.purerl")
    with pytest.warns(UserWarning, match=r"GymnaxPlanShaping\(LogWrapper\(env\)"):
        _, rewards, _ = rollout(purerl.LogWrapper(shape(TwoFlags())), np.array([[RIGHT] * 3]))
    assert rewards[0].tolist() == [0, -0.125, 1.75]


def test_a_head_start_needs_the_resets_inside():
    with pytest.raises(InputError, match="resets it inside"):
        rollout(Resetting(shape(Unreset(), head_start=9)), ACTIONS)


@pytest.mark.parametrize(
    ("env", "message"),
    [(Corridor, r"use planshape\.PlanShaping"), (lambda: Resetting(shape(Unreset())), "another")],
)
def test_the_wrong_env_is_refused(env, message):
    with pytest.raises(InputError, match=message):
        shape(env())
