"""Belief revision for one run: evidence goes in, and a corrected problem and its plan come out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from planshape.atoms import words
from planshape.pddl.literals import atom_of, is_negative, negate
from planshape.revision.beliefs import Beliefs
from planshape.revision.confirmation import steps_of
from planshape.revision.doubts import Doubt, Doubts
from planshape.revision.evidence import Evidence
from planshape.revision.expansion import declare, expand
from planshape.revision.goals import Goals
from planshape.revision.perception import LabelSequence, Perception
from planshape.revision.record import Revised, Section, TrainingTime
from planshape.revision.replanning import Replanned, goal_parts, replan
from planshape.revision.starts import Starts
from planshape.shaping.plan import CompiledPlan


class Experience(NamedTuple):
    """What a stretch of training showed, with each label as its number."""

    changes: Iterable[tuple[int, int, int]] = ()
    """The label before, the label after, and the step."""
    starts: Iterable[tuple[int, int]] = ()
    """A first label, and how many episodes in a row had it."""
    endings: Iterable[tuple[int, float, int]] = ()
    """Of successful episodes: the last label, the return, and how many ended so."""


class Reviser:
    def __init__(self, plan: CompiledPlan, labels: LabelSequence, confidence: float) -> None:
        self.beliefs = Beliefs(plan.domain, plan.problem)
        self.perception = Perception(self.beliefs.original, labels)
        self.evidence = Evidence(self.perception, self.beliefs.original)
        self.doubts = Doubts(self.evidence)
        self.current = Replanned(plan.problem, plan, failure=None if plan.plan else plan.flaw)
        self.wants_starts = False
        """Whether a few more episodes' first labels would settle something."""
        self._first_plan = plan
        self._starts = Starts(self.perception, confidence)
        self._goals = Goals(self.beliefs.original, self.perception)
        self._barred: dict[str, Doubt] = {}
        """Steps that cannot be done, though no fact is to blame."""
        self._planned_for = 0
        self._watch_plan()

    def see(self, experience: Experience, now: TrainingTime) -> None:
        self.beliefs.now = now
        self._starts.see(experience.starts)
        self._goals.see(experience.endings)
        self.evidence.see(experience.changes, now.tick)

    def review(self) -> None:
        """Draw every conclusion that needs no search, and replan if beliefs have changed."""
        self._review_start()
        for name, doubt in list(self._barred.items()):
            if self.doubts.trial(doubt).last_taken() > doubt.confirmed:
                del self._barred[name]
                self.beliefs.note(f"{name} has been done after all")
        self.evidence.puzzles = expand(self.beliefs, self.perception, self.evidence.puzzles)
        if self.beliefs.changes:
            self._review_goal()
        if self._planned_for != len(self.beliefs.changes) + len(self.beliefs.notes):
            self._replan()

    def _review_start(self) -> None:
        self.wants_starts = False
        for literals, run, is_certain in self._starts.surprises(self.evidence.mechanics.start):
            self.wants_starts |= not (is_certain or self._starts.vary)
            for literal in literals if is_certain else ():
                way = "without" if is_negative(literal) else "with"
                evidence = f"the last {run:,} episodes all began {way} it"
                declare(self.beliefs, self.perception, words(atom_of(literal))[1:], evidence)
                self.beliefs.accept(literal, evidence)

    def _review_goal(self) -> None:
        beliefs = self.beliefs
        for atom, wanted, evidence in self._goals.verdicts():
            strangers = self.perception.strangers.keys() & words(atom)[1:]
            if strangers <= beliefs.objects.keys() and not self._starts.showed(atom):
                beliefs.want(atom, wanted, evidence)

    def refute(self, doubt: Doubt, label: int, search: str) -> None:
        """Contraction: the step applies in `label`, and `search` has found no way to do it."""
        trial = self.doubts.trial(doubt)
        suspects = trial.suspects(self.perception.label(label), doubt.confirmed)
        failure = f"{trial.step.name} could not be done in {search}"
        self.doubts.forget(doubt)
        if suspects:
            others = f"; it also rests on {' '.join(suspects[1:])}" if suspects[1:] else ""
            self.beliefs.accept(negate(suspects[0]), failure + others)
            lookalikes = trial.lookalikes(doubt.confirmed)
            self.evidence.believe(self.beliefs.model)
            self.evidence.judge(lookalikes)
        else:
            self._barred[trial.step.name] = doubt
            self.beliefs.note(f"{failure}, and no initial fact is to blame: check its action")
        self.review()

    def _replan(self) -> None:
        beliefs, old = self.beliefs, self.current
        self.evidence.believe(beliefs.model)
        self.current = new = replan(beliefs, old.plan, self._barred, self._goals.proven)
        back = [part for part in old.dropped if part in goal_parts(beliefs.model)]
        self._log("goal", back, new.dropped, "it is out of reach")
        self._log("objects", old.absent, new.absent, "no fact is left about it")
        if new.failure and not old.failure:
            beliefs.note(f"{new.failure}, so training goes on without one")
        elif old.failure and not new.failure:
            beliefs.note("the revised problem has a plan")
        self._watch_plan()
        self._planned_for = len(beliefs.changes) + len(beliefs.notes)

    def _watch_plan(self) -> None:
        steps = steps_of(self.current.plan, self.evidence.mechanics)
        self.doubts.follow((s for s in steps if s.name not in self._barred), self.beliefs.now.tick)

    def _log(self, section: Section, old: Sequence[str], new: Sequence[str], reason: str) -> None:
        for entry in new:
            if entry not in old:
                self.beliefs.log("contract", entry, reason, section)
        for entry in old:
            if entry not in new:
                self.beliefs.log("expand", entry, "it is in reach again", section)

    def reward_scale(self) -> float:
        """The top potential should be what the goal pays, so it follows the goals of the kind that
        has changed: four flags of six earn two thirds. A longer way to one goal earns no more."""
        dropped, added = self.current.dropped, self.beliefs.goals
        kinds = {words(part)[0] for part in (*dropped, *added)}
        own = sum(words(part)[0] in kinds for part in goal_parts(self.beliefs.original))
        return max(own + len(added) - len(dropped), 1) / own if own else 1.0

    def result(self, search_steps: int) -> Revised:
        beliefs, current = self.beliefs, self.current
        plan = None if current.failure else current.plan.plan
        changes, notes = tuple(beliefs.changes), tuple(beliefs.notes)
        return Revised(
            self._first_plan.problem, current.problem, changes, notes, plan, search_steps
        )
