"""What the explorer learns from a step: its model, its ranks and its values."""

from planshape.learning.agents.explorer.aliasing import count_repeat
from planshape.learning.agents.explorer.frontier import rescore, rescore_all
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import observe, tries
from planshape.learning.agents.explorer.routes import aim_at, forget_distances
from planshape.learning.agents.explorer.schedule import (
    BLIND,
    note_new_round,
    note_rank,
    round_has_stalled,
)
from planshape.learning.agents.explorer.values import (
    allow_for,
    assume_the_worst,
    start_afresh,
    sweep,
)
from planshape.learning.engine.arrays import Record
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import END, current_node
from planshape.learning.engine.stepping import CUT, SUCCESS, Sim, memory


@routine
def begin_round(known: Knowledge, quota: int) -> None:
    known.frontier.round[0].quota = quota
    note_new_round(known.schedule[0])
    rescore_all(known.model, known.frontier)
    forget_distances(known.routes)


@inline
def round_over(known: Knowledge) -> bool:
    return bool(known.frontier.round[0].open == 0 or round_has_stalled(known.schedule[0]))


@inline
def key_on_tracker(known: Knowledge) -> None:
    """Start a new model, in which the tracker's state stands in for what the observation hides."""
    learner, totals, schedule = known.learner[0], known.model.totals[0], known.schedule[0]
    learner.keyed_on_tracker, learner.may_hide_state = True, False
    totals.oldest, totals.random = known.model.nodes.used[0].nodes, False
    schedule.best_rank = schedule.goal_rank = 0
    known.repeats[0].excess = known.repeats[0].variance = 0.0
    begin_round(known, 1)


@inline
def arrive(sim: Sim, known: Knowledge) -> int:
    """The current node. The latest visit sets its rank, so a wrong label misleads only once."""
    unmet = known.model.nodes.used[0].nodes
    node = current_node(sim, known.model.nodes, memory(sim) * known.learner[0].keyed_on_tracker)
    standing, rank = known.frontier.nodes[node], sim.clock[0].rank
    if node == unmet:
        assume_the_worst(known.values, node)
    if node == unmet or (node != END and rank != standing.rank):
        standing.rank = rank
        rescore(known.model, known.frontier, node)
        note_rank(known.schedule[0], rank)
        if known.schedule[0].arm != BLIND and standing.score > known.routes.router[0].aim:
            aim_at(known.routes, standing.score)
    return node


@inline
def note_time_limit(clock: Record, learner: Record) -> None:
    if clock.flags & CUT:
        learner.longest_cut = max(learner.longest_cut, clock.length)


@inline
def learn_from_step(sim: Sim, known: Knowledge, node: int) -> bool:
    """Says whether the outcome seems to depend on the tracker's state."""
    clock, learner, schedule, model = sim.clock[0], known.learner[0], known.schedule[0], known.model
    slot = model.nodes.records[learner.node].row + clock.choice
    if tries(model, slot) == 0:
        schedule.last_novelty = schedule.effort
    if learner.black_box:
        count_repeat(known.repeats[0], model, slot, node)
    varied = observe(model, learner.node, slot, node, clock.reward)
    if varied and not model.totals[0].random:
        model.totals[0].random, schedule.owed = True, 0.0  # What was known may not hold.
        begin_round(known, known.frontier.round[0].quota)
        start_afresh(model, known.values)
    if known.frontier.nodes[learner.node].score:
        rescore(model, known.frontier, learner.node)
    allow_for(model, known.values, clock.reward)
    learner.work += sweep(model, known.values, learner.node)
    note_time_limit(clock, learner)
    if clock.flags & SUCCESS:
        schedule.goal_rank = max(schedule.goal_rank, known.frontier.nodes[learner.node].rank)
    if not learner.may_hide_state:
        return False
    other_history = known.tried_under[slot] != learner.tracker
    known.tried_under[slot] = learner.tracker
    return bool(varied and other_history)
