"""A tiny env whose shaped rewards can be worked out on paper."""

import gymnasium as gym

import planshape

LEFT, RIGHT, STAY, QUIT = range(4)
DOMAIN = """(define (domain corridor) (:predicates (at ?c) (next ?a ?b))
  (:action walk :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))"""


def problem(length=4, start=0):
    cells = " ".join(f"c{i}" for i in range(length + 1))
    links = " ".join(f"(next c{i} c{i + 1})" for i in range(length))
    return f"""(define (problem p) (:domain corridor) (:objects {cells})
      (:init (at c{start}) {links}) (:goal (at c{length})))"""


def plan(length=4):
    return planshape.compile(DOMAIN, problem(length))


def labeller(env, observation, info):
    return [f"(at c{env.unwrapped.cell})"]


class Corridor(gym.Env):
    """The last cell pays 2.5, and QUIT ends the episode with nothing."""

    def __init__(self, length=4):
        self.length = length
        self.observation_space = gym.spaces.Discrete(length + 1)
        self.action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = (options or {}).get("cell", 0)
        return self.cell, {"atoms": [("at", f"c{self.cell}")]}

    def step(self, action):
        self.cell = max(0, self.cell + {LEFT: -1, RIGHT: 1}.get(action, 0))
        won = self.cell == self.length
        info = {"atoms": [("at", f"c{self.cell}")]}
        return self.cell, 2.5 if won else 0, bool(won or action == QUIT), False, info


def shaped(env=None, labeller=labeller, gamma=0.5, **options):
    return planshape.PlanShaping(env or Corridor(), plan(), labeller, gamma=gamma, **options)


def rewards(env, actions, **options):
    """The rewards of one episode."""
    env.reset(options=options)
    return [env.step(action)[1] for action in actions]
