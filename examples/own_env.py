"""An env of your own, a model of it, a labeller, and a learner with and without the plan."""

import gymnasium as gym

import planshape

DOMAIN = """(define (domain errand)
  (:predicates (has-letter) (has-stamp) (posted))
  (:action fetch-letter :effect (has-letter))
  (:action buy-stamp :precondition (has-letter) :effect (has-stamp))
  (:action post :precondition (has-stamp) :effect (posted)))"""
PROBLEM = "(define (problem errand) (:domain errand) (:init) (:goal (posted)))"
STOPS = (8, -8, 4)


class Street(gym.Env):
    """Visit three houses in order. The observation is the place alone: the tracker remembers."""

    observation_space = gym.spaces.Discrete(17, start=-8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.visited = 0
        return self.place, {}

    def step(self, action):
        self.place = max(-8, min(8, self.place + (1 if action else -1)))
        self.visited += self.place == STOPS[self.visited]
        done = self.visited == len(STOPS)
        return self.place, float(done), done, False, {}


def labeller(env, observation, info):
    visited = env.unwrapped.visited
    if visited >= 1:
        yield "(has-letter)"
    if visited >= 2:
        yield "(has-stamp)"
    if visited == 3:
        yield "(posted)"


plan = planshape.compile(DOMAIN, PROBLEM)
for shaping in ("linear", "none"):
    results = planshape.train(
        plan, env=Street, labeller=labeller, agent="q", shaping=shaping, steps=20_000
    )
    print(f"shaping {shaping}: success {results.runs[0].success}")
