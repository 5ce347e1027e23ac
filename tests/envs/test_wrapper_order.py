"""Under other wrappers the reward is right, or an error names the wrapper and where it goes."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, labeller, plan, rewards, shaped
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import DQN, HerReplayBuffer
from stable_baselines3.common import vec_env
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, MaxAndSkipEnv
from stable_baselines3.common.monitor import Monitor

from planshape import InputError, PlanShaping, VecPlanShaping

pytestmark = pytest.mark.filterwarnings("ignore:.*logs the shaped return")

STRAIGHT_THROUGH = [0.125, 0.0, -0.125, 2.5 - 0.75]


class Repeat(gym.Wrapper):
    def step(self, action):
        observation, first, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            return observation, first, terminated, truncated, info
        observation, second, *rest = self.env.step(action)
        return observation, first + second, *rest


class Fragile(gym.Wrapper):
    """A step back ends the episode, as a lost life does."""

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated or action == LEFT, truncated, info


class Forbidding(gym.Wrapper):
    """Staying is not passed on to the env, and costs 1."""

    def step(self, action):
        if action == STAY:
            return self.unwrapped.cell, -1.0, False, False, {}
        return self.env.step(action)


class Logging(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.log = []

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.log.append(reward)
        return observation, np.float32(reward), *rest


class Restarting(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            observation, _ = self.env.reset()
        return observation, reward, terminated, truncated, info


class Capped(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, min(reward, 1), *rest


def limited(env):
    return wrappers.TimeLimit(env, 3)


def stacked(env, layers):
    for layer in layers:
        env = layer(env)
    return env


def episode(env, actions):
    env.reset()
    steps = []
    for action in actions:
        _, reward, terminated, truncated, _ = env.step(action)
        steps.append(reward)
        if terminated or truncated:
            return steps
    return steps


@given(
    st.lists(st.sampled_from([Repeat, Fragile, limited, Logging, MaxAndSkipEnv]), max_size=4),
    st.sampled_from(["keep", "terminal"]),
    st.lists(st.sampled_from([LEFT, RIGHT, RIGHT, STAY, QUIT]), max_size=12),
)
def test_wrappers_of_time_give_outside_what_they_give_inside(layers, truncation, actions):
    def cell(env, observation, info):
        return [f"(at c{env.unwrapped.cell})"]

    # With `distance`, progress depends on the cell alone, and not on the frames that were seen.
    arguments = plan(9).with_progress("distance"), cell
    options = {"gamma": 0.9, "truncation": truncation}
    outside = stacked(PlanShaping(Corridor(9), *arguments, **options), layers)
    inside = PlanShaping(stacked(Corridor(9), layers), *arguments, **options)
    for _ in range(2):
        assert episode(outside, actions) == pytest.approx(episode(inside, actions), abs=1e-6)


def test_a_life_lost_late_takes_the_potential_back():
    env = Fragile(shaped(gamma=1))
    assert rewards(env, [RIGHT, *[STAY] * 5000, LEFT])[-2:] == [0, -0.25]


def test_info_describes_the_outer_step():
    env = Fragile(Repeat(shaped(wrappers.TransformReward(Corridor(), lambda _: 1))))
    rewards(env, [RIGHT])
    report = env.step(LEFT)[4]["planshape"]
    assert (report["reward"], report["potential"]) == (2, 0)


def test_time_passes_in_a_step_that_never_reaches_the_env():
    assert rewards(Forbidding(shaped()), [RIGHT, STAY, RIGHT]) == [0.125, -1.125, 0]


def test_a_head_start_s_bonuses_add_up_over_skipped_frames():
    assert rewards(Repeat(shaped(head_start=10**15)), [RIGHT]) == pytest.approx([0.5])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_its_rewards_right(clone):
    env = Fragile(shaped())
    rewards(env, [RIGHT])
    assert clone(env).step(LEFT)[1:3] == (-0.25, True)
    assert env.unwrapped.cell == 1


@pytest.mark.parametrize(
    "wrapper",
    [
        ClipRewardEnv,
        lambda env: wrappers.ClipReward(env, -100, 100),
        lambda env: wrappers.TransformReward(env, lambda reward: reward / 10),
    ],
)
def test_a_reward_wrapper_outside_is_refused_at_the_first_reset(wrapper):
    env = Logging(wrapper(Logging(shaped())))
    with pytest.raises(InputError, match=rf"PlanShaping\({type(env.env).__name__}\(env\)"):
        env.reset()


@pytest.mark.parametrize("wrapper", [Capped, wrappers.NormalizeReward])
def test_a_step_that_changes_the_reward_is_refused_before_it_is_seen(wrapper):
    env = Logging(wrapper(shaped()))
    with pytest.raises(InputError, match=rf"PlanShaping\({wrapper.__name__}\(env\)"):
        rewards(env, [RIGHT] * 4)
    assert env.log == STRAIGHT_THROUGH[: len(env.log)]


@pytest.mark.parametrize(
    "wrapper",
    [
        Logging,
        Monitor,
        Restarting,
        wrappers.Autoreset,
        wrappers.FlattenObservation,
        wrappers.OrderEnforcing,
        wrappers.PassiveEnvChecker,
        wrappers.RecordEpisodeStatistics,
        lambda env: wrappers.FrameStackObservation(env, 2),
        lambda env: wrappers.TransformAction(env, int, env.action_space),
        lambda env: wrappers.TransformReward(env, float),
        lambda env: wrappers.TimeLimit(env, 4),
    ],
)
def test_a_harmless_wrapper_outside_changes_nothing(wrapper):
    env = Logging(wrapper(shaped()))
    assert rewards(env, [RIGHT] * 4) == rewards(env, [RIGHT] * 4) == STRAIGHT_THROUGH
    assert env.log == STRAIGHT_THROUGH * 2


def test_an_automatic_reset_outside_pays_nothing():
    env = Logging(wrappers.Autoreset(limited(shaped())))
    assert rewards(env, [RIGHT] * 7) == [*STRAIGHT_THROUGH[:3], 0, *STRAIGHT_THROUGH[:3]]


def test_a_wrapper_may_swap_the_env_that_it_holds():
    env = Logging(shaped())
    rewards(env, [RIGHT])
    env.env = Corridor()
    assert rewards(env, [STAY]) == [0]
    env.env = shaped(gamma=1)
    assert rewards(env, [RIGHT]) == [0.25]


@pytest.mark.parametrize("wrapper", [wrappers.Autoreset, Restarting])
def test_an_automatic_reset_inside_is_refused(wrapper):
    env = shaped(Logging(wrapper(Corridor())))
    with pytest.raises(InputError, match=rf"{wrapper.__name__}\(PlanShaping\(env"):
        rewards(env, [RIGHT] * 5)
    assert rewards(env.env, [RIGHT] * 5)[3] == 2.5


def test_a_reset_inside_is_refused_however_late_it_comes():
    env = pickle.loads(pickle.dumps(shaped(limited(Restarting(Corridor())))))
    assert rewards(env, [RIGHT] * 3) == STRAIGHT_THROUGH[:3]
    with pytest.raises(InputError, match="Restarting is inside"):
        rewards(env, [QUIT])


class Respawning(Corridor):
    def step(self, action):
        if action == LEFT:
            self.reset()
        return super().step(action)


def test_an_env_may_use_its_own_reset_within_an_episode():
    assert rewards(shaped(Logging(Respawning())), [RIGHT, LEFT]) == [0.125, -0.125]


def test_a_step_after_termination_is_refused():
    with pytest.raises(gym.error.ResetNeeded, match="has terminated"):
        rewards(shaped(), [QUIT, STAY])


def test_two_shapings_are_refused():
    with pytest.raises(InputError, match="outside another PlanShaping"):
        shaped(Logging(shaped())).reset()


@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_a_wrapper_around_a_vector_env_may_not_change_the_rewards(vector):
    logged = wrappers.vector.RecordEpisodeStatistics(vector([shaped] * 2))
    envs = wrappers.vector.DictInfoToList(logged)
    envs.reset()
    assert [envs.step([RIGHT, STAY])[1][0] for _ in range(4)] == STRAIGHT_THROUGH
    envs = wrappers.vector.NormalizeReward(logged)
    envs.reset()
    with pytest.raises(InputError, match=r"VectorPlanShaping\(NormalizeReward\(envs\)"):
        envs.step([RIGHT, STAY])
    envs.close()


@pytest.mark.parametrize(
    "vector", [vec_env.DummyVecEnv, lambda makers: vec_env.SubprocVecEnv(makers, "fork")]
)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_vec_normalize_may_normalise_observations_alone(vector, tmp_path):
    bare = vector([lambda: wrappers.FlattenObservation(shaped())])
    envs = vec_env.VecNormalize(vec_env.VecFrameStack(bare, 2), norm_reward=False)
    envs.reset()
    envs.save(tmp_path / "statistics")
    assert b"planshape" not in (tmp_path / "statistics").read_bytes()
    envs = vec_env.VecNormalize.load(tmp_path / "statistics", envs.venv)
    envs.reset()
    assert [envs.step([RIGHT])[1][0] for _ in range(4)] == STRAIGHT_THROUGH
    envs.norm_reward = True
    with pytest.raises(InputError, match=r"VecPlanShaping\(VecNormalize\(envs\).*norm_reward"):
        envs.step([RIGHT])
    envs.close()


class BatchRepeat(vec_env.VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step(self, actions):
        self.venv.step(actions)
        return self.venv.step(actions)

    def step_wait(self):
        raise NotImplementedError


class BatchEnding(gym.vector.VectorWrapper):
    def step(self, actions):
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        terminated |= observations == 1
        return observations, rewards, terminated, truncated, infos


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: BatchRepeat(vec_env.DummyVecEnv([shaped])), "BatchRepeat.*2 of its steps"),
        (lambda: BatchEnding(SyncVectorEnv([shaped])), "BatchEnding.*episodes end"),
    ],
)
def test_a_wrapper_around_a_batch_may_not_change_its_time(make, fault):
    envs = make()
    envs.reset()
    with pytest.raises(InputError, match=fault):
        envs.step([RIGHT])


class WithGoals(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.keys = "observation", "achieved_goal", "desired_goal"
        self.observation_space = gym.spaces.Dict(dict.fromkeys(self.keys, gym.spaces.Box(0, 4)))

    def observation(self, cell):
        return dict(zip(self.keys, np.float32([[cell], [cell], [4]]), strict=True))

    def compute_reward(self, achieved, desired, info):
        return 2.5 * (achieved == desired).all(-1)


def with_goals():
    return Monitor(WithGoals(Corridor()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: shaped(with_goals()),
        lambda: VecPlanShaping(vec_env.DummyVecEnv([with_goals]), plan(), labeller, gamma=0.5),
    ],
)
def test_hindsight_replay_is_refused(make):
    settings = {"replay_buffer_class": HerReplayBuffer, "buffer_size": 99, "learning_starts": 30}
    with pytest.raises(InputError, match="HER"):
        DQN("MultiInputPolicy", make(), seed=0, **settings).learn(50)
