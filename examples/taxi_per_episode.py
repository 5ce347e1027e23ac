"""Plan each Taxi episode from its own PDDL problem, and watch a random driver's progress."""

import gymnasium as gym

import planshape
from planshape.envs import taxi

plan, _ = planshape.ready_made("taxi")
env = planshape.PlanShaping(
    gym.make("Taxi-v4"), plan, taxi.stand_labeller, gamma=0.99, problem=taxi.problem
)
env.action_space.seed(0)

for seed in range(3):
    env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
    print(env.tracker.explain(), end="\n\n")
