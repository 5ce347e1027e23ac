"""What PlanShaping adds to a step, beyond the env, its other wrappers and the labeller.

The atoms stay the same, except in the last column, where the agent paces between two cells.

python benchmarks/wrapper.py
"""

import time

import gymnasium as gym
import numpy as np

import planshape

DOMAIN = """(define (domain line) (:predicates (at ?c) (next ?a ?b))
  (:action walk :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))"""
LENGTHS = (5, 50, 1000)
STEPS, ROUNDS = 100, 200


class Idle(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (8,))
    action_space = gym.spaces.Discrete(1)
    observation = np.zeros(8, np.float32)
    cell = 2

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


class Pacing(Idle):
    def step(self, action):
        self.cell = 3 - self.cell
        return super().step(action)


def unlimited(env):
    return gym.wrappers.TimeLimit(env, 10**9)


# The env, the wrapper outside the shaping, and the options.
CASES = {
    "default": (Idle, lambda env: env, {}),
    "`head_start`": (Idle, lambda env: env, {"head_start": 10**9}),
    "`observe_progress`": (Idle, lambda env: env, {"observe_progress": True}),
    "`TimeLimit` outside": (Idle, unlimited, {}),
    "Changing atoms": (Pacing, lambda env: env, {}),
}


def labeller(env, observation, info):
    """Builds five atoms afresh at each call, as real labellers do."""
    return [f"(at c{env.cell})", *(f"(next c{i} c{i + 1})" for i in range(4))]


def line(length):
    cells = " ".join(f"c{i}" for i in range(length + 1))
    links = " ".join(f"(next c{i} c{i + 1})" for i in range(length))
    return planshape.compile(
        DOMAIN,
        f"(define (problem p) (:domain line) (:objects {cells})"
        f" (:init (at c0) {links}) (:goal (at c{length})))",
    )


def bare_seconds(env):
    core = env.unwrapped
    started = time.perf_counter()
    for _ in range(STEPS):
        observation, _, _, _, info = env.step(0)
        labeller(core, observation, info)
    return time.perf_counter() - started


def wrapped_seconds(env):
    started = time.perf_counter()
    for _ in range(STEPS):
        env.step(0)
    return time.perf_counter() - started


def overhead(plan, make, outside, options):
    """Microseconds a step, from the best of interleaved rounds."""
    plain = outside(make())
    env = outside(planshape.PlanShaping(make(), plan, labeller, gamma=0.99, **options))
    plain.reset(), env.reset()
    bare, wrapped = zip(
        *[(bare_seconds(plain), wrapped_seconds(env)) for _ in range(ROUNDS)], strict=True
    )
    return (min(wrapped) - min(bare)) / STEPS * 1e6


def main():
    print(f"| Subgoals | {' | '.join(CASES)} |\n|{'---|' * (len(CASES) + 1)}")
    for length in LENGTHS:
        plan = line(length)
        cells = [f"{overhead(plan, *case):.2f} µs" for case in CASES.values()]
        print(f"| {length:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
