"""What the explorer does next: practise, try something, travel to where it can, or give up.

It follows routes for as long as every action has always done the same. A route only holds if all
of its steps go as they did before, so in a random world the explorer follows values instead.
"""

from planshape.learning.agents.explorer import frontier, routes, tuning
from planshape.learning.agents.explorer.frontier import ANY_OPEN
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import tries
from planshape.learning.agents.explorer.routes import NO_ROUTE
from planshape.learning.agents.explorer.schedule import begin_burst, repay_waste, spend_exploring
from planshape.learning.agents.explorer.search_tree import NOWHERE, SearchTree, nearest, plant
from planshape.learning.agents.explorer.tuning import ANY_RANK, FURTHEST_RANK, NO_PLAN
from planshape.learning.agents.explorer.values import best_choice, set_prospects
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.stepping import Sim
from planshape.learning.engine.tracking import RANKS_PER_STEP

GIVE_UP = NO_ROUTE


@inline
def _greedy_choice(sim: Sim, known: Knowledge, node: int) -> int:
    """The best known choice, or GIVE_UP if the graph shows nothing to gain from here."""
    value, episode = known.values.nodes[node].assured, sim.clock[0].episodes + 1
    circling = known.practised_in[node] == episode
    known.practised_in[node] = episode
    if value <= known.values.sweeper[0].floor or (circling and value <= 0):
        return GIVE_UP
    return int(known.graph.nodes.records[node].best)


@inline
def _take_aim(sim: Sim, known: Knowledge) -> int:
    """The score to head for: its guide's at first, and lower ones as each runs out."""
    clock, schedule, aim = sim.clock[0], known.schedule[0], known.routes.router[0].aim
    if schedule.guide == NO_PLAN:
        return ANY_OPEN
    if clock.length == 0 or aim == ANY_OPEN:
        aim = (
            frontier.random_score(known.frontier, clock) if schedule.guide == ANY_RANK else FOREVER
        )
    return frontier.highest_score(known.frontier, aim)


@inline
def _search(sim: Sim, known: Knowledge, tree: SearchTree) -> bool:
    """Route to the aim within the time limit. At an episode's start, lower the aim if need be."""
    clock, learner, router = sim.clock[0], known.learner[0], known.routes.router[0]
    steps_left = (learner.longest_cut or clock.episode_limit) - clock.length
    aim, expanded = router.aim, tree.growth[0].expanded
    place = nearest(known.graph, known.frontier, tree, aim, steps_left)
    while place == NOWHERE and aim != ANY_OPEN and clock.length == 0:
        aim = frontier.highest_score(known.frontier, aim - 1)
        place = nearest(known.graph, known.frontier, tree, aim, steps_left)
    learner.work += tree.growth[0].expanded - expanded
    if place != NOWHERE:
        router.aim = aim
        routes.set_route(known.routes, tree, place)
    return place != NOWHERE


@inline
def _set_out(sim: Sim, known: Knowledge, node: int) -> bool:
    """Find a route from `node`, by the search that earlier episodes began there if there is one."""
    router, from_start, effort = (
        known.routes.router[0],
        known.routes.from_start,
        known.schedule[0].effort,
    )
    if sim.clock[0].length == 0:
        size = from_start.growth[0].expanded
        if effort >= router.planted_at + size * min(1.0, size / tuning.LARGE_SEARCH):
            plant(from_start, node, FOREVER)
            router.planted_at = effort
        if from_start.twigs[0].node == node and _search(sim, known, from_start):
            return True
    # Progress is seldom undone, so the way on to a drawn rank does not lead through later ones.
    drawn = known.schedule[0].guide == ANY_RANK and sim.clock[0].length > 0
    plant(known.routes.from_here, node, router.aim + RANKS_PER_STEP if drawn else FOREVER)
    return _search(sim, known, known.routes.from_here)


@inline
def _follow_route(sim: Sim, known: Knowledge, node: int) -> int:
    """Walk to the nearest node that the aim wants, and try something there."""
    clock, schedule, router = sim.clock[0], known.schedule[0], known.routes.router[0]
    choice = routes.onward_choice(known.frontier, known.routes, node) if clock.length else NO_ROUTE
    if choice == NO_ROUTE:
        if schedule.effort >= schedule.burst_end and begin_burst(schedule) and clock.length:
            return GIVE_UP
        while True:
            router.aim = _take_aim(sim, known)
            if _set_out(sim, known, node):
                break
            # With something to try right here, it is only the plan that asks for a reset.
            if not (known.frontier.nodes[node].open and repay_waste(schedule)):
                return GIVE_UP
        choice = routes.onward_choice(known.frontier, known.routes, node)
    if choice != NO_ROUTE:
        return choice
    return frontier.least_tried_choice(known.graph, known.graph.nodes.records[node], clock)


@inline
def _follow_values(sim: Sim, known: Knowledge, node: int) -> int:
    """Follow the hopeful values in practice, and otherwise curiosity until it runs out."""
    clock, learner, schedule = sim.clock[0], known.learner[0], known.schedule[0]
    if schedule.effort >= schedule.burst_end:
        set_aside = begin_burst(schedule) and schedule.guide == NO_PLAN
        set_prospects(known.graph, known.values, schedule.guide == FURTHEST_RANK)
        if set_aside and clock.length and not learner.practising:
            return GIVE_UP
    choice = best_choice(known.graph, known.values, node, learner.practising, clock)
    worths, slot = known.values.nodes, known.graph.nodes.records[node].row + choice
    is_dull = worths[node].curiosity < tuning.DEAD_END * worths[learner.start].curiosity
    # Something untried is always tried: chance will bring the policy here too.
    return GIVE_UP if is_dull and not learner.practising and tries(known.graph, slot) else choice


@routine
def choose(sim: Sim, known: Knowledge, node: int) -> int:
    """The choice to make at `node`, or GIVE_UP to reset the episode."""
    clock, learner, schedule = sim.clock[0], known.learner[0], known.schedule[0]
    if learner.steered:
        schedule.burst_end, schedule.waste = FOREVER, 0  # So that it never hedges.
        return _follow_route(sim, known, node)
    random, choice = known.graph.totals[0].random, GIVE_UP
    if clock.length == 0:
        learner.start, learner.practising = node, schedule.owed > 0
    if learner.practising and not random:
        choice = _greedy_choice(sim, known, node)
        learner.practising = choice != GIVE_UP
        if clock.length == 0 and choice == GIVE_UP:
            schedule.owed = 0
    if learner.practising:
        schedule.owed -= 1
    else:
        spend_exploring(schedule, known.frontier.round[0].quota, random, clock.first_goal > 0)
    if random:
        return _follow_values(sim, known, node)
    return _follow_route(sim, known, node) if choice == GIVE_UP else choice
