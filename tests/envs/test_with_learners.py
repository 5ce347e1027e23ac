"""The wrapper among loggers, and under Stable-Baselines3."""

import gymnasium as gym
import numpy as np
import pytest
from envs.corridor import RIGHT, Corridor, rewards, shaped
from gymnasium import spaces
from gymnasium.wrappers import RecordEpisodeStatistics, TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from planshape import PlanshapeError

TINY = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "seed": 0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("logger", [Monitor, RecordEpisodeStatistics])
def test_a_logger_inside_logs_the_true_return(logger):
    env = shaped(logger(Corridor()))
    rewards(env, [RIGHT] * 3)
    assert env.step(RIGHT)[4]["episode"]["r"] == 2.5


@pytest.mark.filterwarnings("error:.*outside PlanShaping")
def test_make_vec_env_logs_the_true_return():
    envs = make_vec_env(Corridor, 2, wrapper_class=shaped)
    model = PPO("MlpPolicy", envs, **TINY).learn(256)
    assert {episode["r"] for episode in model.ep_info_buffer} == {0, 2.5}


@pytest.mark.parametrize(
    "start",
    [
        lambda: Monitor(shaped()).reset(),
        lambda: RecordEpisodeStatistics(shaped()).reset(),
        lambda: VecMonitor(DummyVecEnv([shaped])).reset(),
        lambda: PPO("MlpPolicy", shaped(), **TINY).learn(1),
    ],
)
def test_a_logger_outside_is_told_where_to_go(start):
    with pytest.warns(UserWarning, match=r"inside: \w*PlanShaping\((Vec)?(Monitor|Record)"):
        start()


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_a_logger_around_a_vector_env_is_told_too(vector):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(vector([shaped]))
    with pytest.warns(UserWarning, match="RecordEpisodeStatistics is outside"):
        envs.reset()
    envs.close()


def test_a_logger_added_later_is_told_once():
    env = shaped()
    env.reset()
    with pytest.warns(UserWarning) as caught:
        Monitor(env).reset()
        Monitor(env).reset()
    assert len(caught) == 1


def observing(space):
    inner = TransformObservation(Corridor(), lambda _: space.sample(), space)
    return shaped(Monitor(inner), observe_progress=True)


@pytest.mark.parametrize(
    ("space", "policy"),
    [
        (spaces.Box(-1, 1, (3,)), "MlpPolicy"),
        (spaces.Box(-1, 1, (3,), np.float64), "MlpPolicy"),
        (spaces.Box(0, 9, (3,), np.int64), "MultiInputPolicy"),
        (spaces.Box(0, 255, (36, 36, 3), np.uint8), "MultiInputPolicy"),
        (spaces.Discrete(5), "MultiInputPolicy"),
        (spaces.MultiDiscrete([2, 3]), "MultiInputPolicy"),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (2,))]), "MultiInputPolicy"),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(3)), "MultiInputPolicy"),
    ],
    ids=str,
)
def test_stable_baselines3_accepts_observations_with_progress(space, policy):
    env = observing(space)
    check_env(env, warn=False)
    assert PPO(policy, env, **TINY).learn(64).num_timesteps == 64


def test_progress_is_the_fraction_done_then_a_bit_for_each_subgoal():
    env = shaped(observe_progress=True)
    first, _ = env.reset()
    env.step(RIGHT)
    third = env.step(RIGHT)[0]
    assert (third["observation"], third["progress"].tolist()) == (2, [0.5, 1, 1, 0, 0])
    assert first["progress"].tolist() == env.reset()[0]["progress"].tolist() == [0] * 5


def test_progress_follows_a_vector_of_floats():
    env = observing(spaces.Box(7, 7, (2,)))
    env.reset()
    assert env.step(RIGHT)[0].tolist() == [7, 7, 0.25, 1, 0, 0, 0]


def test_progress_never_overwrites_an_entry():
    with pytest.raises(PlanshapeError, match="already has an entry 'progress'"):
        observing(spaces.Dict(progress=spaces.Discrete(2)))
