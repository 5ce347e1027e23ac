"""The explorer's model: a graph of nodes, with an edge for each outcome that it has seen."""

from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import inline
from planshape.learning.engine.nodes import Nodes, Room, no_nodes, nodes_with_room, slots_needed

IMPLAUSIBLE = 1e-9
"""A run of one outcome that is less likely than this shows that the world has changed."""

EDGE = record_type(source="i4", target="i4", count="u4", reward="f4", sibling="i4", incoming="i4")
"""`sibling` is the slot's next edge, and `incoming` the next edge with the same target."""

TOTALS = record_type(edges="i8", oldest="i8", random="?")
"""Nodes before `oldest` have been abandoned. `random`: some choice has had two outcomes."""


class LearnedGraph(NamedTuple):
    totals: Array
    nodes: Nodes
    slots: Array
    """For each slot, the edge of its latest outcome."""
    likelihoods: Array
    """For each slot with several outcomes, the chance of the latest one's present run."""
    edges: Array
    incoming: Array
    """For each node, the first edge that leads to it."""


def empty_model() -> LearnedGraph:
    totals = single(TOTALS, edges=1, oldest=1)
    slots, likelihoods, incoming = (np.zeros(1, kind) for kind in ("i4", "f4", "i4"))
    return LearnedGraph(totals, no_nodes(), slots, likelihoods, np.zeros(1, EDGE), incoming)


def model_with_room(model: LearnedGraph, room: Room) -> LearnedGraph:
    nodes, slots = nodes_with_room(model.nodes, room), slots_needed(model.nodes, room)
    return LearnedGraph(
        model.totals,
        nodes,
        grown(model.slots, slots),
        grown(model.likelihoods, slots),
        grown(model.edges, int(model.totals["edges"][0]) + room.arrivals),
        grown(model.incoming, len(nodes.records)),
    )


@inline
def tries(model: LearnedGraph, slot: int) -> int:
    total, edge = 0, model.slots[slot]
    while edge:
        total += int(model.edges[edge].count)
        edge = model.edges[edge].sibling
    return total


@inline
def times_led_to(model: LearnedGraph, slot: int, target: int) -> int:
    edge = model.slots[slot]
    while edge and model.edges[edge].target != target:
        edge = model.edges[edge].sibling
    return int(model.edges[edge].count)


@inline
def _bring_to_front(model: LearnedGraph, source: int, slot: int, target: int) -> int:
    edges, first = model.edges, model.slots[slot]
    before, edge = 0, first
    while edge and edges[edge].target != target:
        before, edge = edge, edges[edge].sibling
    if edge == 0:
        edge = model.totals[0].edges
        model.totals[0].edges += 1
        edges[edge].source, edges[edge].target = source, target
        edges[edge].incoming, model.incoming[target] = model.incoming[target], edge
    elif before:
        edges[before].sibling = edges[edge].sibling
    if edge != first:
        edges[edge].sibling, model.slots[slot] = first, edge
        if first:
            model.likelihoods[slot] = 1.0
    return int(edge)


@inline
def _watch_for_change(model: LearnedGraph, slot: int) -> None:
    """Drop a slot's other outcomes once its latest has come too often in a row for chance."""
    latest = model.edges[model.slots[slot]]
    model.likelihoods[slot] *= (latest.count + 1) / (tries(model, slot) + 2)
    if model.likelihoods[slot] < IMPLAUSIBLE:
        latest.sibling = 0


@inline
def observe(model: LearnedGraph, source: int, slot: int, target: int, reward: float) -> bool:
    """Count an outcome, and say whether it is unlike the last one."""
    last = model.slots[slot]
    index = _bring_to_front(model, source, slot, target)
    edge = model.edges[index]
    differs = last != 0 and (index != last or edge.reward != np.float32(reward))
    if edge.sibling:
        _watch_for_change(model, slot)
    edge.count += 1
    edge.reward += (np.float32(reward) - edge.reward) / edge.count
    return bool(differs)
