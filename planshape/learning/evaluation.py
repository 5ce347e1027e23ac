"""Evaluation: episodes of the greedy policy, which learn nothing and are not part of the budget."""

import math
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array, grown
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Nodes, Room, find
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    Sim,
    act,
    close_episode,
    episode_over,
    proceed,
    request,
)
from planshape.learning.engine.table import BlackBoxTable
from planshape.learning.run import Checkpoint
from planshape.tasks.task import Task

EPISODES_WHEN_RANDOM = 100
BLACK_BOX_SHARE = 0.5
"""An env's steps are dear, so its evaluations take at most this share of the steps trained."""
BLACK_BOX_EXTRA = 0.25
"""Extra evaluation steps after the first goal, as a share of the budget, to date `solved_at`."""


class FrozenPolicy(NamedTuple):
    nodes: Nodes
    memories: Array
    losses: Array
    regret: Array


@Kernel
def _follow(sim: Sim, frozen: FrozenPolicy) -> tuple[int, int, int]:
    clock, nodes = sim.clock[0], frozen.nodes
    while proceed(sim):
        if episode_over(sim):
            close_episode(sim)
            if not clock.used_chance:  # Every other episode would be the same.
                clock.last_episode = clock.episodes
            continue
        # In a state that training never met, the node is 0, and so is its choice.
        choice = nodes.records[find(nodes, clock.state, frozen.memories[clock.tracker])].best
        slot = sim.states[clock.state].row + choice
        if slot < len(frozen.losses):
            frozen.regret[0] += clock.discount * frozen.losses[slot]
        act(sim, choice)
    return request(sim)


@Kernel
def _means(episodes: Array) -> tuple[float, float, float, float]:
    success = reward = discounted = length = 0.0
    for episode in episodes:
        success += episode.success
        reward += episode.reward
        discounted += episode.discounted
        length += episode.length
    count = len(episodes)
    return success / count, reward / count, discounted / count, length / count


class Evaluator:
    kernel = _follow
    stride = 1 << 16

    def __init__(self, task: Task, training: Simulation, seed: int, budget_steps: int) -> None:
        self._training, self._regret_meter = training, training.table.regret_meter
        self.simulation = Simulation(task, training.table, training.tracking, seed, frozen=True)
        self._regret = np.zeros(1)
        self._longest, self._extra = 0, BLACK_BOX_EXTRA * budget_steps

    def arrays_with(self, room: Room) -> FrozenPolicy:
        nodes = self._nodes._replace(heads=grown(self._nodes.heads, room.states))
        losses = self._regret_meter.losses if self._regret_meter else self._regret[:0]
        return FrozenPolicy(nodes, self._agent.memories(), losses, self._regret)

    def evaluate(self, agent: Agent, last: bool) -> Checkpoint | None:
        """The agent's checkpoint, or None if evaluation has no steps to spare for an episode."""
        simulation, training = self.simulation, self._training
        self._agent, self._nodes = agent, agent.freeze()
        simulation.clock["episodes"] = self._regret[0] = 0
        if isinstance(simulation.table, BlackBoxTable):
            extra = math.inf if last else self._extra * bool(training.clock["first_goal"])
            self._run_within(training.steps * (1 if last else BLACK_BOX_SHARE), extra)
        else:
            simulation.clock["used_chance"] = False
            while simulation.episodes < (EPISODES_WHEN_RANDOM if self.random else 1):
                simulation.advance(self, last_episode=EPISODES_WHEN_RANDOM)
        if not (count := simulation.episodes):
            return None
        success, reward, discounted, length = _means(simulation.log[:count])
        regret = np.nan
        if self._regret_meter:
            regret = self._regret_meter.regret(float(self._regret[0]), simulation.log[:count])
        progress = training.steps, training.episodes
        return Checkpoint(*progress, count, success, reward, discounted, length, regret)

    @property
    def random(self) -> bool:
        return bool(self.simulation.clock["used_chance"])

    def _run_within(self, allowance: float, extra: float) -> None:
        """Run episodes while the longest so far fits in `allowance`. The first may add `extra`."""
        simulation, training = self.simulation, self._training
        lengths = training.log["length"][max(0, training.episodes - 100) : training.episodes]
        self._longest = max(self._longest, int(lengths.max(initial=training.clock["length"])))
        while (done := simulation.episodes) < EPISODES_WHEN_RANDOM and (
            simulation.steps + self._longest <= allowance + (0 if done else extra)
        ):
            while simulation.episodes == done:
                simulation.advance(self, last_episode=done + 1)
            self._longest = max(self._longest, int(simulation.log["length"][done]))
