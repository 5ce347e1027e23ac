"""Revision for one run: experience goes in, and a corrected problem and its plan come out."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from planshape.atoms import Label, words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.numeric import spell, values_in
from planshape.revision.beliefs import Beliefs
from planshape.revision.confirmation import planned_actions
from planshape.revision.evidence import Evidence
from planshape.revision.expansion import declare, expand
from planshape.revision.goals import GoalCandidates
from planshape.revision.record import Revised, Section, TrainingTime
from planshape.revision.replanning import Replanned, replan
from planshape.revision.seen_labels import SeenLabels
from planshape.revision.starts import Starts
from planshape.revision.static_numbers import StaticNumbers
from planshape.revision.watchlist import WatchedAction, Watchlist
from planshape.shaping.plan import CompiledPlan


class Experience(NamedTuple):
    """What a stretch of training showed, with each label given by its number."""

    changes: Iterable[tuple[int, int, int]] = ()
    """The label before, the label after, and the step."""
    starts: Iterable[tuple[int, int]] = ()
    """A first label, and how many episodes in a row had it."""
    endings: Iterable[tuple[int, float, int]] = ()
    """Of successful episodes: the last label, the return, and how many ended so."""


class Reviser:
    """Takes no steps itself: a trainer shows it experience, and searches where it is in doubt."""

    def __init__(
        self, plan: CompiledPlan, labels: Callable[[int], Label], confidence: float
    ) -> None:
        model = plan.model
        self.beliefs = Beliefs(model)
        self.seen = SeenLabels(model, labels)
        self.evidence = Evidence(self.seen, model)
        self.watchlist = Watchlist(self.evidence)
        self.current = Replanned(plan.problem, plan, failure=None if plan.plan else plan.flaw)
        self.wants_starts = False
        """Whether the first labels of a few more episodes would settle an initial fact."""
        self._starts = Starts(self.seen, confidence)
        self._numbers = StaticNumbers(self.evidence, confidence)
        self._goals = GoalCandidates(model, self.seen)
        self._avoided: dict[str, WatchedAction] = {}
        """The actions that cannot be done, though no fact is to blame."""
        self._events_planned_for = 0
        self._watch_plan()

    def see(self, experience: Experience, now: TrainingTime) -> None:
        self.beliefs.now = now
        self._starts.see(experience.starts)
        self._goals.see(experience.endings)
        self._numbers.see(self.evidence.see(experience.changes, now.elapsed))

    def review(self) -> None:
        """Draw every conclusion that needs no search, and replan if beliefs have changed."""
        self._review_start()
        self._numbers.correct(self.beliefs)
        for name, watched in list(self._avoided.items()):
            if self.watchlist.evidence(watched).last_confirmed() > watched.confirmed:
                del self._avoided[name]
                self.beliefs.note(f"{name} has been done after all")
        self.evidence.discoveries = expand(self.beliefs, self.seen, self.evidence.discoveries)
        if self.beliefs.changes:
            self._review_goal()
        if self._events_planned_for != len(self.beliefs.changes) + len(self.beliefs.notes):
            self._replan()

    def _review_start(self) -> None:
        self.wants_starts = False
        for literals, streak, is_certain in self._starts.mismatches(self.evidence.mechanics.start):
            self.wants_starts |= not (is_certain or self._starts.vary)
            if is_certain:
                self._accept_start(literals, streak)

    def _accept_start(self, literals: Sequence[Literal], streak: int) -> None:
        began = f"the last {streak:,} episodes all began"
        if fluents := values_in(map(atom_of, literals)):
            for fluent in fluents:
                value = values_in(literals).get(fluent, 0)
                self.beliefs.set_value(fluent, value, f"{began} with {fluent} at {spell(value)}")
            return
        for literal in literals:
            evidence = f"{began} {'without' if is_negative(literal) else 'with'} it"
            declare(self.beliefs, self.seen, words(atom_of(literal))[1:], evidence)
            self.beliefs.accept(literal, evidence)

    def _review_goal(self) -> None:
        for atom, wanted, evidence in self._goals.decisions():
            unknown = self.seen.unknown_objects.keys() & words(atom)[1:]
            if unknown <= self.beliefs.objects.keys() and not self._starts.showed(atom):
                self.beliefs.set_goal(atom, wanted, evidence)

    def refute(self, watched: WatchedAction, label: int, search: str) -> None:
        """Contraction: retract a fact behind an action that applies in `label` and cannot be done.

        `search` describes the search that failed, for the log.
        """
        evidence = self.watchlist.evidence(watched)
        name = evidence.planned.name
        suspects = evidence.suspects(self.seen.label(label), watched.confirmed)
        failure = f"{name} could not be done in {search}"
        del self.watchlist.actions[name]
        if suspects:
            others = f"; it also rests on {' '.join(suspects[1:])}" if suspects[1:] else ""
            self.beliefs.accept(negate(suspects[0]), failure + others)
            lookalikes = evidence.lookalikes(watched.confirmed)
            self.evidence.use_model(self.beliefs.model)
            for transition in lookalikes:
                self.evidence.explain(transition)
        else:
            self._avoided[name] = watched
            self.beliefs.note(f"{failure}, and no initial fact is to blame: check its action")
        self.review()

    def _replan(self) -> None:
        beliefs, old = self.beliefs, self.current
        self.evidence.use_model(beliefs.model)
        self.current = new = replan(beliefs, old.plan, self._avoided, self._goals.in_every_success)
        still_wanted = [part for part in old.dropped if part in beliefs.goal]
        self._log_left_out("goal", still_wanted, new.dropped, "it is out of reach")
        self._log_left_out("objects", old.absent, new.absent, "no fact is left about it")
        if new.failure and not old.failure:
            beliefs.note(f"{new.failure}, so training goes on without one")
        elif old.failure and not new.failure:
            beliefs.note("the revised problem has a plan")
        self._watch_plan()
        self._events_planned_for = len(beliefs.changes) + len(beliefs.notes)

    def _watch_plan(self) -> None:
        planned = planned_actions(self.current.plan, self.evidence.mechanics)
        wanted = (action for action in planned if action.name not in self._avoided)
        self.watchlist.follow(wanted, self.beliefs.now.elapsed)

    def _log_left_out(
        self, section: Section, old: Sequence[str], new: Sequence[str], reason: str
    ) -> None:
        for entry in new:
            if entry not in old:
                self.beliefs.log("contract", entry, reason, section)
        for entry in old:
            if entry not in new:
                self.beliefs.log("expand", entry, "it is in reach again", section)

    def reward_scale(self) -> float:
        """What the revised goal pays, as a share of what the user's does.

        With four flags left of six it is two thirds. Only goals of a changed predicate count.
        """
        dropped, added = self.current.dropped, self.beliefs.goals
        kinds = {words(part)[0] for part in (*dropped, *added)}
        own = sum(words(part)[0] in kinds for part in self.beliefs.original_goal)
        return max(own + len(added) - len(dropped), 1) / own if own else 1.0

    def result(self, search_steps: int) -> Revised:
        current = self.current
        plan = None if current.failure else current.plan.plan
        changes, notes = tuple(self.beliefs.changes), tuple(self.beliefs.notes)
        original = self.beliefs.original.problem.text
        return Revised(original, current.problem, changes, notes, plan, search_steps)
