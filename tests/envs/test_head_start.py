import json

import gymnasium as gym
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, plan, rewards, shaped

import planshape
from planshape import InputError

FOREVER = 10**15


def test_each_new_best_is_paid_once_and_failure_takes_nothing_back():
    env = shaped(head_start=FOREVER)
    paid = rewards(env, [RIGHT, STAY, LEFT, RIGHT, RIGHT, QUIT])
    assert paid == pytest.approx([0.25, 0, 0, 0, 0.25, 0])


def test_progress_that_holds_at_reset_is_not_paid():
    assert rewards(shaped(head_start=FOREVER), [STAY, RIGHT], cell=2) == pytest.approx([0, 0.25])


def test_the_bonus_follows_the_linear_potential_and_the_goal_reward():
    env = shaped(head_start=FOREVER, potential="exponential", goal_reward=8)
    assert rewards(env, [RIGHT] * 4) == pytest.approx([2, 2, 2, 2.5])


def test_the_bonus_is_gone_after_its_steps_even_without_success():
    env = shaped(head_start=4)
    assert rewards(env, [RIGHT, RIGHT, QUIT]) == [0.25, 0.25 * 3 / 4, 0]
    assert rewards(env, [RIGHT, RIGHT, QUIT]) == [0.25 * 1 / 4, 0, 0]
    assert rewards(env, [RIGHT] * 4) == [0, 0, 0, 2.5]


def test_the_bonus_fades_with_success_and_returns_with_failure():
    env = shaped(head_start=FOREVER)
    first = [rewards(env, [RIGHT] * 4)[0] for _ in range(50)]
    assert first == pytest.approx([0.25 * 0.9**wins for wins in range(50)])
    assert [rewards(env, [RIGHT, QUIT])[0] for _ in range(50)][-1] > 0.24


def test_the_envs_own_word_on_success_counts():
    class NeverSucceeds(gym.Wrapper):
        def step(self, action):
            *rest, info = self.env.step(action)
            return *rest, {**info, "is_success": False}

    env = shaped(NeverSucceeds(Corridor()), head_start=FOREVER)
    assert [rewards(env, [RIGHT] * 4)[0] for _ in range(3)] == pytest.approx([0.25] * 3)


def first_bonus_after(env, *episodes):
    for actions in episodes:
        rewards(env, actions)
    env.reset()
    return env.step(RIGHT)[4]["planshape"]["head_start"]


WIN, WANDER = [RIGHT] * 4, [STAY] * 4


def test_an_episode_counts_once_whatever_ends_it():
    outside = gym.wrappers.TimeLimit(shaped(head_start=FOREVER), 4)
    inside = shaped(gym.wrappers.TimeLimit(Corridor(), 4), head_start=FOREVER)
    for env in outside, inside, shaped(head_start=FOREVER):
        assert first_bonus_after(env, WIN, WANDER, []) == pytest.approx(1 - 0.1 * 0.9)


@pytest.mark.parametrize(
    ("success", "weight"),
    [(None, 1), ("goal", 1), ("reward", 0.9), (lambda env, cell, info: cell == 1, 0.9)],
)
def test_a_failure_that_pays_is_a_success_only_if_the_rule_says_so(success, weight):
    paying = gym.wrappers.TransformReward(Corridor(), lambda _: 1)
    env = shaped(paying, head_start=FOREVER, success=success)
    assert first_bonus_after(env, [RIGHT, LEFT, QUIT]) == pytest.approx(weight)


def test_a_success_flag_counts_without_termination():
    class Flagging(gym.Wrapper):
        def step(self, action):
            cell, reward, *_ = self.env.step(action)
            return cell, reward, False, False, {"success": cell == 1}

    env = shaped(Flagging(Corridor()), head_start=FOREVER)
    assert first_bonus_after(env, [RIGHT, LEFT]) == pytest.approx(0.9)


@pytest.mark.parametrize("last", [WIN, WANDER])
def test_a_resumed_head_start_pays_as_an_unbroken_one(last):
    unbroken, resumed = shaped(head_start=100), shaped(head_start=100)
    rewards(unbroken, WIN), rewards(unbroken, last)
    resumed.load_state_dict(json.loads(json.dumps(unbroken.state_dict())))
    assert first_bonus_after(resumed) == first_bonus_after(unbroken) < 0.9


@pytest.mark.parametrize("state", [None, {}, {"elapsed": -1, "success_rate": 0}])
def test_a_damaged_state_is_refused(state):
    with pytest.raises(InputError, match=r"state_dict|elapsed"):
        shaped(head_start=9).load_state_dict(state)


def train_until(env, steps, cell):
    """Episodes of 100 steps that get as far as `cell`. Returns the weight after them."""
    while env.state_dict()["elapsed"] < steps:
        rewards(env, [RIGHT] * cell + [STAY] * (99 - cell) + [QUIT])
    return env.reset()[1]["planshape"]["head_start"]


def test_with_no_step_count_it_is_gone_after_four_reviews_without_progress():
    env = shaped(head_start=True)  # Reviews come at 20,000, 30,000, 45,000, 67,500 and 101,250.
    weights = [train_until(env, steps, cell=1) for steps in (67_400, 67_500, 101_200, 101_300)]
    assert weights == [1, 0.5, 0.5, 0]
    assert rewards(env, [RIGHT] * 4) == [0, 0, 0, 2.5]


def test_with_no_step_count_it_holds_while_progress_rises_and_across_a_resume():
    env, resumed = shaped(head_start=True), shaped(head_start=True)
    train_until(env, 50_000, cell=1)
    resumed.load_state_dict(json.loads(json.dumps(env.state_dict())))
    assert train_until(env, 102_000, cell=2) == 1
    assert train_until(resumed, 102_000, cell=1) == 0


def test_with_no_step_count_it_is_gone_at_ninety_percent_success():
    env = shaped(head_start=True)
    first = [rewards(env, WIN)[0] for _ in range(30)]
    assert first == pytest.approx([max(0, 0.25 * (1 - (1 - 0.9**n) / 0.9)) for n in range(30)])
    assert first[22:] == [0] * 8


def test_a_batch_reviews_by_the_steps_of_each_env(monkeypatch):
    monkeypatch.setattr("planshape.envs.wrappers.head_start.FIRST_REVIEW", 100)
    envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(Corridor(), 2)] * 8)
    envs = planshape.VectorPlanShaping(envs, plan(), gamma=0.5, head_start=True)
    envs.reset()
    weights = [envs.step([RIGHT] * 8)[4]["planshape"]["head_start"][0] for _ in range(530)]
    assert (weights[330], weights[360], weights[500], weights[-1]) == (1, 0.5, 0.5, 0)
