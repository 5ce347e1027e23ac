"""Shaping leaves the optimal policies alone, however wrong the plan."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planshape
from planshape.inspection.exact import TrackedWorld, changed_states, shaped
from planshape.shaping.potential import potentials
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.enumeration import enumerate_world
from planshape.worlds.optimal import solve

FACTS = [f"(p{number})" for number in range(5)]


class RandomWorld(planshape.World):
    """Stochastic, with ragged actions, dead ends, costs, and atoms that mean nothing."""

    action_count = 3

    def __init__(self, dice):
        states = range(dice.randint(2, 7))
        self.first = dice.sample(states, 2)
        self.labels = [dice.sample(FACTS, dice.randint(0, 3)) for _ in states]
        self.rows = [
            [self._row(dice, states) for _ in range(dice.choice([0, 1, 2, 3, 3]) if state else 3)]
            for state in states
        ]

    @staticmethod
    def _row(dice, states):
        chances = dice.choice([[1], [0.5, 0.5], [0.1, 0.2, 0.7]])
        rewards = [0, 0, 0, 1, -1, 0.3]
        return [
            (p, dice.choice(states), dice.choice(rewards), dice.random() < 0.2) for p in chances
        ]

    def starts(self):
        return self.first

    def actions(self, state):
        return range(len(self.rows[state]))

    def outcomes(self, state, action):
        return self.rows[state][action]

    def atoms(self, state):
        return self.labels[state]


def random_plan(dice):
    """The plan of a model that makes some facts true, each after a few of the others."""
    order = dice.sample(FACTS, dice.randint(1, 5))
    actions = [
        f"(:action a{n} :precondition (and {' '.join(dice.sample(order[:n], min(n, 2)))})"
        f" :effect {fact})"
        for n, fact in enumerate(order)
    ]
    return planshape.compile(
        f"(define (domain d) (:predicates {' '.join(FACTS)}) {' '.join(actions)})",
        f"(define (problem p) (:domain d) (:init) (:goal (and {' '.join(order)})))",
    )


def action_values(world, gamma, slip):
    """Textbook value iteration on the world alone, with no tracker and no arrays."""
    values = dict.fromkeys(range(len(world.rows)), 0.0)
    for _ in range(300):
        worth = {
            state: [sum(p * (r + gamma * values[s] * (not end)) for p, s, r, end in o) for o in row]
            for state, row in enumerate(world.rows)
        }
        values = {
            state: (1 - slip) * max(row) + slip * sum(row) / len(row) if row else 0.0
            for state, row in worth.items()
        }
    return worth


def tracked_case(seed, kind):
    dice = Random(seed)
    world, plan = RandomWorld(dice), random_plan(dice)
    tracked = TrackedWorld(CheckedWorld(world), plan.measure)
    table = enumerate_world(tracked)
    levels = np.array(potentials(kind, plan.measure.size, goal_reward=10, base=2))
    return world, table, levels[tracked.steps(table)]


@settings(max_examples=80)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(["linear", "exponential"]),
    gamma=st.sampled_from([0.5, 0.9]),
    slip=st.sampled_from([0, 0.2]),
)
def test_shaping_keeps_every_actions_regret(seed, kind, gamma, slip):
    world, table, potential = tracked_case(seed, kind)
    worth = action_values(world, gamma, slip)
    rows = [worth[table.states[state][0]] for state in table.choice_state]
    expected = [
        (1 - slip) * (max(row) - row[a]) for row, a in zip(rows, table.choice_action, strict=True)
    ]
    with_shaping = solve(shaped(table, potential, gamma), gamma, slip)
    assert with_shaping.regrets == pytest.approx(expected, abs=1e-8)
    if len(expected):
        assert changed_states(table, solve(table, gamma, slip), with_shaping) == 0


def test_the_comparison_catches_a_potential_kept_at_termination():
    caught = 0
    for seed in range(30):
        _, table, potential = tracked_case(seed, "linear")
        right = shaped(table, potential, 0.9)
        kept = 0.9 * potential[table.outcome_state] * table.outcome_ends
        wrong = replace(right, outcome_reward=right.outcome_reward + kept)
        caught += changed_states(table, solve(table, 0.9), solve(wrong, 0.9)) > 0
    assert caught >= 10
