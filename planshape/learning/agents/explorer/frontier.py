"""The frontier: the nodes with something left to try, scored by their progress in the plan.

In round one each action is tried once in each node, in round two twice, then four times. A node is
*open* until all its actions have had that *quota*. An open node's *score* follows its *rank*, the
progress of the plan there. The explorer's *aim* is the score that it is now heading for.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer.learned_graph import LearnedGraph, tries
from planshape.learning.engine.arrays import Array, Record, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.rng import below

ANY_OPEN = 0
"""The aim that ignores the plan: any open node will do."""

ROUND = record_type(quota="i8", open="i8")
STANDING = record_type(rank="i4", score="i4", open="?")


class Frontier(NamedTuple):
    round: Array
    nodes: Array
    counts: Array
    """How many nodes have each score. A node with nothing left to try scores 0."""


def empty_frontier(ranks: int) -> Frontier:
    counts = np.zeros(ranks + 1, np.int64)
    return Frontier(single(ROUND, quota=1), np.zeros(1, STANDING), counts)


@inline
def fewest_tries(graph: LearnedGraph, node: Record) -> int:
    fewest = tries(graph, node.row)
    for slot in range(node.row + 1, node.row + node.width):
        if fewest:
            fewest = min(fewest, tries(graph, slot))
    return fewest


@routine
def least_tried_choice(graph: LearnedGraph, node: Record, clock: Record) -> int:
    fewest, ties, chosen = fewest_tries(graph, node), 0, 0
    for choice in range(node.width):
        if tries(graph, node.row + choice) == fewest:
            ties += 1
            if below(clock, ties) == 0:
                chosen = choice
    return chosen


@routine
def rescore(graph: LearnedGraph, frontier: Frontier, node: int) -> None:
    current, standing = frontier.round[0], frontier.nodes[node]
    frontier.counts[standing.score] -= 1
    current.open -= standing.open
    live = node >= graph.totals[0].oldest
    standing.open = live and fewest_tries(graph, graph.nodes.records[node]) < current.quota
    standing.score = standing.open * (standing.rank + 1)
    frontier.counts[standing.score] += 1
    current.open += standing.open


@inline
def rescore_all(graph: LearnedGraph, frontier: Frontier) -> None:
    for node in range(1, graph.nodes.used[0].nodes):
        rescore(graph, frontier, node)


@inline
def is_target(frontier: Frontier, node: int, aim: int) -> bool:
    standing = frontier.nodes[node]
    return bool(standing.open if aim == ANY_OPEN else standing.score == aim)


@inline
def highest_score(frontier: Frontier, ceiling: int) -> int:
    """The highest score up to `ceiling` that some node has, or ANY_OPEN if there is none."""
    score = min(ceiling, len(frontier.counts) - 1)
    while score and not frontier.counts[score]:
        score -= 1
    return score


@inline
def random_score(frontier: Frontier, clock: Record) -> int:
    """One of the scores that some node has, all with the same chance. ANY_OPEN if there is none."""
    found, chosen = 0, ANY_OPEN
    for score in range(1, len(frontier.counts)):
        if frontier.counts[score]:
            found += 1
            if below(clock, found) == 0:
                chosen = score
    return chosen
