"""How the explorer shares its steps between following the plan, ignoring it, and exploiting.

If the last progress took 1,000 steps and 1,500 more bring none, the plan may be wrong. The explorer
then *hedges*: it takes turns at several strategies, each for a *burst* of steps.
"""

import math

from planshape.learning.agents.explorer import tuning
from planshape.learning.engine.arrays import Record, record_type
from planshape.learning.engine.jit import inline
from planshape.learning.engine.tracking import RANKS_PER_STEP

TOP_RANK, NO_PLAN, ANY_RANK = 0, 1, 2
"""The strategies: explore the highest rank, ignore the plan, or explore a rank drawn at random."""

HEDGED_CYCLE = (NO_PLAN, TOP_RANK, NO_PLAN, ANY_RANK)
"""Half of the bursts ignore the plan, which bounds what a wrong plan can cost."""

SCHEDULE = record_type(
    effort="f8",  # Steps spent exploring. The next five fields are moments on this clock.
    last_gain="f8",
    last_novelty="f8",
    burst_end="f8",
    round_start="f8",
    next_draw="f8",
    round_tries="i8",
    best_rank="i8",
    goal_rank="i8",  # The highest from which a goal has been reached.
    strategy="i8",
    drawn="i8",  # The score that ANY_RANK aims at.
    bursts="i8",
    owed="f8",  # Greedy steps that exploring has earned and that are not yet taken.
)


@inline
def spend_exploring(schedule: Record, quota: int, random: bool) -> None:
    """Count an exploring step, and the greedy steps that it earns."""
    schedule.effort += 1
    if random:
        schedule.owed += tuning.EXPLOIT_SHARE + tuning.EXPLOIT_GROWTH * math.sqrt(quota)
    else:
        schedule.owed += tuning.EXPLOIT_SHARE_IF_DETERMINISTIC * quota * quota


@inline
def spend_searching(schedule: Record, expansions: int, is_new_aim: bool) -> None:
    """Count a route search as effort. After a long first search, keep its aim for a while."""
    schedule.effort += expansions / tuning.EXPANSIONS_PER_STEP
    if is_new_aim:
        schedule.next_draw = schedule.effort + tuning.STEPS_PER_EXPANSION * expansions


@inline
def note_rank(schedule: Record, rank: int) -> None:
    if rank > schedule.best_rank:
        schedule.best_rank, schedule.last_gain = rank, schedule.effort
        schedule.strategy = TOP_RANK


@inline
def change_strategy(schedule: Record) -> bool:
    """At the end of a burst, pick the next strategy. True if the aim must be chosen anew."""
    if schedule.effort < schedule.burst_end:
        return False
    schedule.burst_end = schedule.effort * (1 + tuning.BURST_SHARE) + tuning.SHORTEST_BURST
    before, schedule.strategy = schedule.strategy, TOP_RANK
    deadline = tuning.STALL_FACTOR * schedule.last_gain + tuning.PATIENCE
    if schedule.goal_rank > max(0, schedule.best_rank - RANKS_PER_STEP):
        schedule.strategy = ANY_RANK  # The plan has worked: look for shortcuts in any part of it.
    elif schedule.best_rank and schedule.effort > deadline:
        schedule.strategy = HEDGED_CYCLE[schedule.bursts % len(HEDGED_CYCLE)]
        schedule.bursts += 1
    return bool(schedule.strategy != before or schedule.strategy == ANY_RANK)


@inline
def round_has_stalled(schedule: Record) -> bool:
    """Whether the round's tries cost too many steps each, and nothing new has come up lately."""
    allowed = tuning.MOST_STEPS_PER_TRY * schedule.round_tries + tuning.SHORTEST_BURST
    deadline = tuning.NOVELTY_FACTOR * schedule.last_novelty + tuning.SHORTEST_BURST
    return bool(schedule.effort - schedule.round_start > allowed and schedule.effort > deadline)
