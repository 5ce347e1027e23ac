from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from learning_helpers import Errands, Tabled, run, task_of

import planshape
import planshape.envs
from planshape.worlds.bundled.mario import Mario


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


def test_a_policy_of_format_1_still_plays():
    (file,) = Path(__file__).parents[1].glob("stored/results-1/**/policy.npz")
    reward, _ = play(planshape.load_policy(file), gym.make("planshape/Mario-v0"))
    assert reward == 1


@pytest.mark.parametrize("steps", [30, 300, 3_000])
@pytest.mark.parametrize("agent", ["q", "sarsa", "explorer"])
def test_a_half_trained_policy_repeats_its_evaluation(agent, steps):
    world = Mario()
    for seed in range(3):
        found = run(planshape.load_task("mario", episode_steps=150), agent, seed, steps=steps)
        (state,), length, ended = world.starts(), 0, False
        found.policy.reset()
        while not ended and length < 150:
            ((_, state, reward, ended),) = world.outcomes(state, found.policy(world.observe(state)))
            length += 1
        assert (reward, length) == (found.return_, found.length)


def test_actions_stay_in_a_space_that_does_not_start_at_zero(tmp_path):
    class Shifted(gym.ActionWrapper):
        action_space = gym.spaces.Discrete(4, start=5)

        def action(self, action):
            return action - 5

    run(task_of(lambda: Shifted(Errands()), steps=3), steps=5).policy.save(tmp_path / "policy.npz")
    policy = planshape.load_policy(tmp_path / "policy.npz")
    assert {policy(cell) for cell in range(30)} <= {5, 6, 7, 8}
    assert policy("never met", action_mask=[0, 0, 1, 1]) == 7


def test_where_training_never_went_the_action_is_the_first_on_offer():
    class Gated(Tabled):
        def actions(self, state):
            return [2, 1] if state < 9 else []

    rules = {place: [[(1.0, place + 1, float(place == 8), False)]] * 3 for place in range(9)}
    policy = run(task_of(Gated(rules)), "q", steps=2).policy
    assert {policy(place) for place in range(9)} <= {1, 2}


@dataclass(frozen=True)
class Walking:
    cell: int


@dataclass(frozen=True)
class Driving:
    cell: int


def test_states_that_differ_only_in_type_have_their_own_actions():
    lose = [(1.0, "lost", 0.0, True)]
    rules = {
        Walking(0): [[(1.0, Driving(0), 0.0, False)], lose],
        Driving(0): [lose, [(1.0, "home", 1.0, True)]],
    }
    policy = run(task_of(Tabled(rules, [Walking(0)], {"home": [1, 2]})), steps=200).policy
    assert (policy(Walking(0)), policy(Driving(0))) == (0, 1)


class Woodpile(gym.Env):
    """Action 1 chops, up to three wood; then action 0 builds. Nothing shows but the atoms."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.wood = self.time = 0
        return 0, {"atoms": {"(wood)": 0}}

    def step(self, action):
        self.wood, self.time = self.wood + action, self.time + 1
        built = action == 0 and self.wood == 3
        atoms = {"(wood)": self.wood, "(hut)": built, "(clock)": self.time / 7}
        return 0, float(built), action == 0 or self.wood > 3, False, {"atoms": atoms}


def test_a_saved_policy_reads_numbers_as_training_did(tmp_path):
    plan = planshape.compile(
        """(define (domain d) (:predicates (hut)) (:functions (wood) (clock))
             (:action chop :effect (increase (wood) 1))
             (:action build :precondition (>= (wood) 3) :effect (hut)))""",
        "(define (problem p) (:domain d) (:init (= (wood) 0) (= (clock) 0)) (:goal (hut)))",
    )
    run(planshape.load_task(plan, env=Woodpile), "q", steps=2_000).policy.save(tmp_path / "p.npz")
    assert play(planshape.load_policy(tmp_path / "p.npz"), Woodpile(), show_atoms=True) == (1, 4)
