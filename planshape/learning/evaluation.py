"""Evaluation: the greedy policy, frozen, on the true reward and off the budget."""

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
"""Of the steps spent training, how many may go to evaluation before the last checkpoint."""
BLACK_BOX_LOAN = 0.25
"""Of the budget, how much more may go to single episodes after the first goal, to date success."""


class Frozen(NamedTuple):
    nodes: Nodes
    memories: Array
    losses: Array
    regret: Array


@Kernel
def _follow(sim: Sim, frozen: Frozen) -> tuple[int, int, int]:
    clock, nodes = sim.clock[0], frozen.nodes
    while proceed(sim):
        if episode_over(sim):
            close_episode(sim)
            if not clock.gambled:  # Every other episode would be the same.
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
        self._training, self._yardstick = training, training.table.yardstick
        self.simulation = Simulation(task, training.table, training.tracking, seed, frozen=True)
        self._regret = np.zeros(1)
        self._longest, self._loan = 0, BLACK_BOX_LOAN * budget_steps

    def arrays_with(self, room: Room) -> Frozen:
        nodes = self._nodes._replace(heads=grown(self._nodes.heads, room.states))
        losses = self._yardstick.losses if self._yardstick else self._regret[:0]
        return Frozen(nodes, self._agent.memories(), losses, self._regret)

    def evaluate(self, agent: Agent, last: bool) -> Checkpoint | None:
        """None on a black box that training has not yet earned an episode of."""
        simulation, training = self.simulation, self._training
        self._agent, self._nodes = agent, agent.freeze()
        simulation.clock["episodes"] = self._regret[0] = 0
        if isinstance(simulation.table, BlackBoxTable):
            loan = math.inf if last else self._loan * bool(training.clock["first_goal"])
            self._run_within(training.steps * (1 if last else BLACK_BOX_SHARE), loan)
        else:
            simulation.clock["gambled"] = False
            while simulation.episodes < (EPISODES_WHEN_RANDOM if self.random else 1):
                simulation.advance(self, last_episode=EPISODES_WHEN_RANDOM)
        if not (count := simulation.episodes):
            return None
        success, reward, discounted, length = _means(simulation.log[:count])
        regret = np.nan
        if self._yardstick:
            regret = self._yardstick.regret(float(self._regret[0]), simulation.log[:count])
        progress = training.steps, training.episodes
        return Checkpoint(*progress, count, success, reward, discounted, length, regret)

    @property
    def random(self) -> bool:
        return bool(self.simulation.clock["gambled"])

    def _run_within(self, allowance: float, loan: float) -> None:
        """Episodes for as long as even the longest so far would fit. The first may use `loan`."""
        simulation, training = self.simulation, self._training
        lengths = training.log["length"][max(0, training.episodes - 100) : training.episodes]
        self._longest = max(self._longest, int(lengths.max(initial=training.clock["length"])))
        while (done := simulation.episodes) < EPISODES_WHEN_RANDOM and (
            simulation.steps + self._longest <= allowance + (0 if done else loan)
        ):
            while simulation.episodes == done:
                simulation.advance(self, last_episode=done + 1)
            self._longest = max(self._longest, int(simulation.log["length"][done]))
