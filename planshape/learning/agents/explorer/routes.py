"""The route to the nearest node with something to try."""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import search_tree
from planshape.learning.agents.explorer.frontier import Frontier, is_target
from planshape.learning.agents.explorer.search_tree import TWIG, SearchTree
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import inline
from planshape.learning.engine.nodes import END

NO_ROUTE = -1

ROUTER = record_type(aim="i8", target="i8", remaining="i8", planted_at="f8")
"""`planted_at` is the schedule's effort when the search from the start began."""


class Routes(NamedTuple):
    router: Array
    from_start: SearchTree
    from_here: SearchTree
    legs: Array
    """The route's nodes and the choice at each, last first. `remaining` of them lie ahead."""


def no_routes(aims: int) -> Routes:
    trees = search_tree.empty_tree(aims), search_tree.empty_tree(aims)
    return Routes(single(ROUTER), *trees, np.zeros(1, TWIG))


def routes_with_room(routes: Routes, nodes: int) -> Routes:
    return routes._replace(
        from_start=search_tree.tree_with_room(routes.from_start, nodes),
        from_here=search_tree.tree_with_room(routes.from_here, nodes),
        legs=grown(routes.legs, nodes),
    )


@inline
def forget_routes(routes: Routes) -> None:
    search_tree.plant(routes.from_start, END, 0)
    routes.router[0].remaining = 0


@inline
def set_route(routes: Routes, tree: SearchTree, place: int) -> None:
    """Lay the route from the tree's root to the twig at `place`."""
    router, twig = routes.router[0], tree.twigs[place]
    router.target, router.remaining = twig.node, twig.depth
    for leg in routes.legs[: twig.depth]:
        leg.choice, twig = twig.choice, tree.twigs[twig.parent]
        leg.node = twig.node


@inline
def onward_choice(frontier: Frontier, routes: Routes, node: int) -> int:
    """Take the route's next choice. NO_ROUTE off the route, or if the aim has no use for it now."""
    router = routes.router[0]
    if router.remaining == 0 or routes.legs[router.remaining - 1].node != node:
        return NO_ROUTE
    if is_target(frontier, node, router.aim) or not is_target(frontier, router.target, router.aim):
        return NO_ROUTE
    router.remaining -= 1
    return int(routes.legs[router.remaining].choice)
