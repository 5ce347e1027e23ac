"""Regret against the true optimum, on worlds small enough for value iteration.

A policy's regret is the discounted sum of V*(s) − Q*(s, a) along its episodes. Unlike a sampled
return, that sum is exactly 0 for an optimal policy, however random the world.
"""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from planshape.errors import LimitError
from planshape.learning.engine.arrays import Array, grown
from planshape.tasks.task import Task
from planshape.worlds.enumeration import Enumeration, enumerate_world
from planshape.worlds.optimal import solve
from planshape.worlds.world import World


class RegretMeter:
    """A world's optimal values, laid out for evaluation's kernel. No learner reads them."""

    def __init__(self, listed: Enumeration, task: Task) -> None:
        solution = solve(listed, task.gamma, task.slip, task.episode_steps)
        self.optimal_value = solution.start_value
        self.losses = np.zeros(1)
        """V*(s) − Q*(s, a), laid out like the table's outcomes."""
        self._undiscounted, self._episode_steps = task.gamma == 1, task.episode_steps
        self._regrets = solution.regrets
        owners, firsts = np.unique(listed.choice_state, return_index=True)
        self._firsts = dict(zip(map(listed.states.__getitem__, owners), firsts, strict=True))

    @classmethod
    def of(cls, world: World[Any], task: Task) -> Self | None:
        try:
            return cls(enumerate_world(world), task)
        except LimitError:
            return None

    def lay_out(self, state: Hashable, row: int, width: int, capacity: int) -> None:
        """Copy the losses of a state's choices to the row that the table has given it."""
        first = self._firsts[state]
        self.losses = grown(self.losses, capacity)
        self.losses[row : row + width] = self._regrets[first : first + width]

    def regret(self, summed_losses: float, episodes: Array) -> float:
        """The mean regret of these episodes."""
        # Without a discount, walking in circles loses nothing at any one step.
        if self._undiscounted and episodes["length"].max() == self._episode_steps:
            return max(0.0, self.optimal_value - float(episodes["reward"].mean()))
        return summed_losses / len(episodes)
