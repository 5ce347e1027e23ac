"""SARSA(λ) with replacing traces (Singh and Sutton 1996), as in the flag-maze papers."""

import math
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.agents.shaped_reward import discount, fitted_reward
from planshape.learning.engine import nodes, stepping
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, at, inline
from planshape.learning.engine.nodes import END, Nodes, Room
from planshape.learning.engine.stepping import Sim

FAINTEST_TRACE = 1e-4  # A fainter trace changes values too little to be worth its time.
LONGEST_TRACE = 512  # Bounds the time of a step when γλ is near 1.

LEARNER = record_type(epsilon="f8", learning_rate="f8", trace_decay="f8", scale="f8")


class SarsaArrays(NamedTuple):
    learner: Array
    nodes: Nodes
    values: Array
    trace: Array
    """The slots of the last few steps, newest first; 0 where there is none."""


@inline
def _back_up(sim: Sim, sarsa: SarsaArrays, next_slot: int) -> None:
    clock, learner, values = sim.clock[0], sarsa.learner[0], sarsa.values
    gamma = discount(clock)
    reward = fitted_reward(clock, gamma, learner, values)
    error = reward + gamma * values[next_slot] - values[sarsa.trace[0]]
    change, fading = learner.learning_rate * error, gamma * learner.trace_decay
    for slot in sarsa.trace:
        values[slot] += change
        change *= fading
    values[0] = 0.0


@inline
def _extend_trace(trace: Array, slot: int) -> None:
    for age in range(len(trace) - 1, 0, -1):
        trace[age] = 0 if trace[age - 1] == slot else trace[age - 1]
    trace[0] = slot


@Kernel
def _learn(sim: Sim, sarsa: SarsaArrays) -> tuple[int, int, int]:
    clock, learner = sim.clock[0], sarsa.learner[0]
    while stepping.proceed(sim):
        node = nodes.current_node(sim, sarsa.nodes, stepping.memory(sim))
        here = at(sarsa.nodes.records, node)
        choice = (
            0 if node == END else nodes.epsilon_greedy(sarsa.values, here, learner.epsilon, clock)
        )
        if clock.length:
            _back_up(sim, sarsa, here.row + choice)
        else:
            sarsa.trace[:] = 0
        if stepping.episode_over(sim):
            stepping.close_episode(sim)
        else:
            _extend_trace(sarsa.trace, here.row + choice)
            stepping.act(sim, choice)
    return stepping.request(sim)


def trace_length(fading: float) -> int:
    """How many steps a trace lasts, if it is multiplied by `fading` at each."""
    if fading >= FAINTEST_TRACE ** (1 / LONGEST_TRACE):
        return LONGEST_TRACE
    return math.ceil(math.log(FAINTEST_TRACE, fading)) if fading else 1


class Sarsa(Agent):
    kernel = _learn
    stride = 1 << 15

    def new_arrays(self) -> SarsaArrays:
        length = trace_length(self.simulation.clock["gamma"] * self.parameters["trace_decay"])
        learner = single(LEARNER, scale=1, **self.parameters)
        return SarsaArrays(learner, nodes.no_nodes(), np.zeros(1), np.zeros(length, np.uint32))

    def grown_arrays(self, room: Room) -> SarsaArrays:
        learner, met, values, trace = self.arrays
        values = grown(values, nodes.slots_needed(met, room))
        return SarsaArrays(learner, nodes.nodes_with_room(met, room), values, trace)
