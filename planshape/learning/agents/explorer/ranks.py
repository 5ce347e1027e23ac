"""Rank the nodes of a model anew, when the plan has changed under it."""

from functools import cache

import numpy as np

from planshape.learning.agents.explorer.frontier import ANY_OPEN, empty_frontier, rescore_all
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import LearnedGraph
from planshape.learning.agents.explorer.routes import forget_distances
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import END
from planshape.learning.engine.stepping import ORIGIN
from planshape.learning.engine.tracking import TrackerTable


def plan_ranks(model: LearnedGraph, labels: Array, visits: Array, tracking: TrackerTable) -> Array:
    """Each node's rank by the way to it that makes most progress, of those found breadth first."""
    count = int(model.nodes.used["nodes"][0])
    edges = model.edges[1 : model.totals["edges"][0]]
    successors: list[list[int]] = [[] for _ in range(count)]
    for source, target in zip(edges["source"].tolist(), edges["target"].tolist(), strict=True):
        successors[source].append(target)
    follow, label_of = cache(tracking.follow), labels[:count].tolist()
    is_start = visits["started"][model.nodes.records["state"][:count]]
    queue = [(node, ORIGIN) for node in np.flatnonzero(is_start).tolist()]
    ranks = [-1] * count
    for node, before in queue:
        tracker, rank = follow(before, label_of[node])
        if rank > ranks[node]:
            ranks[node] = rank
            queue += [(target, tracker) for target in successors[node] if target != END]
    return np.maximum(ranks, 0)


@Kernel
def _rescore(known: Knowledge) -> None:
    rescore_all(known.model, known.frontier)
    forget_distances(known.routes)


def reranked(known: Knowledge, ranks: Array, levels: int) -> Knowledge:
    """The same model and round, with these ranks, which are all below `levels`."""
    frontier = empty_frontier(levels)._replace(nodes=np.zeros_like(known.frontier.nodes))
    frontier.round["quota"] = known.frontier.round["quota"]
    frontier.nodes["rank"][: len(ranks)] = ranks
    known = known._replace(frontier=frontier)
    known.routes.router["aim"] = ANY_OPEN  # From which the next choice takes aim afresh.
    _rescore(known)
    return known
