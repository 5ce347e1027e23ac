"""The best policy in the model, kept current by backing up only where something has changed.

What is untried counts as the worst that can happen, so the policy keeps to what it knows. In a
random world a route seen once may have been luck. The explorer puts it to the test, by following
*expected* values, while the policy that it hands over follows *assured* ones, which discount each
choice the more, the less it has been tried.
"""

import math
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer.learned_graph import LearnedGraph
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import END

HIGHEST_GAMMA = 0.99999
"""Without some discount, a policy that walks in circles is worth as much as one that arrives."""

PRECISION = 1e-3
"""A change matters if it exceeds this share of what one step's delay costs."""

DOUBT = 0.1
"""An assured value counts this many tries that gained nothing."""

BACKUPS_PER_STEP = 16
MOST_BACKUPS_SAVED = 1 << 20

SWEEPER = record_type(
    gamma="f8", horizon="f8", worst_reward="f8", floor="f8", credit="i8", first="i8", last="i8"
)
"""`first` and `last` are the ends of the queue of nodes that need a backup."""

WORTH = record_type(expected="f8", assured="f8", behind="i4", queued="?")


class Values(NamedTuple):
    sweeper: Array
    nodes: Array


def no_values(gamma: float, episode_steps: int) -> Values:
    gamma = min(gamma, HIGHEST_GAMMA)
    sweeper = single(SWEEPER, gamma=gamma, horizon=min(1 / (1 - gamma), episode_steps))
    return Values(sweeper, np.zeros(1, WORTH))


def values_with_room(values: Values, model: LearnedGraph) -> Values:
    return Values(values.sweeper, grown(values.nodes, len(model.incoming)))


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
    model: LearnedGraph, values: Values, node: int, slot: int
) -> tuple[float, float]:
    """The expected and the assured value of repeating a choice until it leads elsewhere."""
    gamma = values.sweeper[0].gamma
    expected = assured = weight = count = 0.0
    index = model.slots[slot]
    if index == 0:
        return -np.inf, -np.inf
    while index:
        edge = model.edges[index]
        onward, after = gamma * (edge.target != node), values.nodes[edge.target]
        expected += edge.count * (edge.reward + onward * after.expected)
        assured += edge.count * (edge.reward + onward * after.assured)
        weight += edge.count * (1.0 - gamma + onward)
        count += edge.count
        index = edge.sibling
    if model.totals[0].random:
        assured -= abs(assured) * DOUBT / (count + DOUBT)
    return expected / weight, assured / weight


@inline
def _differs(sweeper: Record, new: float, old: float) -> bool:
    return bool(abs(new - old) > PRECISION * (1 - sweeper.gamma) * abs(new))


@inline
def _back_up(model: LearnedGraph, values: Values, node: int) -> None:
    sweeper, record, worth = values.sweeper[0], model.nodes.records[node], values.nodes[node]
    expected = assured = -np.inf
    for choice in range(record.width):
        its_expected, its_assured = _action_values(model, values, node, record.row + choice)
        expected = max(expected, its_expected)
        if its_assured > assured:
            assured, record.best = its_assured, choice
    expected, assured = max(expected, sweeper.floor), max(assured, sweeper.floor)
    if _differs(sweeper, expected, worth.expected) or _differs(sweeper, assured, worth.assured):
        worth.expected, worth.assured = expected, assured
        edge = model.incoming[node]
        while edge:
            enqueue(values, model.edges[edge].source)
            edge = model.edges[edge].incoming


@routine
def sweep(model: LearnedGraph, values: Values, changed: int) -> int:
    """Back up `changed`, then as many waiting nodes as the steps so far have paid for."""
    sweeper = values.sweeper[0]
    sweeper.credit = allowed = min(sweeper.credit + BACKUPS_PER_STEP, MOST_BACKUPS_SAVED)
    node = changed
    while node != END:
        _back_up(model, values, node)
        sweeper.credit -= 1
        node = sweeper.first if sweeper.credit > 0 else END
        if node != END:
            sweeper.first, values.nodes[node].queued = values.nodes[node].behind, False
    return int(allowed - sweeper.credit)


@inline
def _moments(
    model: LearnedGraph, values: Values, node: int, slot: int
) -> tuple[float, float, float]:
    """A choice's tries, and the sum and the sum of squares of their advantages."""
    count = total = squares = 0.0
    index = model.slots[slot]
    while index:
        edge = model.edges[index]
        onward = values.sweeper[0].gamma * values.nodes[edge.target].expected
        advantage = edge.reward + onward - values.nodes[node].expected
        count += edge.count
        total += edge.count * advantage
        squares += edge.count * advantage**2
        index = edge.sibling
    return count, total, squares


@routine
def most_promising(model: LearnedGraph, values: Values, node: int) -> int:
    """The tried choice with the highest upper confidence bound (Auer et al. 2002)."""
    record = model.nodes.records[node]
    visits = variation = 0.0
    for slot in range(record.row, record.row + record.width):
        count, _, squares = _moments(model, values, node, slot)
        visits, variation = visits + count, variation + squares
    spread = math.sqrt(variation / visits * math.log(visits))
    highest, chosen = -np.inf, 0
    for choice in range(record.width):
        count, total, _ = _moments(model, values, node, record.row + choice)
        if count and total / count + spread / math.sqrt(count) > highest:
            highest, chosen = total / count + spread / math.sqrt(count), choice
    return chosen


@inline
def assume_the_worst(values: Values, node: int) -> None:
    values.nodes[node].expected = values.nodes[node].assured = values.sweeper[0].floor


@routine
def start_afresh(model: LearnedGraph, values: Values) -> None:
    """From the worst case, as values rise to their level much faster than they sink to it."""
    for node in range(model.totals[0].oldest, model.nodes.used[0].nodes):
        assume_the_worst(values, node)
        enqueue(values, node)


@inline
def allow_for(model: LearnedGraph, values: Values, reward: float) -> None:
    sweeper = values.sweeper[0]
    if reward < sweeper.worst_reward:
        sweeper.worst_reward = 2 * reward  # With a margin, so that this seldom happens.
        sweeper.floor = sweeper.worst_reward * sweeper.horizon
        start_afresh(model, values)
