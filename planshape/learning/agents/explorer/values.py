"""The best policy in the learned graph, updated only where something has changed.

A bridge that was crossed once may have held by luck. Its *expected* value takes that one try at
face value, so the explorer crosses again and finds out. Its *assured* value is lower, the fewer the
tries, and decides the policy that is evaluated and saved. Untried actions have the lowest value.
"""

import math
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.learned_graph import LearnedGraph
from planshape.learning.engine.arrays import Array, Record, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import END

SWEEPER = record_type(
    gamma="f8", horizon="f8", worst_reward="f8", floor="f8", credit="i8", first="i8", last="i8"
)
"""`floor` is the lowest value. `first` and `last` end the queue of nodes that need a backup."""

WORTH = record_type(expected="f8", assured="f8", behind="i4", queued="?")


class Values(NamedTuple):
    sweeper: Array
    nodes: Array


def no_values(gamma: float, episode_steps: int) -> Values:
    gamma = min(gamma, tuning.HIGHEST_GAMMA)
    sweeper = single(SWEEPER, gamma=gamma, horizon=min(1 / (1 - gamma), episode_steps))
    return Values(sweeper, np.zeros(1, WORTH))


@inline
def enqueue(values: Values, node: int) -> None:
    sweeper, worth = values.sweeper[0], values.nodes[node]
    if worth.queued:
        return
    worth.queued, worth.behind = True, 0
    if sweeper.first:
        values.nodes[sweeper.last].behind = node
    else:
        sweeper.first = node
    sweeper.last = node


@inline
def _action_values(
    graph: LearnedGraph, values: Values, node: int, slot: int
) -> tuple[float, float]:
    """The expected and the assured value of repeating a choice until it leads elsewhere."""
    gamma = values.sweeper[0].gamma
    expected = assured = weight = count = 0.0
    index = graph.slots[slot]
    if index == 0:
        return -np.inf, -np.inf
    while index:
        edge = graph.edges[index]
        onward, after = gamma * (edge.target != node), values.nodes[edge.target]
        expected += edge.count * (edge.reward + onward * after.expected)
        assured += edge.count * (edge.reward + onward * after.assured)
        weight += edge.count * (1.0 - gamma + onward)
        count += edge.count
        index = edge.sibling
    if graph.totals[0].random:
        assured -= abs(assured) * tuning.DOUBT / (count + tuning.DOUBT)
    return expected / weight, assured / weight


@inline
def _differs(sweeper: Record, new: float, old: float) -> bool:
    return bool(abs(new - old) > tuning.PRECISION * (1 - sweeper.gamma) * abs(new))


@inline
def _back_up(graph: LearnedGraph, values: Values, node: int) -> None:
    sweeper, record, worth = values.sweeper[0], graph.nodes.records[node], values.nodes[node]
    expected = assured = -np.inf
    for choice in range(record.width):
        its_expected, its_assured = _action_values(graph, values, node, record.row + choice)
        expected = max(expected, its_expected)
        if its_assured > assured:
            assured, record.best = its_assured, choice
    expected, assured = max(expected, sweeper.floor), max(assured, sweeper.floor)
    if _differs(sweeper, expected, worth.expected) or _differs(sweeper, assured, worth.assured):
        worth.expected, worth.assured = expected, assured
        edge = graph.incoming[node]
        while edge:
            enqueue(values, graph.edges[edge].source)
            edge = graph.edges[edge].incoming


@routine
def sweep(graph: LearnedGraph, values: Values, changed: int) -> int:
    """Back up `changed`, then as many queued nodes as the credit allows. Returns how many."""
    sweeper = values.sweeper[0]
    allowed = min(sweeper.credit + tuning.BACKUPS_PER_STEP, tuning.MOST_BACKUPS_SAVED)
    sweeper.credit, node = allowed, changed
    while node != END:
        _back_up(graph, values, node)
        sweeper.credit -= 1
        node = sweeper.first if sweeper.credit > 0 else END
        if node != END:
            sweeper.first, values.nodes[node].queued = values.nodes[node].behind, False
    return int(allowed - sweeper.credit)


@inline
def _moments(
    graph: LearnedGraph, values: Values, node: int, slot: int
) -> tuple[float, float, float]:
    """A choice's tries, and the sum and the sum of squares of their advantages."""
    count = total = squares = 0.0
    index = graph.slots[slot]
    while index:
        edge = graph.edges[index]
        onward = values.sweeper[0].gamma * values.nodes[edge.target].expected
        advantage = edge.reward + onward - values.nodes[node].expected
        count += edge.count
        total += edge.count * advantage
        squares += edge.count * advantage**2
        index = edge.sibling
    return count, total, squares


@routine
def most_promising(graph: LearnedGraph, values: Values, node: int) -> int:
    """The tried choice with the highest upper confidence bound (Auer et al. 2002)."""
    record = graph.nodes.records[node]
    visits = variation = 0.0
    for slot in range(record.row, record.row + record.width):
        count, _, squares = _moments(graph, values, node, slot)
        visits, variation = visits + count, variation + squares
    spread = math.sqrt(variation / visits * math.log(visits))
    highest, chosen = -np.inf, 0
    for choice in range(record.width):
        count, total, _ = _moments(graph, values, node, record.row + choice)
        if count and total / count + spread / math.sqrt(count) > highest:
            highest, chosen = total / count + spread / math.sqrt(count), choice
    return chosen


@inline
def assume_the_worst(values: Values, node: int) -> None:
    values.nodes[node].expected = values.nodes[node].assured = values.sweeper[0].floor


@routine
def start_afresh(graph: LearnedGraph, values: Values) -> None:
    """Reset all values to the floor, since they converge much faster from below."""
    for node in range(graph.totals[0].oldest, graph.nodes.used[0].nodes):
        assume_the_worst(values, node)
        enqueue(values, node)


@inline
def allow_for(graph: LearnedGraph, values: Values, reward: float) -> None:
    """Lower the floor if an episode full of this reward would be worth less."""
    sweeper = values.sweeper[0]
    if reward < sweeper.worst_reward:
        sweeper.worst_reward = tuning.FLOOR_MARGIN * reward
        sweeper.floor = sweeper.worst_reward * sweeper.horizon
        start_afresh(graph, values)
