import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from world_helpers import MOVES, shortest

import planshape
from planshape.envs.world_env import WorldEnv
from planshape.worlds.observation import observation_key

IDS = [
    f"planshape/{name}-v0"
    for name in ("Household", "Mario", "Minecraft", "MinecraftLarge", "Flags")
]


def test_importing_the_package_is_enough_to_make_them():
    code = "import planshape.envs, gymnasium; gymnasium.make('planshape/Mario-v0').reset()"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("env_id", IDS)
def test_they_pass_gymnasiums_checker_without_a_warning(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id).unwrapped)


@pytest.mark.parametrize("env_id", IDS)
def test_text_and_image_follow_the_agent(env_id):
    text, image = (gym.make(env_id, render_mode=mode) for mode in ("ansi", "rgb_array"))
    frames = []
    for env in (text, image):
        env.reset()
        before = env.render()
        env.step(MOVES.index("U"))
        env.step(MOVES.index("R"))
        frames.append((before, env.render()))
    assert frames[0][0].index("@") != frames[0][1].index("@")
    assert frames[1][0].dtype == np.uint8
    assert frames[1][0].shape[2] == 3
    assert 0 < (frames[1][0] != frames[1][1]).mean() < 0.05


def test_an_episode_gives_the_worlds_observations_atoms_and_reward():
    env = gym.make("planshape/Mario-v0")
    world = env.unwrapped.world
    assert env.reset()[1] == {"atoms": ["(upstairs)"]}
    for move in shortest(world):
        observation, reward, terminated, truncated, info = env.step(MOVES.index(move))
        assert observation_key(observation) == observation_key(world.observe(env.unwrapped.state))
    assert (reward, terminated, truncated) == (1, True, False)
    assert info["atoms"] == ["(door-open)", "(holding-key)", "(upstairs)"]


def test_an_episode_is_cut_off_after_2000_steps():
    env = gym.make("planshape/Mario-v0")
    env.reset()
    assert [env.step(0)[3] for _ in range(2000)] == [False] * 1999 + [True]


def test_a_slip_is_one_of_the_four_moves_and_follows_the_seed():
    def first_cells(env):
        for seed in range(1000):
            env.reset(seed=seed)
            yield tuple(env.step(0)[0][:2])

    env = gym.make("planshape/Flags-v0", slip=0.4)
    cells = list(first_cells(env))
    assert cells.count((4, 4)) / 1000 == pytest.approx(0.6 + 0.4 / 4, abs=0.05)
    assert cells == list(first_cells(pickle.loads(pickle.dumps(env))))


@pytest.mark.parametrize("action", [-1, 4, 0.5])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(planshape.InputError, match="not in the action space"):
        gym.make("planshape/Mario-v0").unwrapped.step(action)


class Narrowing(planshape.World):
    """Each step leaves one action fewer."""

    action_count = 2
    observation_sizes = (3,)

    def starts(self):
        return [(2,)]

    def actions(self, state):
        return range(state[0])

    def outcomes(self, state, action):
        return [(1, (state[0] - 1,), 0, False)]

    def atoms(self, state):
        return []


def test_actions_that_vary_give_a_mask_and_running_out_of_them_terminates():
    env = WorldEnv(Narrowing())
    assert env.reset()[1]["action_mask"].tolist() == [1, 1]
    steps = [env.step(action) for action in (1, 1, 0)]
    assert [step[4]["action_mask"].tolist() for step in steps] == [[1, 0], [1, 0], [0, 0]]
    assert [step[2] for step in steps] == [False, False, True]
