"""What the archive's search makes of setbacks, gaps in a plan, and hazards that move."""

import gymnasium as gym
import pytest
from learning_helpers import run

from planshape import load_task
from planshape.learning.archive.horizon import Horizon, WalkEnd
from planshape.learning.archive.walker import Walker
from planshape.learning.settings import Settings
from planshape.learning.tracked_env import Log, TrackedEnv

HALLS = (
    """(define (domain halls) (:constants a b c d) (:predicates (at ?r) (way ?a ?b) (key) (out))
      (:action take :precondition (at a) :effect (key))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (way ?a ?b) (not (= ?a a)))
        :effect (and (at ?b) (not (at ?a))))
      (:action leave :precondition (and (at a) (key)) :effect (and (at b) (not (at a))))
      (:action unlock :precondition (and (at d) (key)) :effect (out)))""",
    "(define (problem p) (:domain halls) (:init (at a) (way b c) (way c d)) (:goal (out)))",
)


class Script(gym.Env):
    """Shows some labels in turn, whatever is done. "b key" stands for (at b) and (key)."""

    observation_space, action_space = gym.spaces.Discrete(99), gym.spaces.Discrete(1)

    def __init__(self, labels):
        self.labels = [
            ["(key)" if word == "key" else f"(at {word})" for word in each.split()]
            for each in labels
        ]

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {"atoms": self.labels[0]}

    def step(self, action):
        self.time = min(self.time + 1, len(self.labels) - 1)
        return self.time, 0.0, False, False, {"atoms": self.labels[self.time]}


@pytest.mark.parametrize(
    ("labels", "tiers"),
    [
        pytest.param(["b key", "a key", "b key"], [2, 1, 2], id="going back is a setback"),
        pytest.param(["key", "b key", "key", "c key"], [1, 2, 2, 3], id="a gap is none"),
        pytest.param(["b key", "b", "c", "d"], [2, 1, 1, 1], id="no rise without the key"),
    ],
)
def test_tiers(labels, tiers):
    task = load_task(*HALLS, env=lambda: Script(["a", "a key", *labels]))
    walker = Walker(TrackedEnv(task.open_box(0), task, Settings(), 0, Log()), 0)
    walker.reset(0)
    assert [walker.step(0).progress.tier for _ in range(1 + len(labels))] == [1, *tiers]


class Gates(gym.Env):
    """Walk a corridor. Every fifth cell is deadly, but for two steps in every 23."""

    observation_space, action_space = gym.spaces.Discrete(42), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.place = self.time = 0
        return 0, {"atoms": []}

    def step(self, action):
        self.place, self.time = max(0, self.place + int(action) - 1), self.time + 1
        is_hit = self.place % 5 == 4 and (self.time + 3 * self.place) % 23 > 1
        is_out = self.place == 41
        return self.place, float(is_out), is_hit or is_out, False, {"atoms": ["(out)"] * is_out}


@pytest.mark.parametrize("seed", range(3))
def test_it_times_its_way_past_hazards_that_cells_do_not_show(seed):
    task = load_task(*HALLS, env=Gates, episode_steps=500)
    assert run(task, steps=20_000, restore=True, seed=seed).success == 1


@pytest.mark.parametrize(
    ("survived", "cells", "share"),
    [(190, 30, 0.5), (190, 3, 0.012), (300, 30, 0.012), (20, 30, 0.012)],
    ids=["hunger", "a hazard in one place", "one that has been outlived", "a body that falls"],
)
def test_only_a_clock_shortens_the_horizon(survived, cells, share):
    horizon = Horizon(10_000)
    horizon.note(WalkEnd(survived, 0, is_fatal=False))
    for walk in range(300):
        horizon.note(WalkEnd(200, walk % cells, is_fatal=True))
    assert horizon.share(120) == share
    horizon.note(WalkEnd(210, 0, is_fatal=False))
    assert horizon.share(120) == 0.012
