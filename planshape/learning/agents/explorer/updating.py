"""What the explorer learns from a step: its graph, its ranks and its values."""

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.aliasing import count_repeat
from planshape.learning.agents.explorer.frontier import rescore, rescore_all
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import observe, tries
from planshape.learning.agents.explorer.routes import forget_routes
from planshape.learning.agents.explorer.schedule import note_rank, note_try, round_has_stalled
from planshape.learning.agents.explorer.search_tree import graft
from planshape.learning.agents.explorer.values import (
    allow_for,
    meet,
    start_afresh,
    sweep,
)
from planshape.learning.engine.arrays import Record
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import END, current_node
from planshape.learning.engine.stepping import CUT, Sim, has_succeeded, memory


@routine
def begin_round(known: Knowledge, quota: int) -> None:
    known.frontier.round[0].quota = quota
    known.schedule[0].round_start, known.schedule[0].round_tries = known.schedule[0].effort, 0
    rescore_all(known.graph, known.frontier)
    forget_routes(known.routes)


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
    unmet, schedule = known.graph.nodes.used[0].nodes, known.schedule[0]
    node = current_node(sim, known.graph.nodes, memory(sim) * known.learner[0].keyed_on_tracker)
    standing, rank = known.frontier.nodes[node], sim.clock[0].rank
    if node == unmet:
        meet(known.values, node, rank)
    if node == unmet or (node != END and rank != standing.rank):
        standing.rank = known.values.nodes[node].rank = rank
        rescore(known.graph, known.frontier, node)
        note_rank(schedule, rank)
        if schedule.guide != tuning.NO_PLAN and standing.score > known.routes.router[0].aim:
            known.routes.router[0].aim = standing.score
    return node


@inline
def note_time_limit(clock: Record, learner: Record) -> None:
    if clock.flags & CUT:
        learner.longest_cut = max(learner.longest_cut, clock.length)


@inline
def learn_from_step(sim: Sim, known: Knowledge, node: int) -> bool:
    """Record the step just taken. True if its outcome seems to depend on the plan's progress."""
    clock, learner, schedule, graph = sim.clock[0], known.learner[0], known.schedule[0], known.graph
    slot = graph.nodes.records[learner.node].row + clock.choice
    note_try(schedule, tries(graph, slot), known.frontier.round[0].quota)
    if learner.black_box:
        count_repeat(known.repeats[0], graph, slot, node)
    wins = has_succeeded(sim) and not learner.succeeded
    varied = observe(graph, learner.node, slot, node, clock.reward or wins * tuning.TOKEN_REWARD)
    graft(known.routes.from_start, learner.node, clock.choice, node)
    if varied and not graph.totals[0].random:
        graph.totals[0].random, schedule.owed, schedule.burst_end = True, 0.0, 0.0
        start_afresh(graph, known.values)
    if known.frontier.nodes[learner.node].score:
        rescore(graph, known.frontier, learner.node)
    allow_for(graph, known.values, clock.reward, node == END)
    learner.work += sweep(graph, known.values, learner.node)
    note_time_limit(clock, learner)
    if wins:
        schedule.goal_rank = max(schedule.goal_rank, clock.rank, learner.rank)
    if not learner.may_hide_state:
        return False
    other_history = known.tried_at[slot] != learner.rank
    known.tried_at[slot] = learner.rank
    return bool(varied and other_history)
