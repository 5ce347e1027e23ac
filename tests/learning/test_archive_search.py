"""What the archive's search makes of setbacks, gaps in a plan, wrong plans, and moving hazards."""

from collections import Counter

import gymnasium as gym
import pytest
from learning_helpers import run

from planshape import load_task
from planshape.learning.archive.hedge import Hedge
from planshape.learning.archive.horizon import Horizon, WalkEnd
from planshape.learning.archive.walker import Walker
from planshape.learning.settings import Settings
from planshape.learning.tracked_env import Log, TrackedEnv

HALLS = (
    """(define (domain halls) (:constants a b c d x y)
      (:predicates (at ?r) (way ?a ?b) (key) (out))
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


def walked(labels, shaping="exponential"):
    task = load_task(*HALLS, env=lambda: Script(labels))
    walker = Walker(TrackedEnv(task.open_box(0), task, Settings(shaping=shaping), 0, Log()), 0)
    return walker, [walker.reset(0), *(walker.step(0) for _ in labels[1:])]


@pytest.mark.parametrize(
    ("labels", "tiers"),
    [
        pytest.param(["b key", "a key", "b key"], [2, 1, 2], id="going back is a setback"),
        pytest.param(["key", "b key", "key", "c key"], [1, 2, 2, 3], id="a gap is none"),
        pytest.param(["b key", "b", "c", "d"], [2, 1, 1, 1], id="no rise without the key"),
    ],
)
def test_tiers(labels, tiers):
    _, (_, *moments) = walked(["a", "a key", *labels])
    assert [moment.progress.tier for moment in moments] == [1, *tiers]


def shares_of_a_stall(labels, steps=1_000_000, shaping="exponential"):
    """The steps that the hedge gives to each label and to "all", for each that the plan gets."""
    walker, moments = walked(labels, shaping)
    hedge, turns = Hedge(walker.labels), Counter()
    for moment in moments:
        hedge.add(moment)
    at = {moment.place: moment for moment in moments}
    furthest = max(moments, key=lambda moment: moment.progress.tier)
    for _ in range(steps // 500):
        pool = hedge.due()
        start = at[pool[-1]] if pool and len(pool) < len(at) else furthest
        hedge.spend(500, start, pool)
        turns["plan" if not pool else "all" if len(pool) == len(at) else labels[start.length]] += 1
    return {name: round(count / turns["plan"], 1) for name, count in turns.items()}


def test_a_stall_gives_turns_to_an_unplanned_room_with_the_key_in_hand():
    shares = shares_of_a_stall(["a", "a key", "b key", "x key", "x", "y", "y key", "c"])
    assert shares == {"plan": 1, "a key": 0.2, "x key": 0.2, "y key": 0.2, "c": 0.2}


@pytest.mark.parametrize(("beyond", "share"), [("x key", 0.5), ("y", 0.2)], ids=["old", "new"])
def test_a_room_that_has_led_to_nothing_new_has_a_larger_share(beyond, share):
    assert shares_of_a_stall(["a", "a key", "b key", "x key", "y key", beyond])["y key"] == share


@pytest.mark.parametrize(
    ("labels", "share"),
    [(["b key", "x key", "d key"], 0.5), (["b key", "c key", "d key"], 0.2)],
    ids=["skipped from", "gone on from"],
)
def test_a_step_that_was_only_skipped_from_keeps_a_large_share(labels, share):
    assert shares_of_a_stall(["a", "a key", *labels])["b key"] == share


@pytest.mark.parametrize("options", [{"steps": 3_000}, {"shaping": "none"}])
def test_it_does_not_hedge_in_a_short_stall_or_with_no_plan(options):
    assert shares_of_a_stall(["a", "a key", "b key", "x key"], **options) == {"plan": 1}


class Detour(gym.Env):
    """Hall b is a vast dead end. The way out is along x, where a wrong action slides back."""

    observation_space, action_space = gym.spaces.MultiDiscrete([9999] * 2), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.row = self.column = 0
        return self.shown()

    def step(self, action):
        if self.row:
            self.row += int(action) % 2
            self.column += int(action) // 2
        elif action == 0 and not self.column:
            self.row = 1
        else:
            self.column += 1 if action == 1 + self.column % 3 else -(self.column > 1)
        observation, info = self.shown()
        is_out = "(out)" in info["atoms"]
        return observation, float(is_out), is_out, False, info

    def shown(self):
        hall = "b" if self.row else "x" if self.column else "a"
        atoms = [f"(at {hall})", "(key)"] + ["(out)"] * (not self.row and self.column == 20)
        return (self.row, self.column), {"atoms": atoms}


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_an_unplanned_way_though_the_planned_one_never_runs_out_of_cells(seed):
    task = load_task(*HALLS, env=Detour, episode_steps=150)
    assert run(task, steps=50_000, restore=True, seed=seed).first_goal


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
