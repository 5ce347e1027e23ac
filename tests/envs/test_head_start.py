import json

import gymnasium as gym
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, rewards, shaped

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
