"""A breadth-first search of the learned graph that can be resumed.

The tree grows only as far as a question needs, and remembers how far it has looked for each aim. So
the many episodes that begin in one node share one search.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.frontier import Frontier, is_target
from planshape.learning.agents.explorer.learned_graph import LearnedGraph, tries
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import at, inline, routine
from planshape.learning.engine.nodes import END

NOWHERE = -1

GROWTH = record_type(search="i8", size="i8", expanded="i8", ceiling="i8")
"""`search` counts the searches. Of the tree's `size` twigs, the first `expanded` have children."""

TWIG = record_type(node="i4", parent="i4", choice="i4", depth="i4")
"""A node in the tree. `parent` is the place of the twig from which `choice` leads here."""

BOOKMARK = record_type(search="i8", place="i8")


class SearchTree(NamedTuple):
    growth: Array
    twigs: Array
    """In the order found. The first is the root."""
    places: Array
    """For each node, its twig. An entry whose twig holds another node is out of date."""
    bookmarks: Array
    """For each aim, the place before which no twig is a target."""


def empty_tree(aims: int) -> SearchTree:
    places, bookmarks = np.zeros(1, np.int32), np.zeros(aims, BOOKMARK)
    return SearchTree(single(GROWTH), np.zeros(1, TWIG), places, bookmarks)


def tree_with_room(tree: SearchTree, nodes: int) -> SearchTree:
    return tree._replace(twigs=grown(tree.twigs, nodes), places=grown(tree.places, nodes))


@inline
def _place_of(tree: SearchTree, node: int) -> int:
    place: int = at(tree.places, node)
    return place if place < tree.growth[0].size and at(tree.twigs, place).node == node else NOWHERE


@inline
def _add(tree: SearchTree, node: int, parent: int, choice: int, depth: int) -> None:
    if node != END and _place_of(tree, node) == NOWHERE:
        growth = tree.growth[0]
        twig = at(tree.twigs, growth.size)
        twig.node, twig.parent, twig.choice, twig.depth = node, parent, choice, depth
        tree.places[node] = growth.size
        growth.size += 1


@inline
def plant(tree: SearchTree, root: int, ceiling: int) -> None:
    """Begin a new search, through ranks below `ceiling`. With END as the root, it is empty."""
    growth = tree.growth[0]
    growth.search, growth.size, growth.expanded = growth.search + 1, 0, 0
    growth.ceiling, tree.twigs[0].node = ceiling, root
    _add(tree, root, NOWHERE, 0, 0)


@inline
def graft(tree: SearchTree, source: int, choice: int, target: int) -> None:
    """Add the end of an edge that was found after the search had passed its source."""
    parent = _place_of(tree, source)
    if NOWHERE < parent < tree.growth[0].expanded:
        _add(tree, target, parent, choice, tree.twigs[parent].depth + 1)


@inline
def _expand(graph: LearnedGraph, tree: SearchTree, place: int) -> None:
    twig = at(tree.twigs, place)
    record = at(graph.nodes.records, twig.node)
    for choice in range(record.width):
        slot = record.row + choice
        index = at(graph.slots, slot)
        while index:
            edge = at(graph.edges, index)
            if edge.count >= tuning.LEAST_ROUTE_CHANCE * tries(graph, slot):
                _add(tree, edge.target, place, choice, twig.depth + 1)
            index = edge.sibling


@routine
def nearest(graph: LearnedGraph, frontier: Frontier, tree: SearchTree, aim: int, steps: int) -> int:
    """The place of the first twig that the aim wants, under `steps` deep. Or else NOWHERE."""
    growth, bookmark = tree.growth[0], tree.bookmarks[aim]
    if bookmark.search != growth.search:
        bookmark.search, bookmark.place = growth.search, 0
    while True:
        while bookmark.place < growth.size:
            twig = at(tree.twigs, bookmark.place)
            if twig.depth < steps and is_target(frontier, twig.node, aim):
                return int(bookmark.place)
            bookmark.place += 1
        if growth.expanded == growth.size:
            return NOWHERE
        twig = at(tree.twigs, growth.expanded)
        if twig.depth + 1 < steps and at(frontier.nodes, twig.node).rank < growth.ceiling:
            _expand(graph, tree, growth.expanded)
        growth.expanded += 1
