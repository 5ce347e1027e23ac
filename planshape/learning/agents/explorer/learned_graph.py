"""The learned graph: a node for each state met, and a counted edge for each outcome seen.

A *choice* is the position of an action among a state's actions. A *slot* is one choice of one node.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import tuning
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import inline
from planshape.learning.engine.nodes import Nodes, Room, no_nodes, nodes_with_room, slots_needed

EDGE = record_type(source="i4", target="i4", count="u4", reward="f4", sibling="i4", incoming="i4")
"""`sibling` is the slot's next edge, and `incoming` the next edge with the same target."""

TOTALS = record_type(edges="i8", oldest="i8", random="?")
"""Nodes before `oldest` belong to a discarded graph. `random`: some slot has had two outcomes."""


class LearnedGraph(NamedTuple):
    totals: Array
    nodes: Nodes
    slots: Array
    """For each slot, the edge of its latest outcome."""
    likelihoods: Array
    """For each slot with several outcomes, the chance of the latest one repeating this often."""
    edges: Array
    incoming: Array
    """For each node, the first edge that leads to it."""


def empty_graph() -> LearnedGraph:
    totals = single(TOTALS, edges=1, oldest=1)
    slots, likelihoods, incoming = (np.zeros(1, kind) for kind in ("i4", "f4", "i4"))
    return LearnedGraph(totals, no_nodes(), slots, likelihoods, np.zeros(1, EDGE), incoming)


def graph_with_room(graph: LearnedGraph, room: Room) -> LearnedGraph:
    nodes, slots = nodes_with_room(graph.nodes, room), slots_needed(graph.nodes, room)
    return LearnedGraph(
        graph.totals,
        nodes,
        grown(graph.slots, slots),
        grown(graph.likelihoods, slots),
        grown(graph.edges, int(graph.totals["edges"][0]) + room.arrivals),
        grown(graph.incoming, len(nodes.records)),
    )


@inline
def tries(graph: LearnedGraph, slot: int) -> int:
    total, edge = 0, graph.slots[slot]
    while edge:
        total += int(graph.edges[edge].count)
        edge = graph.edges[edge].sibling
    return total


@inline
def times_led_to(graph: LearnedGraph, slot: int, target: int) -> int:
    edge = graph.slots[slot]
    while edge and graph.edges[edge].target != target:
        edge = graph.edges[edge].sibling
    return int(graph.edges[edge].count)


@inline
def _bring_to_front(graph: LearnedGraph, source: int, slot: int, target: int) -> int:
    """Find or add the slot's edge to `target`, and make it the first of the slot's edges."""
    edges, first = graph.edges, graph.slots[slot]
    before, edge = 0, first
    while edge and edges[edge].target != target:
        before, edge = edge, edges[edge].sibling
    if edge == 0:
        edge = graph.totals[0].edges
        graph.totals[0].edges += 1
        edges[edge].source, edges[edge].target = source, target
        edges[edge].incoming, graph.incoming[target] = graph.incoming[target], edge
    elif before:
        edges[before].sibling = edges[edge].sibling
    if edge != first:
        edges[edge].sibling, graph.slots[slot] = first, edge
        if first:
            graph.likelihoods[slot] = 1.0
    return int(edge)


@inline
def _watch_for_change(graph: LearnedGraph, slot: int) -> None:
    """Drop a slot's other outcomes once its latest has come too often in a row for chance."""
    latest = graph.edges[graph.slots[slot]]
    graph.likelihoods[slot] *= (latest.count + 1) / (tries(graph, slot) + 2)
    if graph.likelihoods[slot] < tuning.IMPLAUSIBLE:
        latest.sibling = 0


@inline
def observe(graph: LearnedGraph, source: int, slot: int, target: int, reward: float) -> bool:
    """Count an outcome. True if its target or reward differs from the slot's previous one."""
    last = graph.slots[slot]
    index = _bring_to_front(graph, source, slot, target)
    edge = graph.edges[index]
    change = np.float32(reward) - edge.reward
    differs = last != 0 and (index != last or abs(change) > 2 * tuning.TOKEN_REWARD)
    if edge.sibling:
        _watch_for_change(graph, slot)
    edge.count += 1
    edge.reward += change / edge.count
    return bool(differs)
