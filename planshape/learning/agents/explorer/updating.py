"""What the explorer learns from a step: its graph, its ranks and its values."""

from planshape.learning.agents.explorer.aliasing import count_repeat
from planshape.learning.agents.explorer.frontier import rescore, rescore_all
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import observe, tries
from planshape.learning.agents.explorer.routes import aim_at, forget_distances
from planshape.learning.agents.explorer.schedule import NO_PLAN, note_rank, round_has_stalled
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
    known.schedule[0].round_start, known.schedule[0].round_tries = known.schedule[0].effort, 0
    rescore_all(known.graph, known.frontier)
    forget_distances(known.routes)


@inline
def round_over(known: Knowledge) -> bool:
    return bool(known.frontier.round[0].open == 0 or round_has_stalled(known.schedule[0]))


@inline
def key_on_tracker(known: Knowledge) -> None:
    """Start a new graph whose nodes are (observation, tracker state), to reveal hidden state."""
    learner, totals, schedule = known.learner[0], known.graph.totals[0], known.schedule[0]
    learner.keyed_on_tracker, learner.may_hide_state = True, False
    totals.oldest, totals.random = known.graph.nodes.used[0].nodes, False
    schedule.best_rank = schedule.goal_rank = 0
    known.repeats[0].excess = known.repeats[0].variance = 0.0
    begin_round(known, 1)


@inline
def arrive(sim: Sim, known: Knowledge) -> int:
    """Find or add the current node. Each visit sets its rank, so a wrong label misleads once."""
    unmet = known.graph.nodes.used[0].nodes
    node = current_node(sim, known.graph.nodes, memory(sim) * known.learner[0].keyed_on_tracker)
    standing, rank = known.frontier.nodes[node], sim.clock[0].rank
    if node == unmet:
        assume_the_worst(known.values, node)
    if node == unmet or (node != END and rank != standing.rank):
        standing.rank = rank
        rescore(known.graph, known.frontier, node)
        note_rank(known.schedule[0], rank)
        if known.schedule[0].strategy != NO_PLAN and standing.score > known.routes.router[0].aim:
            aim_at(known.routes, standing.score)
    return node


@inline
def note_time_limit(clock: Record, learner: Record) -> None:
    if clock.flags & CUT:
        learner.longest_cut = max(learner.longest_cut, clock.length)


@inline
def learn_from_step(sim: Sim, known: Knowledge, node: int) -> bool:
    """Record the step just taken. True if its outcome seems to depend on the tracker's state."""
    clock, learner, schedule, graph = sim.clock[0], known.learner[0], known.schedule[0], known.graph
    slot = graph.nodes.records[learner.node].row + clock.choice
    if tries(graph, slot) == 0:
        schedule.last_novelty = schedule.effort
    if learner.black_box:
        count_repeat(known.repeats[0], graph, slot, node)
    varied = observe(graph, learner.node, slot, node, clock.reward)
    if varied and not graph.totals[0].random:
        graph.totals[0].random, schedule.owed = True, 0.0  # What was known may not hold.
        begin_round(known, known.frontier.round[0].quota)
        start_afresh(graph, known.values)
    if known.frontier.nodes[learner.node].score:
        rescore(graph, known.frontier, learner.node)
    allow_for(graph, known.values, clock.reward)
    learner.work += sweep(graph, known.values, learner.node)
    note_time_limit(clock, learner)
    if clock.flags & SUCCESS:
        schedule.goal_rank = max(schedule.goal_rank, known.frontier.nodes[learner.node].rank)
    if not learner.may_hide_state:
        return False
    other_history = known.tried_under[slot] != learner.tracker
    known.tried_under[slot] = learner.tracker
    return bool(varied and other_history)
