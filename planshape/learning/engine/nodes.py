"""Nodes: the (state, memory) pairs that a learner has met, each with a row of action values.

They are numbered in the order in which one run meets them, so nothing that a learner does can
depend on how the table numbers its states.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import Kernel, at, inline
from planshape.learning.engine.rng import below, uniform
from planshape.learning.engine.stepping import TERMINAL, Sim

END = 0
"""The node after termination. It has no actions."""

NODE = record_type(state="i4", memory="i4", sibling="i4", row="i4", width="i4", best="i4")
"""`sibling` is the next node of the same state, and `best` the choice of the frozen policy."""

USED = record_type(nodes="i8", slots="i8")
"""A slot is one choice of one node: an index into a learner's values."""


class Nodes(NamedTuple):
    used: Array
    heads: Array
    """For each world state, the latest of its nodes."""
    records: Array


class Room(NamedTuple):
    """What the next stretch of a run can touch. Kernels check no bounds, so Python makes room."""

    steps: int
    states: int
    width: int

    @property
    def arrivals(self) -> int:
        """The most states that can be entered, as each step may be followed by a reset."""
        return 2 * self.steps + 2


def no_nodes() -> Nodes:
    return Nodes(single(USED, nodes=1, slots=1), np.zeros(0, np.int32), np.zeros(1, NODE))


def slots_needed(nodes: Nodes, room: Room) -> int:
    return int(nodes.used["slots"][0]) + room.arrivals * room.width


def nodes_with_room(nodes: Nodes, room: Room) -> Nodes:
    records = grown(nodes.records, int(nodes.used["nodes"][0]) + room.arrivals)
    return Nodes(nodes.used, grown(nodes.heads, room.states), records)


@inline
def find(nodes: Nodes, state: int, memory: int) -> int:
    """The node of this state and memory, or 0 if there is none."""
    node: int = at(nodes.heads, state)
    while node and at(nodes.records, node).memory != memory:
        node = at(nodes.records, node).sibling
    return node


@inline
def find_or_add(nodes: Nodes, state: int, memory: int, width: int) -> int:
    node = find(nodes, state, memory)
    if node == 0:
        used = nodes.used[0]
        node = used.nodes
        record = at(nodes.records, node)
        record.state, record.memory, record.row, record.width = state, memory, used.slots, width
        record.sibling, nodes.heads[state] = nodes.heads[state], node
        used.nodes += 1
        used.slots += width
    return node


@inline
def current_node(sim: Sim, nodes: Nodes, memory: int) -> int:
    clock = sim.clock[0]
    if clock.flags & TERMINAL:
        return END
    return find_or_add(nodes, clock.state, memory, at(sim.states, clock.state).width)


@inline
def best_value(values: Array, row: int, width: int) -> float:
    """The highest value in a row. END's row is slot 0, which stays 0."""
    best: float = at(values, row)
    for choice in range(1, width):
        value = at(values, row + choice)
        best = value if value > best else best  # One instruction; `max` is several.
    return best


@inline
def first_best(values: Array, node: Record) -> int:
    best = 0
    for choice in range(1, node.width):
        if values[node.row + choice] > values[node.row + best]:
            best = choice
    return best


@inline
def epsilon_greedy(values: Array, node: Record, epsilon: float, clock: Record) -> int:
    """A random choice with probability `epsilon`, or else one of the best, drawn at random."""
    if uniform(clock) < epsilon:
        return below(clock, node.width)
    best = best_value(values, node.row, node.width)
    ties = chosen = 0
    for choice in range(node.width):
        tied = at(values, node.row + choice) == best
        ties += tied
        chosen = choice if tied else chosen
    if ties > 1:
        wanted = below(clock, ties)
        ties = 0
        for choice in range(node.width):
            chosen = choice if ties == wanted else chosen
            ties += at(values, node.row + choice) == best
    return chosen


@Kernel
def freeze_greedy(nodes: Nodes, values: Array) -> None:
    """Set each node's `best` from the values."""
    for node in range(1, nodes.used[0].nodes):
        at(nodes.records, node).best = first_best(values, at(nodes.records, node))
