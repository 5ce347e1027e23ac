import gymnasium as gym
import numpy as np
import pytest
from learning_helpers import Errands, run, task_of

import planshape
import planshape.envs


def play(policy, env, show_atoms=False, seed=None):
    observation, info = env.reset(seed=seed)
    for length in range(1, 300):
        action = policy(observation, info["atoms"]) if show_atoms else policy(observation)
        observation, reward, terminated, _, info = env.step(action)
        if terminated:
            return reward, length
    return None


MARIO_STEPS = {"explorer": 2_000, "q": 500_000, "paper": 200_000, "asgrl": 200_000}


@pytest.mark.parametrize("agent", MARIO_STEPS)
def test_a_saved_policy_plays_as_it_was_evaluated_episode_after_episode(agent, tmp_path):
    found = run("mario", agent, seed=1, steps=MARIO_STEPS[agent], regret=False)
    found.policy.save(tmp_path / "policy.npz")
    policy, env = planshape.load_policy(tmp_path / "policy.npz"), gym.make("planshape/Mario-v0")
    assert found.success == 1
    assert [play(policy, env) for _ in range(2)] == [(1, found.length)] * 2


def test_a_policy_serves_every_start_of_a_toy_text_env():
    policy, env = run("taxi", steps=8_000).policy, gym.make("Taxi-v4")
    assert all(play(policy, env, seed=seed)[0] == 20 for seed in range(30))


def test_atoms_supply_what_the_observation_hides():
    policy = run(task_of(Errands, steps=3, episode_steps=200), steps=5_000).policy
    assert play(policy, Errands(), show_atoms=True) == (1, 4 + 8 + 4 + 6)


def test_a_damaged_file_is_refused(tmp_path):
    whole = run("mario", steps=500).policy.to_bytes()
    path = tmp_path / "policy.npz"
    np.savez(tmp_path / "other.npz", header=np.array([print], dtype=object))
    np.save(tmp_path / "array.npy", np.zeros(3))
    others = [(tmp_path / name).read_bytes() for name in ("other.npz", "array.npy")]
    for content in (b"", b"text", whole[:200], whole[:99] + b"!" + whole[100:], *others):
        path.write_bytes(content)
        with pytest.raises(planshape.InputError, match="not a saved policy, or is damaged"):
            planshape.load_policy(path)
