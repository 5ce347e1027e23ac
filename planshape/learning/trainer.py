"""One run: train to each checkpoint in turn, evaluate there, and gather the result."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from planshape.learning.agents.asgrl.asgrl import Asgrl
from planshape.learning.agents.base import Agent
from planshape.learning.agents.explorer.explorer import Explorer
from planshape.learning.agents.paper import Paper
from planshape.learning.agents.q import QLearning
from planshape.learning.agents.sarsa import Sarsa
from planshape.learning.engine.jit import seconds_compiling
from planshape.learning.engine.simulation import FOREVER, Simulation
from planshape.learning.engine.table import BlackBoxTable, Table
from planshape.learning.engine.tracking import TrackerTable
from planshape.learning.evaluation import Evaluator
from planshape.learning.extraction import cell_visits, greedy_policy
from planshape.learning.memory_limit import MemoryLimit
from planshape.learning.run import Checkpoint, Run, Takeover
from planshape.learning.settings import Settings
from planshape.learning.subgoal_rates import subgoal_rates
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.potential import potentials
from planshape.tasks.task import Task

LEARNERS: dict[str, type[Agent]] = {
    "explorer": Explorer,
    "q": QLearning,
    "sarsa": Sarsa,
    "paper": Paper,
    "asgrl": Asgrl,
}

SUCCESSOR = "archive"
"""The learner in plain Python that the explorer hands a run to, where its state is coarse."""

OnProgress = Callable[[float], None]
"""Called with the share of the budget spent, at least every 0.1 s. It may raise, to stop."""


def checkpoints(budget: int) -> Iterator[int]:
    """When to evaluate: each hundredth of the budget, and at first each 4% of what is spent."""
    widest = max(1, budget // 100)
    spent = 0
    while spent < budget:
        spent = min(budget, spent + min(widest, max(20, spent // 25)))
        yield spent


class Trainer:
    """Trains one learner on one task with one seed."""

    def __init__(self, task: Task, settings: Settings, seed: int, table: Table) -> None:
        self.task, self.settings, self.seed, self.table = task, settings, seed, table
        self.learner = LEARNERS[settings.agent]
        tracking = self.tracking_for(task.plan, task.goal_reward)
        self.simulation = Simulation(task, table, tracking, seed)
        self.agent = self.learner(self.simulation, settings.all_parameters())
        self.budget = settings.episodes or settings.steps or task.steps
        budget_steps = 0 if settings.episodes else self.budget
        self._memory = MemoryLimit(settings.memory_limit)
        self.evaluator = Evaluator(task, self.simulation, seed, budget_steps, self._memory)
        self.curve: list[Checkpoint] = []
        self.seconds = 0.0
        self.took_over: Takeover | None = None
        self.has_resigned = False
        """Whether an `EnvTrainer` must finish the run."""
        self._handover = None
        self._check_discrete()
        if isinstance(table, BlackBoxTable) and self.learner is Explorer:
            from planshape.learning.archive.handover import Handover  # Gymnasium loads slowly.

            self._handover = Handover(table.box)

    @property
    def spent(self) -> int:
        """Steps or episodes so far, whichever the budget counts."""
        return self.simulation.episodes if self.settings.episodes else self.simulation.steps

    @property
    def stopped(self) -> str | None:
        """Why the run is ending short of its budget, if it is."""
        return self._memory.complaint

    def tracking_for(self, plan: CompiledPlan, goal_reward: float) -> TrackerTable:
        measure, settings = self.learner.measure(plan), self.settings
        base = settings.base_for(measure.size, goal_reward, self.task.gamma)
        levels = potentials(settings.shaping, measure.size, goal_reward, base)
        return TrackerTable(
            measure, self.table.labels, None if settings.shaping == "none" else levels
        )

    def follow(self, tracking: TrackerTable) -> None:
        """Train and evaluate with another plan from now on."""
        tracking.keep_dates_of(self.simulation.tracking)
        self.simulation.tracking = self.evaluator.simulation.tracking = tracking

    def advance(self, last_step: int, last_episode: int) -> None:
        """Train for a short stretch towards these limits."""
        self.simulation.advance(self.agent, last_step, last_episode)
        if self._handover:
            budget = FOREVER if self.settings.episodes else self.budget
            reason = self._handover.reason(self.agent, budget)
            if reason and self.spent < self.budget:
                self.took_over = Takeover(
                    agent=SUCCESSOR, step=self.simulation.steps, reason=reason
                )
                self.has_resigned = True
        else:
            self._check_discrete()
        if not self.has_resigned and (successor := self.agent.successor()) is not self.agent:
            name = next(name for name, kind in LEARNERS.items() if type(successor) is kind)
            step, reason = self.simulation.steps, self.agent.resignation
            self.agent, self.took_over = successor, Takeover(agent=name, step=step, reason=reason)

    def _check_discrete(self) -> None:
        if isinstance(self.table, BlackBoxTable):
            self.table.box.check_discrete(self.settings.agent)

    def train(self, on_progress: OnProgress | None = None) -> None:
        for stop in checkpoints(self.budget):
            limits = (FOREVER, stop) if self.settings.episodes else (stop, FOREVER)
            while self.spent < stop and not self._memory.is_passed():
                started = time.perf_counter() - seconds_compiling()
                self.advance(*limits)
                self.seconds += time.perf_counter() - seconds_compiling() - started
                if self.has_resigned:
                    return
                if on_progress:
                    on_progress(self.spent / self.budget)
            last = stop == self.budget or self.stopped is not None
            if checkpoint := self.evaluator.evaluate(self.agent, last):
                self.curve.append(checkpoint)
            if last or self.stopped:
                break
        self.table.finish_run()

    def result(self, keep_policy: bool) -> Run:
        simulation, regret_meter = self.simulation, self.table.regret_meter
        evaluation = self.evaluator.simulation
        # Revision reads numbers exactly, where other runs round them by the plan's signature.
        signature = None if self.settings.revise else self.task.plan.signature
        return Run(
            seed=self.seed,
            seconds=self.seconds,
            first_goal=int(simulation.clock["first_goal"]) or None,
            states=int(np.count_nonzero(simulation.visits["count"])),
            optimal_value=regret_meter.optimal_value if regret_meter else None,
            curve=self.curve,
            history=simulation.log[: simulation.episodes].copy(),
            first_reached=simulation.tracking.first_reached(),
            subgoal_rates=subgoal_rates(simulation.tracking.measure, self.evaluator.endings),
            cell_visits=cell_visits(simulation),
            policy=greedy_policy(self.agent, evaluation, signature) if keep_policy else None,
            success_rule=self.table.judge.rule,
            goal_only=int(simulation.clock["goal_only"]),
            reward_only=int(simulation.clock["reward_only"]) if self.task.has_model else 0,
            took_over=self.took_over,
            stopped=self.stopped,
        )
