"""Small worlds and envs whose best policies can be worked out on paper."""

from itertools import pairwise

import gymnasium as gym

import planshape
from planshape.experiments.execution.one_run import train_one
from planshape.learning.settings import Settings

LEFT, RIGHT = 0, 1
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def chain(length):
    """A plan that reaches (done s1), then (done s2), and so on."""
    names = [f"s{step}" for step in range(length + 1)]
    links = " ".join(f"(next {first} {second})" for first, second in pairwise(names))
    return planshape.compile(
        """(define (domain chain) (:predicates (done ?s) (next ?a ?b))
             (:action reach :parameters (?a ?b) :precondition (and (done ?a) (next ?a ?b))
               :effect (done ?b)))""",
        f"""(define (problem chain) (:domain chain) (:objects {" ".join(names)})
              (:init (done s0) {links}) (:goal (done {names[-1]})))""",
    )


def run(task, agent="explorer", seed=0, tables=None, **settings):
    if isinstance(task, str):
        task = planshape.load_task(task)
    return train_one(task, Settings(agent, **settings), seed, tables=tables)


class Tabled(planshape.World):
    """`rules[state][action]` is a list of outcomes, and `labels[state]` a list of steps done."""

    def __init__(self, rules, starts=(0,), labels=None):
        self.rules, self.first, self.labels = rules, starts, labels or {}
        self.action_count = max(map(len, rules.values()))

    def starts(self):
        return self.first

    def actions(self, state):
        return range(len(self.rules.get(state, ())))

    def outcomes(self, state, action):
        return self.rules[state][action]

    def atoms(self, state):
        return [f"(done s{step})" for step in self.labels.get(state, ())]


def corridor(length, left_prize=None, cost=0.0):
    """The right end pays 1. With `left_prize`, so does one step left of the start, which is 0."""
    rules = {
        place: [
            [(1.0, max(place - 1, 0), -cost, False)],
            [(1.0, place + 1, float(place + 1 == length) or -cost, place + 1 == length)],
        ]
        for place in range(length)
    }
    if left_prize is not None:
        rules[0][LEFT] = [(1.0, -1, left_prize, True)]
    return Tabled(rules, labels={length // 2: [1], length: [2]})


def task_of(world, steps=2, **options):
    return planshape.load_task(chain(steps), env=world, **options)


class Errands(gym.Env):
    """Visit three corners in turn, then the exit. The observation is the position alone."""

    SIZE, EXIT = 5, (1, 1)
    CORNERS = ((0, 4), (4, 0), (4, 4))
    observation_space = gym.spaces.Discrete(SIZE * SIZE)
    action_space = gym.spaces.Discrete(len(MOVES))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.done = (0, 0), 0
        return self.percept()

    def step(self, action):
        moved = zip(self.place, MOVES[action], strict=True)
        self.place = tuple(min(max(at + by, 0), self.SIZE - 1) for at, by in moved)
        self.done += self.done < 3 and self.place == self.CORNERS[self.done]
        won = self.done == 3 and self.place == self.EXIT
        observation, info = self.percept()
        return observation, float(won), won, False, info

    def percept(self):
        atoms = [f"(done s{step + 1})" for step in range(self.done)]
        return self.place[0] * self.SIZE + self.place[1], {"atoms": atoms}
