"""The frontier: the nodes with something left to try, scored by their place in the plan.

Exploring goes in rounds. A node is *open* until each of its choices has had the round's quota of
tries. In a random world a node that has just closed keeps a lower score for a few more tries, as
one slip could otherwise hide the way on for a whole round.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer.learned_graph import LearnedGraph, tries
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.rng import below

RETRIES = 2

ANY_OPEN = 0
"""The aim of exploring as if there were no plan. Every other aim is a score."""

ROUND = record_type(quota="i8", open="i8")
STANDING = record_type(rank="i4", score="i4", open="?")


class Frontier(NamedTuple):
    round: Array
    nodes: Array
    counts: Array
    """Of the nodes with each score. A score of 0 is no part of the frontier."""


def empty_frontier(ranks: int) -> Frontier:
    counts = np.zeros(ranks + RETRIES + 1, np.int64)
    return Frontier(single(ROUND, quota=1), np.zeros(1, STANDING), counts)


def frontier_with_room(frontier: Frontier, model: LearnedGraph) -> Frontier:
    return frontier._replace(nodes=grown(frontier.nodes, len(model.incoming)))


@inline
def fewest_tries(model: LearnedGraph, node: Record) -> int:
    fewest = tries(model, node.row)
    for slot in range(node.row + 1, node.row + node.width):
        if fewest:
            fewest = min(fewest, tries(model, slot))
    return fewest


@routine
def least_tried_choice(model: LearnedGraph, node: Record, clock: Record) -> int:
    fewest, ties, chosen = fewest_tries(model, node), 0, 0
    for choice in range(node.width):
        if tries(model, node.row + choice) == fewest:
            ties += 1
            if below(clock, ties) == 0:
                chosen = choice
    return chosen


@routine
def rescore(model: LearnedGraph, frontier: Frontier, node: int) -> None:
    current, standing = frontier.round[0], frontier.nodes[node]
    surplus = max(0, fewest_tries(model, model.nodes.records[node]) - current.quota + 1)
    live = node >= model.totals[0].oldest
    frontier.counts[standing.score] -= 1
    current.open -= standing.open
    standing.open = live and surplus == 0
    standing.score = 0
    if live and surplus <= RETRIES * model.totals[0].random:
        standing.score = standing.rank + RETRIES + 1 - surplus
    frontier.counts[standing.score] += 1
    current.open += standing.open


@inline
def rescore_all(model: LearnedGraph, frontier: Frontier) -> None:
    for node in range(1, model.nodes.used[0].nodes):
        rescore(model, frontier, node)


@inline
def is_target(frontier: Frontier, node: int, aim: int) -> bool:
    standing = frontier.nodes[node]
    return bool(standing.open if aim == ANY_OPEN else standing.score == aim)


@inline
def highest_score(frontier: Frontier, ceiling: int) -> int:
    """The highest that some node has, up to `ceiling`, or else ANY_OPEN."""
    score = min(ceiling, len(frontier.counts) - 1)
    while score and not frontier.counts[score]:
        score -= 1
    return score


@inline
def random_score(frontier: Frontier, clock: Record) -> int:
    """One that some node has, each alike however many nodes have it."""
    seen, chosen = 0, ANY_OPEN
    for score in range(1, len(frontier.counts)):
        if frontier.counts[score]:
            seen += 1
            if below(clock, seen) == 0:
                chosen = score
    return chosen
