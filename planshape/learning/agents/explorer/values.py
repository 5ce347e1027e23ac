"""The values of the learned graph's nodes, updated only where something has changed.

A bridge that was crossed once may have held by luck, and one that broke once may mostly hold. So in
a random world each node has three values, which treat a seldom tried action differently:

- `assured` distrusts it. This decides the policy that is evaluated and saved.
- `hopeful` expects it to do well, the more so the further along the plan. Practice follows this.
- `curiosity` ignores rewards, and measures the chance of getting to such an action soon, the more
  so the further along the plan it is. Exploring episodes follow this.

In a deterministic world one try tells all, and only `assured` is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.learned_graph import LearnedGraph, tries
from planshape.learning.agents.shaped_reward import HIGHEST_GAMMA
from planshape.learning.engine.arrays import Array, Record, record_type, single
from planshape.learning.engine.jit import at, inline, routine
from planshape.learning.engine.nodes import END
from planshape.learning.engine.rng import below
from planshape.learning.engine.tracking import RANKS_PER_STEP

SWEEPER = record_type(
    gamma="f8",
    horizon="f8",
    worst_reward="f8",  # Of a step that does not end the episode,
    worst_ending="f8",  # and of one that does.
    floor="f8",  # The lowest value.
    credit="i8",  # Backups that steps have paid for.
    first="i8",  # The two ends of the queue of nodes that need a backup.
    last="i8",
)

WORTH = record_type(assured="f8", hopeful="f8", curiosity="f8", rank="i4", behind="i4", queued="?")

PROSPECT = record_type(hope="f8", interest="f8")
"""The hopeful value and the curiosity of an untried action."""


class NodeValues(NamedTuple):
    sweeper: Array
    nodes: Array
    prospects: Array
    """For each rank."""


def no_values(gamma: float, episode_steps: int, ranks: int) -> NodeValues:
    gamma = min(gamma, HIGHEST_GAMMA)
    sweeper = single(SWEEPER, gamma=gamma, horizon=min(1 / (1 - gamma), episode_steps))
    return NodeValues(sweeper, np.zeros(1, WORTH), np.zeros(ranks, PROSPECT))


@inline
def _enqueue(values: NodeValues, node: int) -> None:
    sweeper, worth = values.sweeper[0], at(values.nodes, node)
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
    graph: LearnedGraph, values: NodeValues, node: int, slot: int
) -> tuple[float, float, float]:
    """The assured value, hopeful value and curiosity of repeating a choice until it leads away."""
    gamma, index = values.sweeper[0].gamma, at(graph.slots, slot)
    prospect = at(values.prospects, at(values.nodes, node).rank)
    if index == 0:
        return -np.inf, prospect.hope, prospect.interest
    assured = hopeful = curiosity = count = stays = 0.0
    while index:
        edge = at(graph.edges, index)
        after, leaves = at(values.nodes, edge.target), edge.count * (edge.target != node)
        assured += edge.count * edge.reward + leaves * gamma * after.assured
        hopeful += edge.count * edge.reward + leaves * gamma * after.hopeful
        curiosity += leaves * tuning.CURIOSITY_GAMMA * after.curiosity
        count, stays, index = count + edge.count, stays + edge.count - leaves, edge.sibling
    weight = count - gamma * stays
    if not graph.totals[0].random:
        return assured / weight, 0.0, 0.0
    fading = count / (count + tuning.HOPE_HALF_LIFE)
    hope = prospect.hope + fading * (values.prospects[-1].hope - prospect.hope)
    return (
        (assured - abs(assured) * tuning.DOUBT / (count + tuning.DOUBT)) / weight,
        (hopeful + tuning.OPTIMISM * hope) / (weight + tuning.OPTIMISM),
        max(
            curiosity / (count - tuning.CURIOSITY_GAMMA * stays),
            prospect.interest / (1 + count) ** tuning.BOREDOM,
        ),
    )


@inline
def _differs(new: float, old: float, precision: float) -> bool:
    return abs(new - old) > precision * abs(new)


@inline
def _back_up(graph: LearnedGraph, values: NodeValues, node: int) -> None:
    sweeper, record, worth = values.sweeper[0], graph.nodes.records[node], values.nodes[node]
    assured = hopeful = curiosity = -np.inf
    for choice in range(record.width):
        its = _action_values(graph, values, node, record.row + choice)
        if its[0] > assured:
            assured, record.best = its[0], choice
        hopeful, curiosity = max(hopeful, its[1]), max(curiosity, its[2])
    assured, random = max(assured, sweeper.floor), graph.totals[0].random
    precision = (tuning.PRECISION_IF_RANDOM if random else tuning.PRECISION) * (1 - sweeper.gamma)
    changed = _differs(assured, worth.assured, precision)
    if random:
        changed |= _differs(hopeful, worth.hopeful, precision)
        changed |= _differs(curiosity, worth.curiosity, tuning.CURIOSITY_PRECISION)
    if changed:
        worth.assured, worth.hopeful, worth.curiosity = assured, hopeful, curiosity
        edge = graph.incoming[node]
        while edge:
            _enqueue(values, at(graph.edges, edge).source)
            edge = at(graph.edges, edge).incoming


@routine
def sweep(graph: LearnedGraph, values: NodeValues, changed: int) -> int:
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
def _uncertainty(graph: LearnedGraph, values: NodeValues, node: int) -> float:
    """The upper confidence bound's bonus for an action tried once here (Auer et al. 2002)."""
    record, gamma = graph.nodes.records[node], values.sweeper[0].gamma
    visits = squares = 0.0
    for index in graph.slots[record.row : record.row + record.width]:
        while index:
            edge = at(graph.edges, index)
            onward = edge.reward + gamma * at(values.nodes, edge.target).hopeful
            squares += edge.count * (onward - values.nodes[node].hopeful) ** 2
            visits, index = visits + edge.count, edge.sibling
    return math.sqrt(squares / visits * math.log(visits)) if visits else 0.0


@routine
def best_choice(
    graph: LearnedGraph, values: NodeValues, node: int, practising: bool, clock: Record
) -> int:
    """The choice with the highest hopeful value, or else curiosity. Ties are broken at random."""
    record, highest, ties, chosen = graph.nodes.records[node], -np.inf, 0, 0
    bonus = tuning.CONFIDENCE_BOUND * _uncertainty(graph, values, node) if practising else 0.0
    for choice in range(record.width):
        slot = record.row + choice
        _, hopeful, curiosity = _action_values(graph, values, node, slot)
        value = hopeful + bonus / math.sqrt(tries(graph, slot) or 1) if practising else curiosity
        if value >= highest:
            highest, ties = value, ties + 1 if value == highest else 1
            if below(clock, ties) == 0:
                chosen = choice
    return chosen


@routine
def set_prospects(graph: LearnedGraph, values: NodeValues, guided: bool) -> None:
    """Say anew what an untried action is worth at each rank, and update the values to match.

    Its hope is somewhat above the best value known up to its rank. Its interest grows with its rank
    if `guided`, and is the same everywhere if not.
    """
    prospects, oldest, count = values.prospects, graph.totals[0].oldest, graph.nodes.used[0].nodes
    best = best_so_far = values.sweeper[0].floor
    for prospect in prospects:
        prospect.hope = best
    for worth in values.nodes[oldest:count]:
        prospects[worth.rank].hope = max(prospects[worth.rank].hope, worth.assured)
        best = max(best, worth.assured)
        worth.hopeful, worth.curiosity = worth.assured, 0.0  # They converge faster from below.
    growth = min(
        tuning.INTEREST_PER_PLAN_STEP ** (1 / RANKS_PER_STEP),
        tuning.MOST_INTEREST ** (1 / len(prospects)),
    )
    for rank, prospect in enumerate(prospects):
        best_so_far = max(best_so_far, prospect.hope)
        prospect.hope = best_so_far + tuning.FIRST_HOPE * (best - best_so_far)
        prospect.interest = growth**rank if guided else 1.0
    for node in range(count - 1, oldest - 1, -1):  # Newest first, as values flow towards the start.
        _back_up(graph, values, node)


@routine
def start_afresh(graph: LearnedGraph, values: NodeValues) -> None:
    """Reset the assured values to the floor, since they converge much faster from below."""
    for node in range(graph.totals[0].oldest, graph.nodes.used[0].nodes):
        values.nodes[node].assured = values.sweeper[0].floor
        _enqueue(values, node)


@inline
def allow_for(graph: LearnedGraph, values: NodeValues, reward: float, ends: bool) -> None:
    """Lower the floor if, with this reward, an episode could be worth less."""
    sweeper = values.sweeper[0]
    if reward < (sweeper.worst_ending if ends else sweeper.worst_reward):
        if ends:
            sweeper.worst_ending = tuning.FLOOR_MARGIN * reward
        else:
            sweeper.worst_reward = tuning.FLOOR_MARGIN * reward
        sweeper.floor = sweeper.worst_reward * sweeper.horizon + sweeper.worst_ending
        start_afresh(graph, values)


@inline
def meet(values: NodeValues, node: int, rank: int) -> None:
    """Give a new node the values of its untried actions."""
    worth, prospect = values.nodes[node], values.prospects[rank]
    worth.assured = values.sweeper[0].floor
    worth.hopeful, worth.curiosity = prospect.hope, prospect.interest
