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
from planshape.revision.doubts import Doubt
from planshape.revision.record import STEPS_PER_TICK, TrainingTime
from planshape.revision.reviser import Reviser
from planshape.revision.training.journal import Journal
from planshape.revision.training.quests import Survey, Verification
from planshape.revision.training.world_search import Quest, Search, abandon_episode
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.task import Task

QUIET_SHARE = 0.1
"""The end of the budget, in which no search begins and no plan changes: it could not be learned."""
HURRY = 0.2
"""The share of the budget after which a verification cuts its margin short."""
FIRST_SEARCH = 1000
"""Steps that the learner has to itself, unless the budget is in a hurry."""
REVIEWS_PER_DOUBLING, MOST_STEPS_UNREVIEWED, SHORTEST_LEG = 16, 200_000, 32
OLDEST_PROOF = 2000
"""Ticks after which the world may have changed too much for old tries to count."""
LONGEST_WAIT = 2000
"""Steps for which a search waits for the learner's episode to end."""
FIRST_VERIFICATION = 5000
"""Steps. A verification that settles nothing gets twice as many the next time."""
REST = 3
"""After a search that refutes nothing, the learner gets this many times its steps."""
FIRST_SURVEY_TICK, SHORTEST_SURVEY = 20, 2000
PATROL_REST = 50
"""As `REST`, once the world has been surveyed."""
PAUSE_BETWEEN_SURVEYS = 0.25
"""A share of the time so far."""


class Leg(NamedTuple):
    """A stretch of training for the search, or with none for the learner."""

    search: Search | None
    last_step: int
    last_episode: int = FOREVER


class RevisingTrainer(Trainer):
    """Every decision is made at the end of a leg, so none depends on where kernels return."""

    def __init__(self, task: Task, settings: Settings, seed: int, table: Table) -> None:
        super().__init__(task, settings, seed, table)
        self._journal = Journal(self.simulation)
        self._reviser = Reviser(task.plan, table.labels, settings.confidence)
        self._followed = task.plan
        self._ranking = self._ranked(task.plan)
        self._search = Search(self.simulation, self._ranking, 0.0)
        self._search_steps = 0
        self._next_search = 0  # A step.
        self._next_survey, self._surveyed = float(FIRST_SURVEY_TICK), 0.0  # Ticks.
        self._is_patrolling = False
        self._leg = Leg(None, 0)
        self._legs = self._course()

    @property
    def _now(self) -> TrainingTime:
        return TrainingTime(self.simulation.steps, self.simulation.episodes)

    @property
    def _is_quiet(self) -> bool:
        return self.spent >= (1 - QUIET_SHARE) * self.budget

    @property
    def _may_search(self) -> bool:
        step = self._now.step
        has_begun = step >= FIRST_SEARCH or self.spent >= HURRY * self.budget
        return has_begun and step >= self._next_search and not self._is_quiet

    def advance(self, last_step: int, last_episode: int) -> None:
        leg, now = self._leg, self._now
        is_over = leg.search is not None and leg.search.is_over
        if now.step >= leg.last_step or now.episode >= leg.last_episode or is_over:
            self._leg = next(self._legs)
            if self._leg.search is not leg.search:
                abandon_episode(self.simulation)
        leg = self._leg
        limits = min(last_step, leg.last_step), min(last_episode, leg.last_episode)
        if leg.search is None:
            super().advance(*limits)
        else:
            leg.search.advance(*limits)
            self._search_steps += self.simulation.steps - now.step

    def result(self, keep_policy: bool) -> Run:
        self._review()
        revised = self._reviser.result(self._search_steps)
        return replace(super().result(keep_policy), revised=revised)

    def _course(self) -> Iterator[Leg]:
        while True:
            now = self._now
            gap = 2 + int(now.tick / REVIEWS_PER_DOUBLING)
            steps = min(gap * STEPS_PER_TICK, MOST_STEPS_UNREVIEWED)
            yield Leg(None, now.step + steps, now.episode + gap)
            self._review()
            if self._reviser.wants_starts and not self._is_quiet:
                yield from self._sample_starts()
            while self._may_search:
                doubts = self._reviser.doubts.due(self._now.tick)
                is_survey_due = self._now.tick >= self._next_survey
                # New doubts come first, but old ones must not keep the survey waiting.
                if doubts and not (is_survey_due and doubts[0].searches):
                    yield from self._verify(doubts[0])
                elif is_survey_due:
                    yield from self._survey()
                else:
                    break

    def _review(self) -> None:
        self._reviser.see(self._journal.read(), self._now)
        self._reviser.review()
        self._follow_plan()

    def _follow_plan(self) -> None:
        plan = self._reviser.current.plan
        if self._is_quiet or self.stopped or plan is self._followed:
            return
        old, self._followed = self._followed, plan
        if _guidance(plan) == _guidance(old):
            return
        abandon_episode(self.simulation)
        reward = self.task.goal_reward * self._reviser.reward_scale()
        tracking = self.tracking_for(plan, reward)
        self.simulation.tracking = self.evaluator.simulation.tracking = tracking
        if tracking.guides:
            self.agent = self.agent.replanned()
        self._ranking = self._ranked(plan)
        self._search.replanned(self._ranking)

    def _ranked(self, plan: CompiledPlan) -> TrackerTable:
        """The search needs ranks, which a learner that does not should not wait for."""
        tracking = self.simulation.tracking
        if not tracking.ranked:
            tracking = self.tracking_for(plan, self.task.goal_reward)
            tracking.ranked = True
        return tracking

    def _take_over(self, newer_than: float) -> Iterator[Leg]:
        """Let the learner finish its episode, and forget what the search knew before a tick."""
        if self._leg.search is None and self.simulation.clock["length"]:
            yield Leg(None, self._now.step + LONGEST_WAIT, self._now.episode + 1)
            self._review()
        if self._search.born < newer_than:
            self._search = Search(self.simulation, self._ranking, self._now.tick)

    def _sample_starts(self) -> Iterator[Leg]:
        """Episodes of one step, which is the quickest way to see many starts."""
        yield from self._take_over(0.0)
        self._search.begin(Survey(self._reviser, self.task.slip))
        while self._reviser.wants_starts and not self._is_quiet:
            abandon_episode(self.simulation)
            self._search.focus(quota=FOREVER)
            yield Leg(self._search, self._now.step + 1)
            self._review()

    def _verify(self, doubt: Doubt) -> Iterator[Leg]:
        reviser = self._reviser
        yield from self._take_over(max(doubt.confirmed, self._now.tick - OLDEST_PROOF))
        began = self._now.step
        quest = Verification(doubt, reviser, self.task.slip, self.settings.confidence)
        refuted = yield from self._pursue(quest, FIRST_VERIFICATION * 2**doubt.searches)
        if refuted and reviser.doubts.stands(doubt, afresh=True):
            reviser.refute(doubt, quest.region[0], quest.summary())
            self._follow_plan()
            # Where one belief was false another may be missing, or the world may have changed.
            self._next_survey, self._is_patrolling = self._now.tick, False
            self._surveyed = doubt.confirmed
        else:
            doubt.postpone(self._now.tick)
            self._rest_after(began)

    def _survey(self) -> Iterator[Leg]:
        """The first is made in haste. Later ones watch for change, a few episodes at a time."""
        yield from self._take_over(self._surveyed)
        began, quest = self._now, Survey(self._reviser, self.task.slip)
        episodes = 1 + int(began.tick - self._next_survey) // PATROL_REST
        last_episode = began.episode + episodes if self._is_patrolling else FOREVER
        allowance = max(SHORTEST_SURVEY, began.step // 4)
        finished = yield from self._pursue(quest, allowance, last_episode)
        self._rest_after(began.step)
        now = self._now.tick
        if self._is_patrolling:
            self._next_survey = now + PATROL_REST * (now - began.tick)
        if finished:
            self._surveyed, self._is_patrolling = now, True
            self._next_survey = max(self._next_survey, now * (1 + PAUSE_BETWEEN_SURVEYS))

    def _rest_after(self, began: int) -> None:
        self._next_search = self._now.step + max(1, REST * (self._now.step - began))

    def _pursue(
        self, quest: Quest, allowance: int, last_episode: int = FOREVER
    ) -> Generator[Leg, None, bool]:
        """Says whether the quest was finished."""
        search, began, deadline = self._search, self._now.step, self.spent + HURRY * self.budget
        search.begin(quest)
        while not quest.is_moot:
            spent = self._now.step - began
            if quest.steer(search, spent, hurry=self.spent > deadline or self._is_quiet):
                return True
            is_spent = spent >= allowance or self._now.episode >= last_episode
            if search.is_over or self._is_quiet or (is_spent and not quest.is_closing):
                break
            yield Leg(search, self._now.step + max(SHORTEST_LEG, spent // 4), last_episode)
            self._review()
        return False


def _guidance(plan: CompiledPlan) -> object:
    """While this stays the same, a learner can go on as it was. Distances change with any fact."""
    if plan.progress == "distance":
        return plan.problem
    return [(each.action, each.condition, each.after) for each in plan.subgoals], plan.landmarks
