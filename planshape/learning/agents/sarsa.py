"""SARSA(λ) with replacing traces (Singh and Sutton 1996), as in the flag-maze papers."""

import math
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

FAINTEST_TRACE = 1e-4  # A fainter trace changes values too little to be worth its time.
LONGEST_TRACE = 512  # Bounds the time of a step when γλ is near 1.

LEARNER = record_type(epsilon="f8", learning_rate="f8", trace_decay="f8")


class SarsaArrays(NamedTuple):
    learner: Array
    nodes: Nodes
    values: Array
    trace: Array
    """The slots of the last few steps, newest first; 0 where there is none."""


@inline
def _back_up(sim: Sim, sarsa: SarsaArrays, next_slot: int) -> None:
    clock, learner, values = sim.clock[0], sarsa.learner[0], sarsa.values
    error = clock.shaped + clock.gamma * values[next_slot] - values[sarsa.trace[0]]
    change, fading = learner.learning_rate * error, clock.gamma * learner.trace_decay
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
    while proceed(sim):
        node = current_node(sim, sarsa.nodes, memory(sim))
        here = at(sarsa.nodes.records, node)
        choice = 0 if node == END else epsilon_greedy(sarsa.values, here, learner.epsilon, clock)
        if clock.length:
            _back_up(sim, sarsa, here.row + choice)
        else:
            sarsa.trace[:] = 0
        if episode_over(sim):
            close_episode(sim)
        else:
            _extend_trace(sarsa.trace, here.row + choice)
            act(sim, choice)
    return request(sim)


def trace_length(fading: float) -> int:
    """How many steps a trace lasts, if it is multiplied by `fading` at each."""
    if fading >= FAINTEST_TRACE ** (1 / LONGEST_TRACE):
        return LONGEST_TRACE
    return math.ceil(math.log(FAINTEST_TRACE, fading)) if fading else 1


class Sarsa(Agent):
    kernel = _learn
    stride = 1 << 15

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        super().__init__(simulation, parameters)
        length = trace_length(float(simulation.clock["gamma"]) * parameters["trace_decay"])
        learner = single(LEARNER, **parameters)
        self.arrays = SarsaArrays(learner, no_nodes(), np.zeros(1), np.zeros(length, np.uint32))

    def grown_arrays(self, room: Room) -> SarsaArrays:
        learner, nodes, values, trace = self.arrays
        values = grown(values, slots_needed(nodes, room))
        return SarsaArrays(learner, nodes_with_room(nodes, room), values, trace)
