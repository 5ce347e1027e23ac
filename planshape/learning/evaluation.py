"""Evaluation: episodes of the greedy policy, which learn nothing and are not part of the budget.

Its time and memory follow the steps trained, however long the task lets an episode run.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline
from planshape.learning.engine.nodes import Nodes, Room, find
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    TERMINAL,
    Sim,
    act,
    close_episode,
    episode_over,
    has_succeeded,
    proceed,
    request,
)
from planshape.learning.engine.table import BlackBoxTable
from planshape.learning.memory_limit import MemoryLimit
from planshape.learning.regret import NO_SHORTFALLS
from planshape.learning.run import SAMPLED_TOLERANCE, SOLVED, Checkpoint
from planshape.learning.subgoal_rates import Endings
from planshape.tasks.task import Task

EPISODES = 100
"""For each checkpoint. Where nothing is random, one stands for them all."""
MOST_EPISODES = 1_000
"""On a world, more are run while sampling error could decide if the policy counts as solved."""
SHORTEST_CUT = 10_000
"""An episode is cut off when it is longer than both this and all of training so far."""

# On a world, work is counted in steps. No episode starts once the allowance is used up.
NEW_STATE_WORK = 100
"""A step into a state that is new to the run calls Python, and takes memory."""
WORK_PER_CHECKPOINT, WORK_PER_STEP_TRAINED = 200_000, 50
WORK_AT_THE_END = 5_000_000
"""The least that the last checkpoint gets, as it gives the run's results."""

# On a black box, every step is as dear as one of training.
BLACK_BOX_SHARE = 0.5
"""Of the steps trained, how many evaluation may take before the last checkpoint."""
BLACK_BOX_EXTRA = 0.25
"""Extra evaluation steps after the first goal, as a share of the budget, to date `solved_at`."""

TALLY = record_type(
    success="f8",  # These six are sums over the checkpoint's finished episodes.
    reward="f8",
    discounted="f8",
    length="f8",
    regret="f8",
    squared_regret="f8",
    episode_regret="f8",
    tolerated_regret="f8",
    work_left="f8",
)


class FrozenPolicy(NamedTuple):
    nodes: Nodes
    memories: Array
    shortfalls: Array
    """See `RegretMeter`. It is empty where the optimum is not known."""
    tally: Array
    last_trackers: Array
    """The tracker state in which each episode ended."""


def is_near(threshold: float, total: float, squares: float, count: int) -> bool:
    """Whether a sample's mean is within two standard errors of `threshold`."""
    mean = total / count
    return (mean - threshold) ** 2 < 4 * (squares / count - mean**2) / count


_is_near = inline(is_near)


@inline
def _is_close_call(tally: Record, count: int) -> bool:
    return _is_near(SOLVED, tally.success, tally.success, count) or _is_near(
        tally.tolerated_regret, tally.regret, tally.squared_regret, count
    )


@inline
def _count_episode(sim: Sim, tally: Record) -> None:
    """Add up the episode that has just ended, and pause if there have been enough."""
    clock = sim.clock[0]
    tally.success += has_succeeded(sim)
    tally.reward += clock.total
    tally.discounted += clock.discounted
    tally.length += clock.length
    tally.regret += tally.episode_regret
    tally.squared_regret += tally.episode_regret**2
    tally.episode_regret = 0
    close_episode(sim)
    is_decided = clock.episodes % EPISODES == 0 and not _is_close_call(tally, clock.episodes)
    if is_decided or not clock.used_chance or tally.work_left < 0:
        clock.last_episode = clock.episodes


@Kernel
def _follow(sim: Sim, frozen: FrozenPolicy) -> tuple[int, int, int]:
    clock, tally, nodes = sim.clock[0], frozen.tally[0], frozen.nodes
    while proceed(sim):
        is_new = sim.visits[clock.state].count == 1 and not nodes.heads[clock.state]
        tally.work_left -= NEW_STATE_WORK if is_new else clock.length > 0
        # Where training has never been, the node is 0, and so is its choice.
        choice = nodes.records[find(nodes, clock.state, frozen.memories[clock.tracker])].best
        if len(frozen.shortfalls) and not clock.flags & TERMINAL:
            shortfall = frozen.shortfalls[sim.states[clock.state].row + choice]
            lost = shortfall.if_cut if episode_over(sim) else shortfall.if_chosen
            tally.episode_regret += clock.discount * lost
        if episode_over(sim):
            frozen.last_trackers[clock.episodes] = clock.tracker
            _count_episode(sim, tally)
        else:
            act(sim, choice)
    return request(sim)


class Evaluator:
    """Evaluates one run's checkpoints."""

    kernel = _follow
    stride = 1 << 16

    def __init__(
        self, task: Task, training: Simulation, seed: int, budget_steps: int, memory: MemoryLimit
    ) -> None:
        self.simulation = Simulation(task, training.table, training.tracking, seed, frozen=True)
        self._training, self._regret_meter = training, training.table.regret_meter
        self._episode_steps, self._memory = task.episode_steps, memory
        self._tally, self._last_trackers = single(TALLY), np.zeros(MOST_EPISODES, np.int64)
        self.endings: list[Endings] = []
        optimum = abs(self._regret_meter.optimal_value) if self._regret_meter else 0.0
        self._tolerated_regret = SAMPLED_TOLERANCE * optimum
        self._steps_trained = self._longest_episode = 0
        self._extra_steps = BLACK_BOX_EXTRA * budget_steps

    def arrays_with(self, room: Room) -> FrozenPolicy:
        nodes = self._nodes._replace(heads=grown(self._nodes.heads, room.states))
        shortfalls = self._regret_meter.shortfalls if self._regret_meter else NO_SHORTFALLS
        memories = self._agent.memories()
        return FrozenPolicy(nodes, memories, shortfalls, self._tally, self._last_trackers)

    def evaluate(self, agent: Agent, last: bool) -> Checkpoint | None:
        """The agent's checkpoint, or None if evaluation has no steps to spare for an episode."""
        simulation, clock, steps = self.simulation, self.simulation.clock, self._training.steps
        self._agent, self._nodes = agent, agent.freeze()
        work = self._work_allowed(steps, last)
        self._tally[0] = (0, 0, 0, 0, 0, 0, 0, self._tolerated_regret, work)
        clock["episodes"] = clock["used_chance"] = 0
        clock["episode_limit"] = min(self._episode_steps, max(SHORTEST_CUT, steps))
        if isinstance(simulation.table, BlackBoxTable):
            self._evaluate_on_black_box(last)
        elif work > 0:
            self._run_until(MOST_EPISODES)
        if not (count := simulation.episodes):
            return None
        success, reward, discounted, length, regret = [x / count for x in self._tally.item()[:5]]
        regret = max(0.0, regret) if self._regret_meter else math.nan
        episodes, tracking = self._training.episodes, simulation.tracking
        states = map(tracking.states.__getitem__, self._last_trackers[:count].tolist())
        self.endings.append(Endings(tracking.measure, Counter(states)))
        return Checkpoint(steps, episodes, count, success, reward, discounted, length, regret)

    def _work_allowed(self, steps: int, last: bool) -> float:
        """What earlier checkpoints left over or overspent carries on to the next."""
        if last:
            return WORK_AT_THE_END + WORK_PER_STEP_TRAINED * steps
        trained, self._steps_trained = steps - self._steps_trained, steps
        left: float = self._tally.item()[-1]
        return left + WORK_PER_CHECKPOINT + WORK_PER_STEP_TRAINED * trained

    def _evaluate_on_black_box(self, last: bool) -> None:
        """Run episodes while even the longest so far would fit in the allowance."""
        simulation, training = self.simulation, self._training
        allowance = training.steps * (1 if last else BLACK_BOX_SHARE)
        extra = math.inf if last else self._extra_steps * bool(training.clock["first_goal"])
        recent = training.log["length"][max(0, training.episodes - EPISODES) : training.episodes]
        longest = max(self._longest_episode, recent.max(initial=training.clock["length"]))
        while (done := simulation.episodes) < EPISODES:
            fits = simulation.steps + longest <= allowance + (0 if done else extra)
            if not (fits and self._run_until(done + 1)):
                break
            longest = max(longest, simulation.log["length"][done])
        self._longest_episode = int(longest)

    def _run_until(self, episodes: int) -> bool:
        """Run up to this many episodes, and one at least. False if memory ran out."""
        simulation, clock = self.simulation, self.simulation.clock
        while True:
            simulation.advance(self, last_episode=episodes)
            if simulation.episodes >= clock["last_episode"]:
                return True
            if self._memory.is_passed():
                if simulation.episodes:
                    return False
                clock["episode_limit"], episodes = clock["length"] + 1, 1
