import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, labeller, plan, rewards, shaped
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit
from hypothesis import given
from hypothesis import strategies as st

import planshape
from planshape import PlanshapeError, PlanShaping

# With γ = 1/2, Φ is 0, 1/4, 1/2 and 3/4 along the corridor, and 0 at its end.
STRAIGHT_THROUGH = [0.125, 0.0, -0.125, 2.5 - 0.75]


def test_the_default_potential_is_linear_and_zero_after_success():
    assert rewards(shaped(), [RIGHT] * 4) == STRAIGHT_THROUGH


def test_failure_takes_the_potential_back():
    assert rewards(shaped(), [RIGHT, QUIT]) == [0.125, -0.25]


@pytest.mark.parametrize(("options", "last"), [({}, 0.0), ({"truncation": "terminal"}, -0.25)])
def test_a_time_limit_keeps_the_potential_unless_it_is_terminal(options, last):
    assert rewards(shaped(TimeLimit(Corridor(), 2), **options), [RIGHT] * 2) == [0.125, last]


def test_termination_at_the_time_limit_zeroes_the_potential():
    assert rewards(shaped(TimeLimit(Corridor(), 2)), [RIGHT, QUIT]) == [0.125, -0.25]


def test_the_exponential_potential_rises_to_the_goal_reward():
    env = shaped(potential="exponential", base=4, goal_reward=256)
    assert rewards(env, [RIGHT] * 4) == [2 - 1, 8 - 4, 32 - 16, 2.5 - 64]


def test_the_default_base_keeps_every_level_distinct_in_float32():
    env = PlanShaping(Corridor(60), plan(60), gamma=0.99, potential="exponential")
    env.reset()
    levels = np.float32([env.step(RIGHT)[4]["planshape"]["potential"] for _ in range(59)])
    assert levels[0] > 0 and (np.diff(levels) > 0).all()


def test_an_empty_plan_changes_nothing():
    env = PlanShaping(Corridor(), plan(0), lambda *_: [], gamma=0.5, observe_progress=True)
    assert rewards(env, [RIGHT] * 4) == [0, 0, 0, 2.5]


@given(st.integers(0, 3), st.lists(st.sampled_from([LEFT, RIGHT, STAY]), max_size=20))
def test_shaping_moves_every_return_from_a_start_by_the_same_amount(start, actions):
    env, gain = shaped(gamma=0.9), 0.0
    env.reset(options={"cell": start})
    for time, action in enumerate([*actions, QUIT]):
        _, reward, terminated, _, info = env.step(action)
        gain += 0.9**time * (reward - info["planshape"]["reward"])
        if terminated:
            break
    assert gain == pytest.approx(-start / 4)


def test_the_env_behaves_as_it_does_unwrapped():
    bare = gym.make("Taxi-v4", is_rainy=True)
    env = PlanShaping(copy.deepcopy(bare), *planshape.ready_made("taxi"), gamma=0.99)
    assert env.reset(seed=5)[0] == bare.reset(seed=5)[0]
    for action in np.random.default_rng(0).integers(6, size=200):
        observation, _, terminated, truncated, info = env.step(action)
        own = info.pop("planshape")["reward"]
        np.testing.assert_equal((observation, own, terminated, truncated, info), bare.step(action))


def test_info_reports_progress_success_and_the_true_reward():
    env = shaped(labeller=None)
    keys = "step", "potential", "reward", "achieved", "undone", "success", "head_start"
    infos = [env.reset(options={"cell": 2})[1]]
    infos += [env.step(action)[4] for action in (LEFT, RIGHT, RIGHT, RIGHT)]
    assert [tuple(info["planshape"][key] for key in keys) for info in infos] == [
        (2, 0.5, 0, (0, 1), (), False, 0),
        (2, 0.5, 0, (0, 1), (1,), False, 0),
        (2, 0.5, 0, (0, 1), (), False, 0),
        (3, 0.75, 0, (0, 1, 2), (), False, 0),
        (4, 0, 2.5, (0, 1, 2, 3), (), True, 0),
    ]


@pytest.mark.parametrize("reward", [np.array([1.0, 0.0]), None, "1", float("nan"), -np.inf])
def test_a_reward_that_is_no_finite_number_is_refused(reward):
    with pytest.raises(PlanshapeError, match="a reward is a finite number"):
        rewards(shaped(gym.wrappers.TransformReward(Corridor(), lambda _: reward)), [RIGHT])


class OldStyle:
    def reset(self):
        return 0

    def step(self, action):
        return 0, 0.0, False, {}


class HalfConverted(Corridor):
    step = OldStyle.step


class Subclassed(OldStyle, Corridor):
    pass


@pytest.mark.parametrize("make", [OldStyle, HalfConverted, Subclassed])
def test_an_env_with_the_old_gym_api_is_told_so(make):
    with pytest.raises(PlanshapeError, match=f"{make.__name__} has the old gym API"):
        rewards(shaped(make()), [RIGHT])


def test_the_tracker_explains_what_it_waits_for():
    env = shaped()
    rewards(env, [RIGHT])
    assert "waits for (at c2)" in env.tracker.explain()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_from_the_middle_of_an_episode(clone):
    env = shaped(observe_progress=True)
    rewards(env, [RIGHT, RIGHT, LEFT])
    twin = clone(env)
    assert [twin.step(RIGHT)[1] for _ in range(3)] == [-0.25, *STRAIGHT_THROUGH[2:]]
    assert env.tracker.step == 2


def test_the_spec_makes_the_same_env_again():
    inner = gym.make(gym.envs.registration.EnvSpec("Corridor-v0", Corridor))
    env = shaped(inner, potential="exponential", base=4, goal_reward=256, observe_progress=True)
    again = gym.make(gym.wrappers.FlattenObservation(env).spec)
    assert rewards(again, [RIGHT] * 4) == [1, 4, 16, 2.5 - 64]
    assert again.observation_space.shape == (10,)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("observe", [False, True])
def test_gymnasiums_checker_passes(observe):
    taxi = gym.make("Taxi-v4")
    env = PlanShaping(taxi, *planshape.ready_made("taxi"), gamma=0.99, observe_progress=observe)
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_vector_envs_start_each_episode_afresh(vector, mode):
    envs = vector([lambda: shaped(observe_progress=True)] * 2, autoreset_mode=mode)
    envs.reset()
    for _ in range(2):
        steps = [envs.step([STAY, RIGHT]) for _ in range(4)]
        assert [step[1].tolist() for step in steps] == [[0, each] for each in STRAIGHT_THROUGH]
        info = steps[-1][4]
        assert info.get("final_info", info)["planshape"]["reward"].tolist() == [0, 2.5]
        if mode is gym.vector.AutoresetMode.NEXT_STEP:
            assert envs.step([STAY, RIGHT])[1].tolist() == [0, 0]
        elif mode is gym.vector.AutoresetMode.DISABLED:
            envs.reset(options={"reset_mask": np.array([False, True])})
    envs.close()


def test_gamma_is_required():
    with pytest.raises(TypeError, match="gamma"):
        PlanShaping(Corridor(), plan(), labeller)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("gamma", value) for value in (0, 1.5, "0.9", None, float("nan"))],
        *[("head_start", value) for value in (-1, 0.5, "9", float("inf"))],
        ("potential", "exp"),
        ("truncation", "zero"),
        ("goal_reward", -1),
        ("labeller", "module:name"),
        ("problem", "problem.pddl"),
        ("success", "flag"),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(PlanshapeError, match=option.replace("_", ".")):
        shaped(**{option: value})


def test_a_base_that_would_do_nothing_is_pointed_out():
    with pytest.warns(UserWarning, match="potential='exponential'"):
        shaped(base=4)


def test_the_wrong_kind_of_env_or_plan_is_refused():
    with pytest.raises(PlanshapeError, match=r"use planshape\.VectorPlanShaping"):
        shaped(gym.vector.SyncVectorEnv([Corridor]))
    with pytest.raises(PlanshapeError, match=r"planshape\.load"):
        PlanShaping(Corridor(), "task.json", gamma=0.9)


def test_stepping_before_a_reset_is_the_error_that_gymnasium_users_expect():
    with pytest.raises(gym.error.ResetNeeded) as caught:
        shaped().step(RIGHT)
    assert isinstance(caught.value, PlanshapeError)
