"""Rank the learned graph's nodes again after the plan has changed."""

from functools import cache

import numpy as np

from planshape.learning.agents.explorer.frontier import empty_frontier, rescore_all
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.learned_graph import LearnedGraph
from planshape.learning.agents.explorer.routes import no_routes, routes_with_room
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import END
from planshape.learning.engine.stepping import ORIGIN
from planshape.learning.engine.tracking import TrackerTable


def plan_ranks(graph: LearnedGraph, labels: Array, visits: Array, tracking: TrackerTable) -> Array:
    """Each node's highest rank, found by running the tracker over the graph breadth first."""
    count = int(graph.nodes.used["nodes"][0])
    edges = graph.edges[1 : graph.totals["edges"][0]]
    successors: list[list[int]] = [[] for _ in range(count)]
    for source, target in zip(edges["source"].tolist(), edges["target"].tolist(), strict=True):
        successors[source].append(target)
    follow, label_of = cache(tracking.follow), labels[:count].tolist()
    is_start = visits["started"][graph.nodes.records["state"][:count]]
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
    rescore_all(known.graph, known.frontier)


def reranked(known: Knowledge, ranks: Array, levels: int) -> Knowledge:
    """`known` with these ranks for its nodes. All must be below `levels`."""
    frontier = empty_frontier(levels)._replace(nodes=np.zeros_like(known.frontier.nodes))
    frontier.round["quota"] = known.frontier.round["quota"]
    frontier.nodes["rank"][: len(ranks)] = ranks
    known.values.nodes["rank"][: len(ranks)] = ranks
    values = known.values._replace(prospects=np.zeros(levels, known.values.prospects.dtype))
    routes = routes_with_room(no_routes(levels + 1), len(frontier.nodes))
    known = known._replace(frontier=frontier, values=values, routes=routes)
    _rescore(known)
    return known
