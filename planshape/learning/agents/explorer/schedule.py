"""How the explorer shares its steps: between exploring and exploiting, and plan and hedge."""

import math

from planshape.learning.engine.arrays import Record, record_type
from planshape.learning.engine.jit import inline
from planshape.learning.engine.tracking import RANKS_PER_STEP

TOP, BLIND, RANDOM_RANK = 0, 1, 2
"""The arms: the furthest step of the plan, no plan at all, and any step of it."""

HEDGED_CYCLE = (BLIND, TOP, BLIND, RANDOM_RANK)
"""Half is blind, so the worst plan costs about twice the steps of none."""

PATIENCE = 500
"""Steps for which the top rank may stall in any case."""

SHORTEST_BURST, BURSTS_PER_DOUBLING = 200, 16
"""An arm keeps its turn for a burst, since changing arms costs a reset and the walk back."""

EXPANSIONS_PER_STEP = 32
"""Searching counts as effort too, so that an arm that is slow to plan cannot slow the run much."""

STEPS_PER_EXPANSION = 0.2
"""For how long a drawn aim is kept, against the size of its first search."""

WORST_EFFICIENCY = 20
"""Steps for each wanted try, past which a round is taken to be chasing what it cannot reach."""

SCHEDULE = record_type(
    effort="f8",  # Spent exploring. The next five are moments on this scale.
    last_gain="f8",
    last_novelty="f8",
    burst_end="f8",
    round_start="f8",
    next_draw="f8",
    round_tries="i8",
    best_rank="i8",
    goal_rank="i8",  # The highest from which a goal has been reached.
    arm="i8",
    drawn="i8",  # The score that RANDOM_RANK aims at.
    bursts="i8",
    owed="f8",  # Steps of exploiting.
)


@inline
def spend_exploring(schedule: Record, quota: int, random: bool) -> None:
    """Each round has less to teach than the last, above all where nothing has varied."""
    schedule.effort += 1
    schedule.owed += 0.5 + math.sqrt(quota) / 8 if random else quota * quota / 4


@inline
def spend_searching(schedule: Record, expansions: int, is_new_aim: bool) -> None:
    """The first search for an aim is the long one, so the aim is kept until that has paid off."""
    schedule.effort += expansions / EXPANSIONS_PER_STEP
    if is_new_aim:
        schedule.next_draw = schedule.effort + STEPS_PER_EXPANSION * expansions


@inline
def note_rank(schedule: Record, rank: int) -> None:
    if rank > schedule.best_rank:
        schedule.best_rank, schedule.last_gain = rank, schedule.effort
        schedule.arm = TOP


@inline
def change_arm(schedule: Record) -> bool:
    """Hedge once the top rank has stalled for longer than it took to reach. True on a change."""
    if schedule.effort < schedule.burst_end:
        return False
    schedule.burst_end = schedule.effort * (1 + 1 / BURSTS_PER_DOUBLING) + SHORTEST_BURST
    before, schedule.arm = schedule.arm, TOP
    if schedule.goal_rank > max(0, schedule.best_rank - RANKS_PER_STEP):
        schedule.arm = RANDOM_RANK  # The plan has led to its goal; any part of it may be bettered.
    elif schedule.best_rank and schedule.effort > 2 * schedule.last_gain + PATIENCE:
        schedule.arm = HEDGED_CYCLE[schedule.bursts % len(HEDGED_CYCLE)]
        schedule.bursts += 1
    return bool(schedule.arm != before or schedule.arm == RANDOM_RANK)


@inline
def note_new_round(schedule: Record) -> None:
    schedule.round_start, schedule.round_tries = schedule.effort, 0


@inline
def round_has_stalled(schedule: Record) -> bool:
    allowed = WORST_EFFICIENCY * schedule.round_tries + SHORTEST_BURST
    wasteful = schedule.effort - schedule.round_start > allowed
    return bool(wasteful and schedule.effort > 1.5 * schedule.last_novelty + SHORTEST_BURST)
