"""Regret against the true optimum, on worlds small enough for value iteration.

A policy's regret is V*(start) less its own expected return. Along an episode that difference is
the discounted sum of V*(s) − Q*(s, a), plus V*(s) of the state where a time limit cuts it off.
Unlike a sampled return, this sum is exactly 0 for an optimal policy, however random the world.
"""

import time
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import psutil

from planshape.errors import LimitError
from planshape.learning.engine.arrays import grown, record_type
from planshape.limits import Deadline
from planshape.tasks.task import Task
from planshape.worlds.enumeration import Enumeration, enumerate_world
from planshape.worlds.optimal import OptimalValues, solve
from planshape.worlds.world import World

SECONDS = 2.0
"""A world whose optimum takes longer to find goes without regret."""

SHORTFALL = record_type(if_chosen="f8", if_cut="f8")
"""What a choice gives up, V*(s) − Q*(s, a), and what a cut in its state does, V*(s)."""
NO_SHORTFALLS = np.zeros(0, SHORTFALL)


class _WorkDeadline(Deadline):
    """Counts processor time, so that a busy machine reports the same regret as an idle one.

    The clock counts too for a world that waits rather than computes. Such a world gives up the
    processor of its own accord, and often, where on a busy machine it is taken away. The longest
    pause is left out, as one stall of the machine says nothing about the world.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self._processor_end = time.thread_time() + seconds
        self._checks, self._waits = 0, _waits()
        self._last_check, self._longest_pause = time.monotonic(), 0.0

    def check(self, activity: str) -> None:
        self._checks += 1
        before, self._last_check = self._last_check, time.monotonic()
        self._longest_pause = max(self._longest_pause, self._last_check - before)
        if self._last_check - self._longest_pause >= self._end:
            if 100 * (_waits() - self._waits) >= self._checks:
                raise self.passed(activity)
            self._end = time.monotonic() + self.seconds
        if time.thread_time() >= self._processor_end:
            raise self.passed(activity)


def _waits() -> int:
    return psutil.Process().num_ctx_switches().voluntary


class RegretMeter:
    """A world's optimal values, laid out for evaluation's kernel. No learner reads them."""

    def __init__(self, listed: Enumeration, optimum: OptimalValues) -> None:
        self.optimal_value = optimum.start_value
        self.shortfalls = np.zeros(1, SHORTFALL)
        """One beside each of the table's outcomes."""
        self._by_choice = np.zeros(len(listed.choice_state), SHORTFALL)
        self._by_choice["if_chosen"] = optimum.regrets
        self._by_choice["if_cut"] = optimum.values[listed.choice_state]
        owners, firsts = np.unique(listed.choice_state, return_index=True)
        self._first_choices = dict(zip(map(listed.states.__getitem__, owners), firsts, strict=True))

    @classmethod
    def of(cls, world: World[Any], task: Task) -> Self | None:
        """None if the world is too large, or too slow."""
        deadline = _WorkDeadline(SECONDS)
        try:
            listed = enumerate_world(world, deadline=deadline)
            optimum = solve(listed, task.gamma, task.slip, task.episode_steps, deadline=deadline)
        except LimitError:
            return None
        return cls(listed, optimum)

    def lay_out(self, state: Hashable, row: int, width: int, capacity: int) -> None:
        """Copy the shortfalls of a state's choices to the row that the table has given it."""
        first = self._first_choices[state]
        self.shortfalls = grown(self.shortfalls, capacity)
        self.shortfalls[row : row + width] = self._by_choice[first : first + width]
