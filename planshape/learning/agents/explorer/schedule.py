"""How the explorer shares its steps between following the plan, ignoring it, and practice.

If the last progress came at step 1,000 and 1,500 more bring none, the plan may be wrong. The
explorer then *hedges*: it explores in *bursts*, most of which ignore the plan.
"""

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.tuning import ANY_RANK, FURTHEST_RANK, NO_PLAN
from planshape.learning.engine.arrays import Record, record_type
from planshape.learning.engine.jit import inline
from planshape.learning.engine.tracking import RANKS_PER_STEP

SCHEDULE = record_type(
    effort="f8",  # Steps spent exploring. The next four fields are moments on this clock.
    last_gain="f8",
    last_novelty="f8",
    burst_end="f8",
    round_start="f8",
    round_tries="i8",
    best_rank="i8",
    goal_rank="i8",  # The highest at which an episode has succeeded.
    hedges="i8",  # Bursts since the plan stalled.
    waste="f8",  # Steps of walking that the plan has added since its last progress.
    owed="f8",  # Steps of practice that exploring has earned and that are not yet taken.
    guide="i8",  # Of the present burst.
)


@inline
def spend_exploring(schedule: Record, quota: int, random: bool, has_won: bool) -> None:
    """Count an exploring step, and the practice that it earns."""
    schedule.effort += 1
    if not random:
        schedule.owed += tuning.PRACTICE_IF_DETERMINISTIC * quota * quota
    elif has_won or quota > 1:  # Until then, the best known policy is often to quit.
        schedule.owed += tuning.PRACTICE_IF_RANDOM


@inline
def note_try(schedule: Record, earlier_tries: int, quota: int) -> None:
    """Count a step by how often its action had been tried in its node."""
    schedule.round_tries += earlier_tries < quota
    if earlier_tries == 0:
        schedule.last_novelty = schedule.effort
    if schedule.best_rank and schedule.guide == FURTHEST_RANK:
        earned = tuning.FAIR_STEPS_PER_TRY * (earlier_tries == 0)
        schedule.waste = max(0, schedule.waste + 1 - earned)


@inline
def note_rank(schedule: Record, rank: int) -> None:
    """Progress ends a hedge at once."""
    if rank > schedule.best_rank:
        schedule.best_rank, schedule.last_gain = rank, schedule.effort
        schedule.hedges = schedule.waste = 0
        if schedule.guide != FURTHEST_RANK:
            schedule.burst_end = 0


@inline
def begin_burst(schedule: Record) -> bool:
    """Decide what guides the next burst. True if it should start from a reset."""
    schedule.burst_end = schedule.effort * (1 + tuning.BURST_SHARE) + tuning.SHORTEST_BURST
    before, schedule.guide = schedule.guide, FURTHEST_RANK
    deadline = tuning.STALL_FACTOR * schedule.last_gain + tuning.PATIENCE
    if schedule.goal_rank > max(0, schedule.best_rank - RANKS_PER_STEP):
        schedule.guide = ANY_RANK  # The plan has led to success, and any part may have a shortcut.
    elif schedule.best_rank and schedule.effort > deadline:
        schedule.guide = tuning.HEDGE_CYCLE[schedule.hedges % len(tuning.HEDGE_CYCLE)]
        schedule.hedges += 1
    return bool(schedule.guide == ANY_RANK or schedule.guide == NO_PLAN != before)


@inline
def repay_waste(schedule: Record) -> bool:
    """Begin a burst without the plan, if it has wasted too much and is not hedged against yet."""
    allowed = tuning.WASTE_ALLOWED + tuning.WASTE_SHARE * schedule.last_gain
    if schedule.waste < allowed or schedule.hedges or schedule.guide != FURTHEST_RANK:
        return False
    schedule.burst_end = schedule.effort + tuning.WASTE_REPAID * schedule.waste
    schedule.guide, schedule.waste = NO_PLAN, 0
    return True


@inline
def round_has_stalled(schedule: Record) -> bool:
    """Whether the round's tries cost too many steps each, and nothing new has come up lately."""
    allowed = tuning.MOST_STEPS_PER_TRY * schedule.round_tries + tuning.SHORTEST_BURST
    deadline = tuning.NOVELTY_FACTOR * schedule.last_novelty + tuning.SHORTEST_BURST
    return bool(schedule.effort - schedule.round_start > allowed and schedule.effort > deadline)
