"""The best policy in the model, kept current by backing up only where something has changed.

What is untried counts as the worst that can happen, so the policy keeps to what it knows.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.arrays import Array, grown, record_type, single
from planshape.learning.explorer.model import Model
from planshape.learning.jit import inline, routine
from planshape.learning.nodes import END

HIGHEST_GAMMA = 0.99999
"""Without some discount, a policy that walks in circles is worth as much as one that arrives."""

PRECISION = 1e-3
"""A change matters if it exceeds this share of what one step's delay costs."""

BACKUPS_PER_STEP = 16
MOST_BACKUPS_SAVED = 1 << 20

SWEEPER = record_type(
    gamma="f8", horizon="f8", worst_reward="f8", floor="f8", credit="i8", first="i8", last="i8"
)
"""`first` and `last` are the ends of the queue of nodes that need a backup."""

WORTH = record_type(value="f8", behind="i4", queued="?")


class Values(NamedTuple):
    sweeper: Array
    nodes: Array


def no_values(gamma: float, episode_steps: int) -> Values:
    gamma = min(gamma, HIGHEST_GAMMA)
    sweeper = single(SWEEPER, gamma=gamma, horizon=min(1 / (1 - gamma), episode_steps))
    return Values(sweeper, np.zeros(1, WORTH))


def values_with_room(values: Values, model: Model) -> Values:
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
def _action_value(model: Model, values: Values, node: int, slot: int) -> float:
    """Of taking this choice for as long as it leaves the agent where it is."""
    gamma = values.sweeper[0].gamma
    total = weight = 0.0
    index = model.slots[slot].edge
    while index:
        edge = model.edges[index]
        stays = edge.target == node
        future = 0.0 if stays else gamma * values.nodes[edge.target].value
        total += edge.count * (edge.reward + future)
        weight += edge.count * (1.0 - gamma * stays)
        index = edge.sibling
    return total / weight if weight else -np.inf


@inline
def _back_up(model: Model, values: Values, node: int) -> None:
    sweeper, record, worth = values.sweeper[0], model.nodes.records[node], values.nodes[node]
    best = -np.inf
    for choice in range(record.width):
        value = _action_value(model, values, node, record.row + choice)
        if value > best:
            best, record.best = value, choice
    best = max(best, sweeper.floor)
    if abs(best - worth.value) > PRECISION * (1 - sweeper.gamma) * abs(best):
        worth.value = best
        edge = model.incoming[node]
        while edge:
            enqueue(values, model.edges[edge].source)
            edge = model.edges[edge].incoming


@routine
def sweep(model: Model, values: Values, changed: int) -> int:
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
def allow_for(model: Model, values: Values, reward: float) -> None:
    """Lower the worst case, if need be. Values then start again from it, as they rise fastest."""
    sweeper = values.sweeper[0]
    if reward < sweeper.worst_reward:
        sweeper.worst_reward = 2 * reward
        sweeper.floor = sweeper.worst_reward * sweeper.horizon
        for node in range(model.totals[0].oldest, model.nodes.used[0].nodes):
            values.nodes[node].value = sweeper.floor
            enqueue(values, node)
