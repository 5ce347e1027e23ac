"""Gymnasium envs as tasks: read as tables where that is safe, and stepped where it is not."""

import itertools
from random import Random

import gymnasium as gym
import numpy as np
import pytest

from planshape import InputError, World, load_task
from planshape.envs.blackbox import BlackBox
from planshape.envs.doorkey import full_state
from planshape.envs.minigrid import doorkey
from planshape.worlds.enumeration import enumerate_world
from planshape.worlds.optimal import optimal_value, solve

MODEL = (
    "(define (domain d) (:predicates (far)) (:action go :effect (far)))",
    "(define (problem p) (:domain d) (:init) (:goal (far)))",
)


def no_atoms(env, observation, info):
    return []


def opened(env, labeller=no_atoms, **options):
    return load_task(*MODEL, env=env, labeller=labeller, **options).open(0)


class Scripted(gym.Env):
    """Each step gives what it was told to."""

    observation_space = gym.spaces.Box(-9, 9, (1,), np.float32)

    def __init__(self, at=1.0, reward=0.0, terminated=False, info=None, first=0):
        self.action_space = gym.spaces.Discrete(3, start=first)
        self.result = np.float32([at]), reward, terminated, False, info or {}
        self.taken = []

    def reset(self, *, seed=None, options=None):
        return np.float32([0]), {}

    def step(self, action):
        self.taken.append(action)
        return self.result


def one_step(success=None, **script):
    box = opened(
        Scripted, lambda env, at, info: {"(far)": at[0] == 5}, success=success, parameters=script
    )
    box.reset(0)
    return box.step(0)


@pytest.mark.parametrize(
    ("script", "success"),
    [
        ({"at": 5, "reward": -1}, True),
        ({"reward": 1, "terminated": True}, False),
        ({"reward": -1, "terminated": True, "info": {"is_success": True}}, True),
        ({"at": 5, "info": {"success": np.False_}}, False),
        ({"at": 5, "info": {"success": False}, "success": "goal"}, True),
        ({"reward": 1, "terminated": True, "success": "reward"}, True),
        ({"at": 5, "reward": 1, "success": "reward"}, False),
        ({"at": 2, "success": lambda env, at, info: at[0] == 2}, True),
    ],
)
def test_success_is_the_rule_asked_for_or_else_the_envs_flag_or_else_the_goal(script, success):
    assert one_step(**script)[4] is success


def test_a_mask_limits_the_actions_and_an_empty_one_terminates():
    assert one_step(info={"action_mask": [True, False, True]})[0].actions == (0, 2)
    assert one_step(info={"action_mask": np.zeros(3)})[2] is True
    with pytest.raises(InputError, match="each of the 3 actions"):
        one_step(info={"action_mask": [1, 0]})


def test_actions_count_from_the_spaces_start():
    box = opened(Scripted(first=-1))
    box.reset(0)
    box.step(0)
    assert box.env.taken == [-1]


def test_each_copy_of_a_users_env_is_its_own():
    env = Scripted()
    box = opened(env)
    other = box.copy()
    box.reset(0)
    box.step(2)
    assert (env.taken, box.env.taken, other.env.taken) == ([], [2], [])


def test_a_function_that_returns_one_env_every_time_has_it_copied():
    env = Scripted()
    box = opened(lambda: gym.Wrapper(env))
    assert len({id(each.unwrapped) for each in (env, box.env, box.copy().env)}) == 3


class Rebuilt(Scripted, gym.utils.EzPickle):
    """Like MuJoCo's and Atari's envs, it is copied by calling its constructor again."""

    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        Scripted.__init__(self)
        self.length = 3


def test_a_copy_that_would_lose_a_change_is_refused():
    env = gym.wrappers.TimeLimit(Rebuilt(), 5)
    assert opened(env).env.unwrapped.length == 3
    env.unwrapped.length = 10
    with pytest.raises(InputError, match="does not keep its `length`"):
        opened(env)


def test_functions_that_would_read_the_original_and_not_the_copy_are_refused():
    env = Scripted()
    counting = gym.wrappers.TransformReward(env, lambda reward: len(env.taken))
    for given, labeller in [(counting, no_atoms), (env, lambda *_: {"(far)": bool(env.taken)})]:
        with pytest.raises(InputError, match="runs use copies"):
            opened(given, labeller)


def test_an_object_that_makes_the_env_and_labels_it_reads_each_run_s_own():
    class Game:
        def make(self):
            self.env = Scripted()
            return self.env

        def label(self, *given):
            return {"(far)": bool(self.env.taken)}

    game = Game()
    box = opened(game.make, game.label)
    other = box.copy()
    box.reset(0)
    assert (box.step(0)[0].label, other.reset(0).label) == ({"(far)"}, set())


def test_a_reward_must_be_a_number():
    with pytest.raises(InputError, match="reward nan"):
        one_step(reward=float("nan"))


def test_whole_floats_are_discrete_and_fractions_are_continuous_without_a_state_function():
    for at, is_continuous in [(2.0, False), (0.5, True)]:
        box = opened(Scripted(at))
        box.reset(0)
        assert (box.step(0)[0].key, box.is_continuous) == ((at,), is_continuous)
    assert opened("CartPole-v1", state=lambda seen: np.abs(seen) < 1).reset(0).key == (True,) * 4


def test_a_continuous_action_reaches_the_env_as_its_space_has_it():
    env = Scripted()
    env.action_space = gym.spaces.Box(-1, 1, (1, 2), np.float32)
    box = opened(env)
    box.reset(0)
    box.step((0.5, -1))
    assert box.env.taken[0].tolist() == [[0.5, -1]] and box.env.taken[0] in env.action_space


def test_watchers_see_each_reset_and_step():
    box, seen = opened(Scripted()), []
    box.watchers.append(lambda action: seen.append((action, box.percept.key)))
    box.reset(0)
    box.step(1)
    assert seen == [(None, (0,)), (1, (1,))]


@pytest.mark.parametrize("role", ["labeller", "state"])
def test_a_function_that_raises_is_named(role):
    with pytest.raises(InputError, match="raised ZeroDivisionError"):
        opened("CartPole-v1", **{"state": len, role: lambda *given: 1 / 0})


def test_minigrids_dict_observations_have_keys():
    box = opened("MiniGrid-Empty-5x5-v0")
    start = box.reset(0).key
    keys = [box.step(0)[0].key for _ in range(4)]
    assert len(set(keys)) == 4
    assert keys[-1] == start


def test_frozen_lake_is_read_through_its_table():
    lake = opened("FrozenLake-v1", lambda env, cell, info: {"(far)": env.unwrapped.s > 7})
    assert (lake.label(7), lake.label(8)) == (set(), {"(far)"})
    assert optimal_value(lake, 1.0, horizon=100) == pytest.approx(0.74, abs=0.005)  # Gymnasium's.


@pytest.mark.parametrize(
    ("env_id", "start"), [("FrozenLake-v1", "@FFF"), ("CliffWalking-v1", "@CCCCCCCCCC*")]
)
def test_a_table_shows_the_agent(env_id, start):
    world = opened(env_id)
    (state,) = world.starts()
    assert world.render(state).split()[world.cell(state)[0]] == start


def test_taxi_has_300_starts_and_rain_is_in_its_table():
    dry, rainy = (
        load_task("taxi", parameters={"is_rainy": rain}).open(0) for rain in (False, True)
    )
    assert len(dry.starts()) == 300
    assert len(enumerate_world(dry).states) == 404  # As Gymnasium documents.
    assert (len(dry.outcomes(1, 0)), len(rainy.outcomes(1, 0))) == (1, 3)


def test_a_fickle_passenger_is_not_in_the_table_and_taxis_mask_is_only_advice():
    box = load_task("taxi", parameters={"fickle_passenger": True}).open(0)
    assert isinstance(box, BlackBox)
    assert box.reset(0).actions == range(6)


def patched_lake():
    env = gym.make("FrozenLake-v1")
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(0)
    return env


class Windy(type(gym.make("FrozenLake-v1").unwrapped)):
    def step(self, action):
        return super().step(0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: -reward),
        lambda: gym.wrappers.FlattenObservation(gym.make("FrozenLake-v1")),
        lambda: gym.wrappers.ClipReward(gym.make("planshape/Mario-v0"), 0, 0.5),
        Windy,
        patched_lake,
    ],
)
def test_an_env_that_departs_from_its_table_is_stepped(make):
    assert isinstance(opened(make), BlackBox)


TICKS = itertools.count()


@pytest.mark.parametrize("role", ["labeller", "success"])
@pytest.mark.parametrize(
    "holds",
    [
        lambda env, cell, info: next(TICKS) % 3 == 0,
        lambda env, cell, info: cell == 63 and env.unwrapped.lastaction == 2,
        lambda env, cell, info: cell == 62 and info["prob"] < 1,
        lambda env, cell, info: env._elapsed_steps > 90,
    ],
    ids=["a-counter", "the-last-action", "the-info", "the-clock"],
)
def test_a_function_that_reads_more_than_the_state_has_the_env_stepped(role, holds):
    function = holds if role == "success" else lambda *given: {"(far)": holds(*given)}
    assert isinstance(opened("FrozenLake8x8-v1", **{role: function}), BlackBox)


def test_a_labeller_is_given_the_type_that_the_env_gives():
    types = set()
    world = opened("CliffWalking-v1", lambda env, cell, info: types.add(type(cell)) or [])
    assert isinstance(world, World)
    assert types == {int}


class Remembers:
    """Whether the far corner of the large lake was visited, as in few random walks."""

    been = False

    def __call__(self, env, cell, info):
        self.been = cell == 55 or (self.been and cell != 0)
        return {"(far)": self.been}


def test_a_labeller_with_a_memory_is_stepped_and_each_copy_has_its_own():
    box = opened("FrozenLake8x8-v1", Remembers())
    box.reset(0)
    other = box.copy()
    assert other.labelling(None, 55, {}) == {"(far)"}
    assert box.labelling(None, 1, {}) == set()


def test_a_bundled_env_runs_as_its_world_with_its_slip():
    world = load_task("mario", env="planshape/Mario-v0", parameters={"slip": 0.1}).open(0)
    assert isinstance(world, World)
    expected = optimal_value(load_task("mario").open(0), 0.99, slip=0.1)
    assert optimal_value(world, 0.99) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("env_id", "limit"),
    [("FrozenLake-v1", 100), ("CliffWalking-v1", 2000), ("MiniGrid-DoorKey-5x5-v0", 250)],
)
def test_a_task_takes_the_envs_time_limit(env_id, limit):
    assert load_task(*MODEL, env=env_id, labeller=no_atoms).episode_steps == limit


def test_a_longer_limit_replaces_the_envs():
    box = opened(lambda: gym.wrappers.TimeLimit(Scripted(), 2), episode_steps=4)
    box.reset(0)
    assert [box.step(0)[3] for _ in range(4)] == [False, False, False, True]


@pytest.mark.parametrize("seed", [0, 3])
def test_doorkey_moves_as_minigrid_does(seed):
    world = load_task("doorkey").open(seed)
    env, dice = gym.make("MiniGrid-DoorKey-8x8-v0", max_steps=10**6), Random(seed)
    env.reset(seed=seed)
    (state,), visited = world.starts(), []
    table = enumerate_world(world)
    regrets, terminated = solve(table, 0.99).regrets.reshape(-1, 7), False
    best = {
        table.states[n]: row.argmin()
        for n, row in zip(table.choice_state[::7], regrets, strict=True)
    }
    while not terminated:
        assert (state, world.label(state)) == (full_state(env), set(doorkey(env, None, {})))
        visited.append(state)
        world.outcomes(dice.choice(visited), dice.randrange(7))  # It must leave no trace.
        action = int(best[state]) if dice.random() < 0.15 else dice.randrange(7)
        ((_, state, reward, terminated),) = world.outcomes(state, action)
        assert (reward, terminated) == (env.step(action)[2],) * 2
    assert len({state.key for state in visited}) > 2
