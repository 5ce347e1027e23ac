"""The best that can be done in a world, by value iteration."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.worlds.enumeration import STATE_LIMIT, Enumeration, Floats, enumerate_world
from planshape.worlds.world import World

SWEEP_LIMIT = 100_000
_SETTLED = 1e-13
"""Values have settled when a sweep changes none by more than this share of the largest."""


class OptimalValues(NamedTuple):
    start_value: float
    """The optimal expected discounted return."""
    values: Floats
    """The optimal value of each state."""
    regrets: Floats
    """For each choice, its state's value less its own reward and discounted next value.

    Once values have settled, 0 means optimal. Otherwise a regret may be negative.
    """
    settled: bool = True
    """False if the horizon came first, so that a longer one would change the values."""


def solve(
    world: Enumeration,
    gamma: float,
    slip: float = 0.0,
    horizon: int | None = None,
    deadline: Deadline | None = None,
) -> OptimalValues:
    """Value iteration. `horizon` is a time limit, which endless costs or gains need at γ = 1.

    Raises `LimitError` at the `deadline`.
    """
    shape = len(world.choice_state), len(world.states)
    values = np.zeros(shape[1])
    if not shape[0]:
        return OptimalValues(0.0, values, np.zeros(0))
    payments = world.outcome_chance * world.outcome_reward
    rewards = np.bincount(world.outcome_choice, payments, shape[0])
    onward = gamma * world.outcome_chance * ~world.outcome_ends
    moves = csr_array((onward, (world.outcome_choice, world.outcome_state)), shape)
    firsts = np.flatnonzero(np.diff(world.choice_state, prepend=-1))
    owners, counts = world.choice_state[firsts], np.diff(firsts, append=shape[0])
    for sweeps_left in range(horizon or SWEEP_LIMIT, -1, -1):
        if deadline:
            deadline.check("finding the world's optimum")
        worth = rewards + moves @ values
        best = np.maximum.reduceat(worth, firsts)
        mean = np.add.reduceat(worth, firsts) / counts if slip else 0.0
        before, after = values[owners], (1 - slip) * best + slip * mean
        settled = _settled(before, after)
        if sweeps_left:  # One more sweep than the horizon is made, for the regrets alone.
            values[owners] = after
        if settled:
            break
    if not settled and horizon is None:
        raise LimitError(f"values did not settle in {SWEEP_LIMIT:,} sweeps at γ = {gamma:g}")
    regrets = (1 - slip) * (np.repeat(best, counts) - worth)
    if not settled:
        regrets += np.repeat(before - after, counts)
    start_value = world.start_chances @ values[: len(world.start_chances)]
    return OptimalValues(float(start_value), values, regrets, settled)


def _settled(before: Floats, after: Floats) -> bool:
    """Whether to stop. Values far from any reward are tiny, so none may have just left 0."""
    small = np.abs(after - before).max() <= _SETTLED * np.abs(after).max()
    return bool(small and np.count_nonzero(after) <= np.count_nonzero(before))


def optimal_value(
    world: World[Any],
    gamma: float,
    slip: float = 0.0,
    horizon: int | None = None,
    limit: int = STATE_LIMIT,
) -> float:
    """The optimal discounted return from the start. Past `limit` states, a `LimitError`."""
    return solve(enumerate_world(world, limit), gamma, slip, horizon).start_value
