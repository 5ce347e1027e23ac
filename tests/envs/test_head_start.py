import gymnasium as gym
import pytest
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, rewards, shaped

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
