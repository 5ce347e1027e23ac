"""Shape 256 CartPoles at once, with one labeller for the whole batch."""

import gymnasium as gym

import planshape

DOMAIN = """(define (domain cart)
  (:predicates (rolling) (arrived))
  (:action push :effect (rolling))
  (:action roll :precondition (rolling) :effect (arrived)))"""
PROBLEM = "(define (problem go-right) (:domain cart) (:goal (arrived)))"


def labeller(envs, observations, infos):
    position, velocity = observations[:, 0], observations[:, 1]
    return {"(rolling)": velocity > 0.5, "(arrived)": position > 0.2}


plan = planshape.compile(DOMAIN, PROBLEM)
envs = planshape.VectorPlanShaping(gym.make_vec("CartPole-v1", 256), plan, labeller, gamma=0.99)
envs.reset(seed=0)
envs.action_space.seed(0)

reached = []
for _ in range(200):
    _, rewards, terminated, truncated, infos = envs.step(envs.action_space.sample())
    reached.extend(infos["planshape"]["achieved"][terminated | truncated])

for subgoal, share in zip(plan.subgoals, sum(reached) / len(reached), strict=True):
    print(f"{subgoal.action} in {share:.0%} of {len(reached)} random episodes")
