"""The way to the nearest node of the frontier, by Adaptive A* (Koenig and Likhachev 2005).

The frontier only recedes, so the distances that one search finds guide the next, and the explored
part of a large world is not searched again for each step.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.arrays import Array, grown, record_type, single
from planshape.learning.explorer.frontier import Frontier, is_target
from planshape.learning.explorer.heap import ENTRY, pop, push
from planshape.learning.explorer.model import Model
from planshape.learning.jit import inline, routine
from planshape.learning.nodes import END

COST_OF_TERMINATION = 20.0
"""In steps. It steers routes clear of choices that may end the episode."""

TIE_BREAK = 1.001
"""Among equally promising nodes, the one further along goes first."""

NO_ROUTE = -1

ROUTER = record_type(
    search="i8",  # Counts searches.
    trusted="i8",  # The first search whose distances still apply.
    aim="i8",
    target="i8",
    expanded="i8",
    next_best="i8",  # The highest score below the aim that the last search met.
)

WAYPOINT = record_type(
    reached="u4",  # The last search to reach this node,
    expanded="u4",  # the last to expand it,
    routed="u4",  # and the last whose route leads through it.
    cost="f4",
    distance="f4",
    link="i4",  # The node before this one, and its choice. On the route: the node after this one,
    choice="i4",  # and this one's choice.
)


class Routes(NamedTuple):
    router: Array
    nodes: Array
    heap: Array
    expanded: Array


def no_routes() -> Routes:
    router = single(ROUTER, search=1, trusted=2)
    return Routes(router, np.zeros(1, WAYPOINT), np.zeros(0, ENTRY), np.zeros(0, np.int32))


def routes_with_room(routes: Routes, model: Model) -> Routes:
    nodes = len(model.incoming)
    # These two hold nothing between searches, so there is nothing to copy.
    heap, expanded = routes.heap, routes.expanded
    if len(heap) < len(model.edges) or len(expanded) < nodes:
        heap, expanded = np.empty(len(model.edges), ENTRY), np.empty(nodes, np.int32)
    return Routes(routes.router, grown(routes.nodes, nodes), heap, expanded)


@inline
def forget_distances(routes: Routes) -> None:
    router = routes.router[0]
    router.trusted, router.target = router.search + 1, END


@inline
def aim_at(routes: Routes, aim: int) -> None:
    if aim != routes.router[0].aim:
        routes.router[0].aim = aim
        forget_distances(routes)


@inline
def onward_choice(frontier: Frontier, routes: Routes, node: int) -> int:
    """Along the last route, if `node` is on it and its end is still worth reaching."""
    router, waypoint = routes.router[0], routes.nodes[node]
    if router.target == END or not is_target(frontier, router.target, router.aim):
        return NO_ROUTE
    return int(waypoint.choice) if waypoint.routed == router.search else NO_ROUTE


@inline
def _estimate(frontier: Frontier, routes: Routes, node: int) -> float:
    router, waypoint = routes.router[0], routes.nodes[node]
    if waypoint.expanded < router.trusted or is_target(frontier, node, router.aim):
        return 0.0
    return float(waypoint.distance)


@inline
def _effort(model: Model, slot: int) -> float:
    """Divided by an edge's count, this is the cost of trying until that edge is taken."""
    effort, index = 0.0, model.slots[slot].edge
    while index:
        edge = model.edges[index]
        effort += edge.count * (COST_OF_TERMINATION if edge.target == END else 1.0)
        index = edge.sibling
    return effort


@inline
def _expand(model: Model, frontier: Frontier, routes: Routes, node: int, waiting: int) -> int:
    search, record = routes.router[0].search, model.nodes.records[node]
    for choice in range(record.width):
        index = model.slots[record.row + choice].edge
        effort = _effort(model, record.row + choice)
        while index:
            edge = model.edges[index]
            index, waypoint = edge.sibling, routes.nodes[edge.target]
            cost = np.float32(routes.nodes[node].cost + effort / edge.count)
            if edge.target == END or waypoint.expanded == search:
                continue
            estimate = _estimate(frontier, routes, edge.target)
            if estimate < np.inf and (waypoint.reached != search or cost < waypoint.cost):
                waypoint.reached, waypoint.cost = search, cost
                waypoint.link, waypoint.choice = node, choice
                waiting = push(routes.heap, waiting, cost + TIE_BREAK * estimate, edge.target)
    return waiting


@inline
def _search(model: Model, frontier: Frontier, routes: Routes, start: int) -> int:
    router = routes.router[0]
    router.search += 1
    router.expanded = router.next_best = 0
    routes.nodes[start].cost = 0.0
    waiting = push(routes.heap, 0, 0.0, start)
    while waiting:
        node, waiting = pop(routes.heap, waiting)
        if routes.nodes[node].expanded == router.search:
            continue
        if is_target(frontier, node, router.aim):
            return node
        if frontier.nodes[node].score < router.aim:
            router.next_best = max(router.next_best, frontier.nodes[node].score)
        routes.nodes[node].expanded = router.search
        routes.expanded[router.expanded] = node
        router.expanded += 1
        waiting = _expand(model, frontier, routes, node, waiting)
    return END


@inline
def _mark_route(routes: Routes, start: int, target: int) -> int:
    """Turn the chain of links around, and count its steps."""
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
def find_route(model: Model, frontier: Frontier, routes: Routes, start: int, steps: int) -> bool:
    """Whether a target can be reached in fewer than `steps`."""
    router = routes.router[0]
    target = _search(model, frontier, routes, start)
    total = np.inf if target == END else routes.nodes[target].cost
    for node in routes.expanded[: router.expanded]:
        routes.nodes[node].distance = total - routes.nodes[node].cost
    in_reach = target != END and _mark_route(routes, start, target) < steps
    router.target = target if in_reach else END
    return in_reach
