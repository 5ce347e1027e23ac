"""A run that revises: the learner and the search take turns, and share one budget."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import Table
from planshape.learning.engine.tracking import TrackerTable
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.revision import constants
from planshape.revision.record import TrainingTime
from planshape.revision.reviser import Reviser
from planshape.revision.training.journal import Journal
from planshape.revision.training.objectives import Survey, Verification
from planshape.revision.training.world_search import WorldSearch, abandon_episode
from planshape.revision.watchlist import WatchedAction
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.task import Task


class Turn(NamedTuple):
    """A stretch of steps, taken by `search`, or by the learner if that is None."""

    search: WorldSearch | None
    last_step: int
    last_episode: int = FOREVER


class RevisingTrainer(Trainer):
    """Decides only between turns, so that a run does not depend on when kernels return."""

    def __init__(self, task: Task, settings: Settings, seed: int, table: Table) -> None:
        super().__init__(task, settings, seed, table)
        self._journal = Journal(self.simulation)
        self._reviser = Reviser(task.plan, table.labels.__getitem__, settings.confidence)
        self._followed = task.plan
        self._ranking = self._ranking_for(task.plan)
        self._search = WorldSearch(self.simulation, self._ranking, 0.0)
        self._search_steps = 0
        self._next_search_step = 0
        self._next_survey, self._surveyed = float(constants.FIRST_SURVEY_TIME), 0.0
        self._has_surveyed = False
        self._turn = Turn(None, 0)
        self._turns = self._schedule()

    @property
    def _now(self) -> TrainingTime:
        return TrainingTime(self.simulation.steps, self.simulation.episodes)

    @property
    def _is_ending(self) -> bool:
        return self.spent >= (1 - constants.FINAL_SHARE) * self.budget

    @property
    def _may_search(self) -> bool:
        step = self._now.step
        is_hurried = self.spent >= constants.HURRY_SHARE * self.budget
        has_begun = step >= constants.FIRST_SEARCH_STEP or is_hurried
        return has_begun and step >= self._next_search_step and not self._is_ending

    def advance(self, last_step: int, last_episode: int) -> None:
        turn, now = self._turn, self._now
        is_over = turn.search is not None and turn.search.is_over
        if now.step >= turn.last_step or now.episode >= turn.last_episode or is_over:
            self._turn = next(self._turns)
            if self._turn.search is not turn.search:
                abandon_episode(self.simulation.arrays())
        turn = self._turn
        limits = min(last_step, turn.last_step), min(last_episode, turn.last_episode)
        if turn.search is None:
            super().advance(*limits)
        else:
            turn.search.advance(*limits)
            self._search_steps += self.simulation.steps - now.step

    def result(self, keep_policy: bool) -> Run:
        self._review()
        revised = self._reviser.result(self._search_steps)
        return replace(super().result(keep_policy), revised=revised)

    def _schedule(self) -> Iterator[Turn]:
        while True:
            now = self._now
            gap = constants.SHORTEST_LEARNER_TURN + int(now.elapsed * constants.LEARNER_TURN_SHARE)
            steps = min(gap * constants.STEPS_PER_EPISODE, constants.LONGEST_LEARNER_TURN)
            yield Turn(None, now.step + steps, now.episode + gap)
            self._review()
            if self._reviser.wants_starts and not self._is_ending:
                yield from self._sample_starts()
            while self._may_search:
                if due := self._reviser.watchlist.due(self._now.elapsed):
                    yield from self._verify(due[0])
                elif self._now.elapsed >= self._next_survey:
                    yield from self._survey()
                else:
                    break

    def _review(self) -> None:
        self._reviser.see(self._journal.read(), self._now)
        self._reviser.review()
        self._follow_plan()

    def _follow_plan(self) -> None:
        plan = self._reviser.current.plan
        if self._is_ending or self.stopped or plan is self._followed:
            return
        old, self._followed = self._followed, plan
        if _guidance(plan) == _guidance(old):
            return
        abandon_episode(self.simulation.arrays())
        reward = self.task.goal_reward * self._reviser.reward_scale()
        tracking = self.tracking_for(plan, reward)
        self.follow(tracking)
        if tracking.guides:
            self.agent = self.agent.replanned()
        self._ranking = self._ranking_for(plan)
        self._search.replanned(self._ranking)

    def _ranking_for(self, plan: CompiledPlan) -> TrackerTable:
        """A tracker table with ranks for the search: the learner's own, if that has them."""
        tracking = self.simulation.tracking
        if not tracking.ranked:
            tracking = self.tracking_for(plan, self.task.goal_reward)
            tracking.ranked = True
        return tracking

    def _renew_search(self, newer_than: float) -> None:
        """Start the search afresh if it is too old, as the world may have changed since."""
        if self._search.created < newer_than:
            self._search = WorldSearch(self.simulation, self._ranking, self._now.elapsed)

    def _sample_starts(self) -> Iterator[Turn]:
        """Episodes of one step, which is the quickest way to see many starts."""
        survey = Survey(self._reviser, self.task.slip)
        self._search.begin(survey.wanted, survey.see_label)
        while self._reviser.wants_starts and not self._is_ending:
            abandon_episode(self.simulation.arrays())
            self._search.focus(quota=FOREVER)
            yield Turn(self._search, self._now.step + 1)
            self._review()

    def _verify(self, watched: WatchedAction) -> Iterator[Turn]:
        reviser = self._reviser
        self._renew_search(watched.confirmed)
        began = self._now.step
        objective = Verification(watched, reviser, self.task.slip, self.settings.confidence)
        refuted = yield from self._run_search(objective, constants.VERIFICATION_STEPS)
        if refuted and reviser.watchlist.is_unconfirmed(watched):
            reviser.refute(watched, objective.testable[0], objective.summary())
            self._follow_plan()
            # Where one belief was false another may be missing, or the world may have changed.
            self._next_survey, self._has_surveyed = self._now.elapsed, False
            self._surveyed = watched.confirmed
        else:
            watched.since, watched.verifications = self._now.elapsed, watched.verifications + 1
            self._rest_after(began)

    def _survey(self) -> Iterator[Turn]:
        """The first survey is made at once. Later ones take a few episodes at a time."""
        self._renew_search(self._surveyed)
        began, objective = self._now, Survey(self._reviser, self.task.slip)
        episodes = 1 + int(began.elapsed - self._next_survey) // constants.RESURVEY_REST
        last_episode = began.episode + episodes if self._has_surveyed else FOREVER
        finished = yield from self._run_search(objective, constants.SURVEY_STEPS, last_episode)
        self._rest_after(began.step)
        now = self._now.elapsed
        if self._has_surveyed:
            self._next_survey = now + constants.RESURVEY_REST * (now - began.elapsed)
        if finished:
            self._surveyed, self._has_surveyed = now, True
            self._next_survey = max(self._next_survey, now * (1 + constants.RESURVEY_PAUSE))

    def _rest_after(self, began: int) -> None:
        rest = constants.LEARNER_STEPS_PER_SEARCH_STEP * (self._now.step - began)
        self._next_search_step = self._now.step + max(1, rest)

    def _run_search(
        self, objective: Verification | Survey, allowance: int, last_episode: int = FOREVER
    ) -> Generator[Turn, None, bool]:
        """Search for about `allowance` steps. Returns whether the objective was finished."""
        search, began = self._search, self._now.step
        deadline = self.spent + constants.HURRY_SHARE * self.budget
        search.begin(objective.wanted, objective.see_label)
        while not objective.is_needless:
            spent = self._now.step - began
            if objective.steer(search, spent, hurry=self.spent > deadline or self._is_ending):
                return True
            is_spent = spent >= allowance or self._now.episode >= last_episode
            if search.is_over or self._is_ending or (is_spent and not objective.is_closing):
                break
            steps = max(constants.SHORTEST_SEARCH_TURN, int(spent * constants.SEARCH_TURN_SHARE))
            yield Turn(search, self._now.step + steps, last_episode)
            self._review()
        return False


def _guidance(plan: CompiledPlan) -> object:
    """The part of a plan that a learner sees. Distances depend on the whole problem."""
    if plan.progress == "distance":
        return plan.problem
    return [(each.action, each.condition, each.after) for each in plan.subgoals], plan.landmarks
