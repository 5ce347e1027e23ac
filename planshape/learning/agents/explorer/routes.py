"""The route to the nearest node with something to try, by Adaptive A* (Koenig and Likhachev 2005).

As nodes are tried the frontier only moves further off, so the distances that one search finds are
a safe estimate for the next. That saves searching a large explored region again at every step.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.buckets import Buckets, clear, empty_buckets, pop, push
from planshape.learning.agents.explorer.frontier import Frontier, is_target
from planshape.learning.agents.explorer.learned_graph import LearnedGraph
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import END

NO_ROUTE = -1

ROUTER = record_type(
    search="i8",  # Counts searches.
    trusted="i8",  # The first search whose distances still apply.
    aim="i8",
    learned_for="i8",  # The aim that the distances are to.
    target="i8",
    expanded="i8",
    next_best="i8",  # The highest score below the aim that the last search met.
)

WAYPOINT = record_type(
    reached="u4",  # The last search to reach this node,
    expanded="u4",  # the last to expand it,
    learned="u4",  # the last to set its distance,
    routed="u4",  # and the last whose route leads through it.
    cost="f4",
    distance="f4",
    link="i4",  # The node before this one, and its choice. On the route: the node after this one,
    choice="i4",  # and this one's choice.
)


class Routes(NamedTuple):
    router: Array
    nodes: Array
    waiting: Buckets
    expanded: Array


def no_routes() -> Routes:
    router = single(ROUTER, search=1, trusted=2)  # No search so far has distances to trust.
    return Routes(router, np.zeros(1, WAYPOINT), empty_buckets(0), np.zeros(0, np.int32))


def routes_with_room(routes: Routes, graph: LearnedGraph) -> Routes:
    nodes = len(graph.incoming)
    # These two hold nothing between searches, so there is nothing to copy.
    waiting, expanded = routes.waiting, routes.expanded
    if len(waiting.entries) <= len(graph.edges) or len(expanded) < nodes:
        waiting, expanded = empty_buckets(len(graph.edges)), np.empty(nodes, np.int32)
    return Routes(routes.router, grown(routes.nodes, nodes), waiting, expanded)


@inline
def forget_distances(routes: Routes) -> None:
    router = routes.router[0]
    router.trusted, router.target = router.search + 1, END


@inline
def aim_at(routes: Routes, aim: int) -> None:
    if aim != routes.router[0].aim:
        routes.router[0].aim, routes.router[0].target = aim, END


@inline
def learn_for_aim(routes: Routes) -> None:
    """From now on, store distances to the present aim. Searches for other aims store none."""
    router = routes.router[0]
    if router.learned_for != router.aim:
        router.learned_for = router.aim
        forget_distances(routes)


@inline
def onward_choice(frontier: Frontier, routes: Routes, node: int) -> int:
    """The last route's choice at `node`. NO_ROUTE off that route, or once its end is tried."""
    router, waypoint = routes.router[0], routes.nodes[node]
    if router.target == END or not is_target(frontier, router.target, router.aim):
        return NO_ROUTE
    return int(waypoint.choice) if waypoint.routed == router.search else NO_ROUTE


@inline
def _estimate(frontier: Frontier, routes: Routes, node: int) -> float:
    router, waypoint = routes.router[0], routes.nodes[node]
    applies = router.aim == router.learned_for and waypoint.learned >= router.trusted
    if not applies or is_target(frontier, node, router.aim):
        return 0.0
    return float(waypoint.distance)


@inline
def _cost(graph: LearnedGraph, slot: int, wanted: Record) -> float:
    """The expected steps spent on a choice until its outcome is the `wanted` edge."""
    effort, index = 0.0, graph.slots[slot]
    while index:
        edge = graph.edges[index]
        effort += edge.count * (tuning.COST_OF_TERMINATION if edge.target == END else 1.0)
        index = edge.sibling
    return float(effort / wanted.count)


@inline
def _expand(graph: LearnedGraph, frontier: Frontier, routes: Routes, node: int) -> None:
    search, record = routes.router[0].search, graph.nodes.records[node]
    for choice in range(record.width):
        index = graph.slots[record.row + choice]
        while index:
            edge = graph.edges[index]
            index, waypoint = edge.sibling, routes.nodes[edge.target]
            if edge.target == END or waypoint.expanded == search:
                continue
            cost = routes.nodes[node].cost + _cost(graph, record.row + choice, edge)
            cost = float(np.float32(cost))  # As it is stored, so that equal costs compare equal.
            estimate = _estimate(frontier, routes, edge.target)
            if estimate < np.inf and (waypoint.reached != search or cost < waypoint.cost):
                waypoint.reached, waypoint.cost = search, cost
                waypoint.link, waypoint.choice = node, choice
                push(routes.waiting, cost + tuning.ESTIMATE_WEIGHT * estimate, edge.target)


@inline
def _search(graph: LearnedGraph, frontier: Frontier, routes: Routes, start: int) -> int:
    router = routes.router[0]
    router.search += 1
    router.expanded = router.next_best = 0
    routes.nodes[start].cost = 0.0
    clear(routes.waiting)
    node = start
    while node != END and not is_target(frontier, node, router.aim):
        if routes.nodes[node].expanded != router.search:
            if frontier.nodes[node].score < router.aim:
                router.next_best = max(router.next_best, frontier.nodes[node].score)
            routes.nodes[node].expanded = router.search
            routes.expanded[router.expanded] = node
            router.expanded += 1
            _expand(graph, frontier, routes, node)
        node = pop(routes.waiting)
    return node


@inline
def _mark_route(routes: Routes, start: int, target: int) -> int:
    """Reverse the links from `target` back to `start` into a route, and return its length."""
    steps, node = 0, target
    before, choice = routes.nodes[target].link, routes.nodes[target].choice
    while node != start:
        waypoint = routes.nodes[before]
        waypoint.routed = routes.router[0].search
        node, before, waypoint.link = before, waypoint.link, node
        choice, waypoint.choice = waypoint.choice, choice
        steps += 1
    return steps


@routine
def find_route(
    graph: LearnedGraph, frontier: Frontier, routes: Routes, start: int, steps: int
) -> bool:
    """Route to the nearest node that the aim wants. False if none is under `steps` away."""
    router = routes.router[0]
    target = _search(graph, frontier, routes, start)
    total = np.inf if target == END else routes.nodes[target].cost
    if router.aim == router.learned_for:
        for node in routes.expanded[: router.expanded]:
            waypoint = routes.nodes[node]
            waypoint.distance, waypoint.learned = total - waypoint.cost, router.search
    in_reach = target != END and _mark_route(routes, start, target) < steps
    router.target = target if in_reach else END
    return in_reach
