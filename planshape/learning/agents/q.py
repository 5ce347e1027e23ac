"""Q-learning (Watkins 1989), keyed on the world's state and the tracker's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, at, inline
from planshape.learning.engine.nodes import (
    END,
    Nodes,
    Room,
    best_value,
    current_node,
    epsilon_greedy,
    no_nodes,
    nodes_with_room,
    slots_needed,
)
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    Sim,
    act,
    close_episode,
    episode_over,
    memory,
    proceed,
    request,
)

HALVING_REVERSALS = 5.0
"""A slot's learning rate falls from 1 to a half once its error has changed sign this often.

That is Kesten's rule (1958): the rate stays high while a value drifts, and falls under noise.
"""

LEARNER = record_type(epsilon="f8", final_learning_rate="f8", initial_value="f8", slot="i8")


class QArrays(NamedTuple):
    learner: Array
    nodes: Nodes
    values: Array
    reversals: Array
    """For each slot, how often its error has changed sign. Odd means that it is negative now."""


@inline
def _back_up(sim: Sim, q: QArrays, node: int) -> None:
    clock, learner, after = sim.clock[0], q.learner[0], at(q.nodes.records, node)
    slot = np.uint64(learner.slot)
    target = clock.shaped + clock.gamma * best_value(q.values, after.row, after.width)
    # Values are stored less their initial one, so that new rows are zeros.
    target -= learner.initial_value * (1.0 if node == END else 1.0 - clock.gamma)
    error = target - q.values[slot]
    reversals = q.reversals[slot]
    reversals += (error < 0) != reversals & 1
    q.reversals[slot] = reversals
    rate = max(HALVING_REVERSALS / (HALVING_REVERSALS + reversals), learner.final_learning_rate)
    q.values[slot] += rate * error


@Kernel
def _learn(sim: Sim, q: QArrays) -> tuple[int, int, int]:
    clock, learner = sim.clock[0], q.learner[0]
    while proceed(sim):
        node = current_node(sim, q.nodes, memory(sim))
        if clock.length:
            _back_up(sim, q, node)
        if episode_over(sim):
            close_episode(sim)
        else:
            choice = epsilon_greedy(q.values, at(q.nodes.records, node), learner.epsilon, clock)
            learner.slot = at(q.nodes.records, node).row + choice
            act(sim, choice)
    return request(sim)


class QLearning(Agent):
    kernel = _learn
    stride = 1 << 16

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        super().__init__(simulation, parameters)
        learner = single(LEARNER, **parameters)
        self.arrays = QArrays(learner, no_nodes(), np.zeros(1), np.zeros(1, np.int64))

    def grown_arrays(self, room: Room) -> QArrays:
        learner, nodes, values, reversals = self.arrays
        slots = slots_needed(nodes, room)
        return QArrays(
            learner, nodes_with_room(nodes, room), grown(values, slots), grown(reversals, slots)
        )
