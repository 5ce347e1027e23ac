"""What the explorer does next: exploit, try something, travel to where it can, or give up."""

from planshape.learning.agents.explorer import frontier, routes
from planshape.learning.agents.explorer.frontier import ANY_OPEN
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import times_led_to, tries
from planshape.learning.agents.explorer.routes import NO_ROUTE
from planshape.learning.agents.explorer.schedule import (
    ANY_RANK,
    NO_PLAN,
    change_strategy,
    spend_exploring,
    spend_searching,
)
from planshape.learning.agents.explorer.values import most_promising
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.stepping import Sim

GIVE_UP = NO_ROUTE


@inline
def _exploit(sim: Sim, known: Knowledge, node: int) -> int:
    """The greedy choice, or GIVE_UP if the graph shows nothing to gain from here."""
    worth, episode = known.values.nodes[node], sim.clock[0].episodes + 1
    circling = known.exploited_in[node] == episode and not known.graph.totals[0].random
    known.exploited_in[node] = episode
    if worth.expected <= known.values.sweeper[0].floor or (circling and worth.expected <= 0):
        return GIVE_UP
    if known.graph.totals[0].random:
        return most_promising(known.graph, known.values, node)
    return int(known.graph.nodes.records[node].best)


@inline
def _take_aim(sim: Sim, known: Knowledge) -> int:
    """The score to head for: the strategy's own at first, and lower ones as each runs out."""
    clock, schedule, ceiling = sim.clock[0], known.schedule[0], known.routes.router[0].aim
    if schedule.strategy == NO_PLAN:
        return ANY_OPEN
    if clock.length == 0 or ceiling == ANY_OPEN:
        if schedule.strategy == ANY_RANK and schedule.effort >= schedule.next_draw:
            schedule.drawn = frontier.random_score(known.frontier, clock)
        ceiling = schedule.drawn if schedule.strategy == ANY_RANK else FOREVER
    return frontier.highest_score(known.frontier, ceiling)


@inline
def _set_out(sim: Sim, known: Knowledge, node: int) -> bool:
    """Find a route to the aim. At an episode's start, lower the aim until one is in reach."""
    clock, learner, router = sim.clock[0], known.learner[0], known.routes.router[0]
    steps_left = (learner.longest_cut or clock.episode_limit) - clock.length
    while True:
        if clock.length == 0:
            routes.learn_for_aim(known.routes)
        from_memory = router.trusted <= router.search
        found = routes.find_route(known.graph, known.frontier, known.routes, node, steps_left)
        learner.work += router.expanded
        spend_searching(known.schedule[0], router.expanded, clock.length == 0 and not from_memory)
        if found or clock.length or not (from_memory or router.next_best):
            return found
        if not from_memory:
            router.aim = router.next_best
        routes.forget_distances(known.routes)


@inline
def _rests_on_luck(known: Knowledge, node: int, choice: int) -> bool:
    """Whether the route's next step mostly fails, while another choice has hardly been tried."""
    record = known.graph.nodes.records[node]
    attempts = tries(known.graph, record.row + choice)
    arrivals = times_led_to(known.graph, record.row + choice, known.routes.nodes[node].link)
    return 2 * arrivals <= attempts and frontier.fewest_tries(known.graph, record) ** 2 < attempts


@inline
def _explore(sim: Sim, known: Knowledge, node: int, repairing: bool) -> int:
    """Follow the route, and try something at its end. When `repairing`, any open node will do."""
    clock, schedule, router = sim.clock[0], known.schedule[0], known.routes.router[0]
    if repairing:
        routes.aim_at(known.routes, ANY_OPEN)
    choice = routes.onward_choice(known.frontier, known.routes, node)
    if choice == NO_ROUTE or frontier.is_target(known.frontier, node, router.aim):
        if not repairing:
            if change_strategy(schedule) and clock.length:
                return GIVE_UP
            routes.aim_at(known.routes, _take_aim(sim, known))
        if not _set_out(sim, known, node):
            return GIVE_UP
        choice = routes.onward_choice(known.frontier, known.routes, node)
    if router.target == node:
        schedule.round_tries += 1
    elif not _rests_on_luck(known, node, choice):
        return choice
    return frontier.least_tried_choice(known.graph, known.graph.nodes.records[node], clock)


@routine
def choose(sim: Sim, known: Knowledge, node: int) -> int:
    """The choice to make at `node`, or GIVE_UP to reset the episode."""
    clock, learner, schedule = sim.clock[0], known.learner[0], known.schedule[0]
    random = known.graph.totals[0].random
    if clock.length == 0:
        learner.exploiting = schedule.owed > 0
    choice = _exploit(sim, known, node) if learner.exploiting else GIVE_UP
    if learner.exploiting and choice == GIVE_UP:
        # Where chance has thrown the policy off its way, explore until it is back on it.
        learner.exploiting = random and clock.length > 0
        if clock.length == 0:
            schedule.owed = 0
    if learner.exploiting:
        schedule.owed -= 1
    else:
        spend_exploring(schedule, known.frontier.round[0].quota, random)
    return _explore(sim, known, node, learner.exploiting) if choice == GIVE_UP else choice
