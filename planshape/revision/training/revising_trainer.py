"""A run that revises: the learner and the search take turns, and share one budget."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

from planshape.learning.agents.explorer.explorer import Explorer
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import Table
from planshape.learning.run import SOLVED, Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.pddl.model import conjuncts
from planshape.revision import constants
from planshape.revision.record import TrainingTime
from planshape.revision.training.kernels import abandon_episode
from planshape.revision.training.search import Search
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.task import EPISODE_STEPS, Task


class Turn(NamedTuple):
    last_step: int
    is_search: bool = False
    last_episode: int = FOREVER


class RevisingTrainer(Trainer):
    """Decides only between turns, so that a run does not depend on when kernels return."""

    def __init__(self, task: Task, settings: Settings, seed: int, table: Table) -> None:
        super().__init__(task, settings, seed, table)
        self._search = Search(task, self.simulation, settings.confidence)
        self._reviser = self._search.reviser
        self._followed = task.plan
        self._turn, self._turns = Turn(0), self._schedule()

    @property
    def _now(self) -> TrainingTime:
        return TrainingTime(self.simulation.steps, self.simulation.episodes)

    @property
    def _is_ending(self) -> bool:
        return self.spent >= (1 - constants.FINAL_SHARE) * self.budget

    def advance(self, last_step: int, last_episode: int) -> None:
        now = self._now
        if now.step >= self._turn.last_step or now.episode >= self._turn.last_episode:
            self._turn = next(self._turns)
        turn = self._turn
        advance = self._search.advance if turn.is_search else super().advance
        advance(min(last_step, turn.last_step), min(last_episode, turn.last_episode))

    def result(self, keep_policy: bool) -> Run:
        if self.has_resigned:  # The searches took coarse states for exact ones, and prove nothing.
            self.follow(self.tracking_for(self.task.plan, self.task.goal_reward))
            return super().result(keep_policy)
        self._search.read()
        self._search.release()
        self._reviser.review(self._now, is_last=True)
        revised = self._reviser.result(self._search.steps)
        return replace(super().result(keep_policy), revised=revised)

    def _schedule(self) -> Iterator[Turn]:
        search, reviser = self._search, self._reviser
        while True:
            step = self._now.step
            gap = constants.SHORTEST_LEARNER_TURN + int(step * constants.LEARNER_TURN_SHARE)
            gap += constants.STEPS_PER_WORK * reviser.repair.work
            yield Turn(step + min(gap, constants.LONGEST_LEARNER_TURN))
            if self._followed.plan:  # Else the sooner there is a plan the better.
                # It finishes its episode, so that it learns just as it would without a search.
                yield Turn(self._now.step + EPISODE_STEPS, last_episode=self._now.episode + 1)
            search.share(self.agent)
            search.read()
            reviser.review(self._now)
            has_doubts = yield from self._searches()
            self._follow_plan()
            search.renew_if_due(has_doubts)

    def _searches(self) -> Generator[Turn, None, bool]:
        """Search for as long as is allowed. Returns whether doubts may be left."""
        search = self._search
        while (allowance := self._allowance()) >= constants.SHORTEST_SEARCH:
            began = search.steps
            yield from (Turn(stop, is_search=True) for stop in search.turns(allowance))
            if search.steps == began:
                return False
            self._reviser.review(self._now)
        return True

    def _allowance(self) -> float:
        """The steps that a search may take now. None while the learner is getting further."""
        step = self._now.step
        unsolved = (each.step for each in reversed(self.curve) if each.success < SOLVED)
        is_solved = bool(self.curve) and step > constants.STALL_FACTOR * next(unsolved, 0)
        dates = self.simulation.tracking.first_reached().values()
        last_progress = max((each for each in dates if each), default=0)
        is_stuck = None in dates and step > constants.STUCK_FACTOR * last_progress
        steps = step * (constants.STUCK_SHARE if is_stuck else constants.SEARCH_SHARE)
        if is_solved != self._is_ending:  # A search can then no longer delay success.
            steps += min(constants.LATER_SHARE * step, constants.LATER_STEPS)
        elif is_solved or step < constants.STALL_FACTOR * last_progress:
            return 0
        return steps - self._search.steps

    def _follow_plan(self) -> None:
        """A model that has lost its plan leaves the learner with the last one.

        A new plan may set back values learned from shaped rewards, so a learner that succeeds with
        those changes only for a new goal. The explorer's policy does not depend on the plan.
        """
        current, followed = self._reviser.current, self._followed
        if self._is_ending or current.failure or _guidance(current.plan) == _guidance(followed):
            return
        has_same_goal = conjuncts(followed.model.goal) == conjuncts(current.plan.model.goal)
        succeeds = self.curve and self.curve[-1].success >= SOLVED
        if has_same_goal and succeeds and not isinstance(self.agent, Explorer):
            return
        earlier = self.simulation.tracking
        self._followed = current.plan
        abandon_episode(self.simulation.arrays())
        reward = self.task.goal_reward * self._reviser.reward_scale()
        self.follow(tracking := self.tracking_for(current.plan, reward))
        if tracking.guides:
            self.agent = self.agent.replanned(earlier, has_same_goal)


def _guidance(plan: CompiledPlan) -> object:
    """The part of a plan that is worth a learner's while. Distances depend on the whole model."""
    if plan.progress == "distance":
        return plan.domain, plan.problem
    return [(each.action, each.condition) for each in plan.subgoals], plan.landmarks
