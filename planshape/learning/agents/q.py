"""Q-learning (Watkins 1989), keyed on the world's state and the tracker's."""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.agents.shaped_reward import HIGHEST_GAMMA, fitted_reward
from planshape.learning.engine import nodes, stepping
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, at, inline
from planshape.learning.engine.nodes import END, Nodes, Room
from planshape.learning.engine.stepping import Sim

HALVING_REVERSALS = 5.0
"""A slot's learning rate falls from 1 to a half once its error has changed sign this often.

That is Kesten's rule (1958): the rate stays high while a value drifts, and falls under noise.
"""

LEARNER = record_type(
    epsilon="f8", final_learning_rate="f8", initial_value="f8", scale="f8", slot="i8"
)


class QArrays(NamedTuple):
    learner: Array
    nodes: Nodes
    values: Array
    reversals: Array
    """For each slot, how often its error has changed sign. Odd means that it is negative now."""


@inline
def _back_up(sim: Sim, q: QArrays, node: int) -> None:
    clock, learner, after = sim.clock[0], q.learner[0], at(q.nodes.records, node)
    slot, gamma = np.uint64(learner.slot), min(clock.gamma, HIGHEST_GAMMA)
    target = fitted_reward(clock, gamma, learner, q.values)
    target += gamma * nodes.best_value(q.values, after.row, after.width)
    # Values are stored less their initial one, so that new rows are zeros.
    target -= learner.initial_value * (1.0 if node == END else 1.0 - gamma)
    error = target - q.values[slot]
    reversals = q.reversals[slot]
    reversals += (error < 0) != reversals & 1
    q.reversals[slot] = reversals
    rate = max(HALVING_REVERSALS / (HALVING_REVERSALS + reversals), learner.final_learning_rate)
    q.values[slot] += rate * error


@Kernel
def _learn(sim: Sim, q: QArrays) -> tuple[int, int, int]:
    clock, learner = sim.clock[0], q.learner[0]
    while stepping.proceed(sim):
        node = nodes.current_node(sim, q.nodes, stepping.memory(sim))
        if clock.length:
            _back_up(sim, q, node)
        if stepping.episode_over(sim):
            stepping.close_episode(sim)
        else:
            choice = nodes.epsilon_greedy(
                q.values, at(q.nodes.records, node), learner.epsilon, clock
            )
            learner.slot = at(q.nodes.records, node).row + choice
            stepping.act(sim, choice)
    return stepping.request(sim)


class QLearning(Agent):
    kernel = _learn
    stride = 1 << 16

    def new_arrays(self) -> QArrays:
        learner = single(LEARNER, scale=1, **self.parameters)
        return QArrays(learner, nodes.no_nodes(), np.zeros(1), np.zeros(1, np.int64))

    def grown_arrays(self, room: Room) -> QArrays:
        learner, met, values, reversals = self.arrays
        slots = nodes.slots_needed(met, room)
        return QArrays(
            learner, nodes.nodes_with_room(met, room), grown(values, slots), grown(reversals, slots)
        )
