"""What PlanShaping adds to a step in which the atoms do not change, beyond env and labeller.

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
OPTIONS = {
    "default": {},
    "`head_start`": {"head_start": 10**9},
    "`observe_progress`": {"observe_progress": True},
}
STEPS, ROUNDS = 100, 1000


class Idle(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (8,))
    action_space = gym.spaces.Discrete(1)
    observation = np.zeros(8, np.float32)

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


def labeller(env, observation, info):
    """Builds five atoms afresh at each call, as real labellers do."""
    return [f"(at c{2})", *(f"(next c{i} c{i + 1})" for i in range(4))]


def line(length):
    cells = " ".join(f"c{i}" for i in range(length + 1))
    links = " ".join(f"(next c{i} c{i + 1})" for i in range(length))
    return planshape.compile(
        DOMAIN,
        f"(define (problem p) (:domain line) (:objects {cells})"
        f" (:init (at c0) {links}) (:goal (at c{length})))",
    )


def bare_seconds(env):
    started = time.perf_counter()
    for _ in range(STEPS):
        observation, _, _, _, info = env.step(0)
        labeller(env, observation, info)
    return time.perf_counter() - started


def wrapped_seconds(env):
    started = time.perf_counter()
    for _ in range(STEPS):
        env.step(0)
    return time.perf_counter() - started


def overhead(env):
    """Microseconds a step, from the best of interleaved rounds."""
    env.reset()
    bare, wrapped = zip(
        *[(bare_seconds(env.env), wrapped_seconds(env)) for _ in range(ROUNDS)], strict=True
    )
    return (min(wrapped) - min(bare)) / STEPS * 1e6


def main():
    print(f"| Subgoals | {' | '.join(OPTIONS)} |\n|{'---|' * (len(OPTIONS) + 1)}")
    for length in LENGTHS:
        plan = line(length)
        envs = [
            planshape.PlanShaping(Idle(), plan, labeller, gamma=0.99, **options)
            for options in OPTIONS.values()
        ]
        print(f"| {length:,} | {' | '.join(f'{overhead(env):.2f} µs' for env in envs)} |")


if __name__ == "__main__":
    main()
