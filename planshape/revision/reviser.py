"""Revision for one run: evidence goes in, and a corrected model and its plan come out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, starmap

from planshape.atoms import words
from planshape.pddl.literals import atom_of, is_negative, predicate_of
from planshape.pddl.numeric import spell, value_atom, values_in
from planshape.revision import doubts
from planshape.revision.beliefs import Beliefs
from planshape.revision.changes import described
from planshape.revision.evidence import Evidence, Labels
from planshape.revision.goals import GoalCandidates
from planshape.revision.record import Kind, Note, Revised, Revision, Section, TrainingTime
from planshape.revision.relevance import needed, plain_errors, without_shortcuts
from planshape.revision.repair.amounts import is_close
from planshape.revision.repair.bounds import doubtful_bounds
from planshape.revision.repair.edits import (
    Edit,
    applied,
    edits_between,
    fact_edit,
    is_about_numbers,
    value_edit,
)
from planshape.revision.repair.implied import implied_edits
from planshape.revision.repair.mend import failure, mend
from planshape.revision.replanning import Replanned, replan
from planshape.shaping.plan import CompiledPlan


class Reviser:
    """Takes no steps itself: others gather the evidence, and search the labels that it doubts."""

    def __init__(self, plan: CompiledPlan, evidence: Evidence, every_edit: bool = False) -> None:
        """With `every_edit`, even a rough model gets those that do not change its plans."""
        self.evidence, self.first_plan = evidence, plan
        self.original = model = plan.model
        self.beliefs, self.now = Beliefs(model), TrainingTime(0, 0)
        self.current = Replanned((model.domain, model.problem), plan, failure=plan.flaw)
        self.goals = GoalCandidates(model, evidence.seen)
        self.repair = mend(model, evidence)
        self.reasons: dict[Edit, str] = {}
        """Every edit that the evidence calls for, whether or not it is made."""
        self.made: dict[Edit, str] = {}
        self.avoided: dict[str, str] = {}
        """The actions of plans that cannot be done, though no edit would say so."""
        self.wants_starts = False
        """Whether the first labels of a few more episodes would settle an initial fact."""
        self._every_edit = every_edit or not model.schemas
        self._start: dict[Edit, str] = {}
        self._steps = dict.fromkeys(plan.plan)
        """The actions of every plan so far."""
        self._chosen: tuple[object, tuple[Edit, ...]] = None, ()
        self._latest: tuple[object, Replanned] = None, self.current
        self._version, self._pending = (-1, False), list[Labels]()
        self._changes: list[Revision] = []
        self._notes: list[Note] = []

    def review(self, now: TrainingTime, is_last: bool = False) -> None:
        """Repair the model, make the edits that are beyond doubt, and replan if any are new."""
        self.now = now
        self._review_start()
        self._forget_lost_changes()
        if self._version != (self.evidence.version, is_last):
            self._version = self.evidence.version, is_last
            self._mend(is_last)
        edits = self._beyond_doubt(self._worth_making(), is_last)
        made = {each: self.reasons.get(each) or self.made[each] for each in edits}
        made |= self._new_objects(edits)
        for atom, evidence in self.goals.wanted():
            objects = {
                *self.original.objects,
                *(each.item for each in made if each.section == "objects"),
            }
            if objects.issuperset(words(atom)[1:]) and not self.evidence.starts.showed(atom):
                made[Edit("goal", True, atom)] = evidence
        avoided = self._impossible_steps()
        if (made.keys(), avoided.keys()) == (self.made.keys(), self.avoided.keys()):
            return
        if self._latest[0] != (key := ({*made}, {*avoided})):
            beliefs = Beliefs.of(self.original, made)
            new = replan(beliefs, self.current.plan, avoided, self.goals.in_every_success)
            self._latest = key, new
        # A model that loses its plan is wrong if the goal was reached, and else of no use yet.
        # Where labels hide states, the one in which an action works may be still to come.
        is_over = is_last and (not self.evidence.hides_steps or self.evidence.is_complete())
        is_early = not is_over and any(each.action for each in made.keys() - self.made)
        is_lost = self._latest[1].failure and not self.current.failure
        if not (is_lost and (is_early or self.repair.fit.truth.at_goal)):
            self._adopt(made, avoided, self._latest[1])
            self.review(now, is_last)  # The new plan may have a step that is known to fail.

    def _review_start(self) -> None:
        evidence, model = self.evidence, applied(self.original, self._start)
        shown = evidence.shown() | set(map(predicate_of, evidence.values))
        numbers = ((f, n) for f, n in model.values.items() if n and predicate_of(f) in shown)
        believed = {atom for atom in model.init if predicate_of(atom) in shown} - evidence.omitted()
        self.wants_starts = False
        for literals, streak, is_certain in evidence.starts.mismatches(
            frozenset(believed.union(starmap(value_atom, numbers)))
        ):
            self.wants_starts |= not (is_certain or evidence.starts.vary)
            began, values = f"{evidence.starts.described(streak)} began", values_in(literals)
            for literal in literals if is_certain else ():
                edit, how = fact_edit(literal), "without it" if is_negative(literal) else "with it"
                for fluent in values_in([atom_of(literal)]):
                    edit = value_edit(fluent, value := values.get(fluent, 0))
                    how = f"with {fluent} at {spell(value)}"
                if edit.item and is_close(model.values.get(edit.item[0]), edit.item[1]):
                    continue
                self._start.pop(edit, None)
                self._start[edit], self._version = f"{began} {how}", (-1, False)

    def _forget_lost_changes(self) -> None:
        """An action that has stopped working in one label is doubted in all the others too."""
        while self.evidence.lost:
            change, label = self.evidence.lost.pop()
            self.evidence.forget(change, 1 << label)
            for case in chain(*self.repair.fit.done.values()):
                if case.change == change and case.labels >> label & 1:
                    self.evidence.forget(change, case.labels)

    def _mend(self, is_last: bool) -> None:
        model = self.evidence.seen.with_unknown_objects(applied(self.original, self._start))
        old = self.repair.model
        is_same = (model.init, model.values, model.objects) == (old.init, old.values, old.objects)
        self.repair = repair = mend(model, self.evidence, self.repair if is_same else None, is_last)
        reasons = dict(self._start)
        for edit, (evidence, rivals, _) in repair.edits.items():
            others = " or ".join(map(str, rivals[:3]))
            reasons[edit] = evidence + (f"; it would do as well to {others}" if rivals else "")
        by_fluent = {each.item[0]: text for each, text in reasons.items() if _is_value(each)}
        self.reasons = {
            each: reasons.get(each) or by_fluent[each.item[0]]
            for each in edits_between(self.original, repair.fit.model)
        }
        self.reasons |= implied_edits(repair, self.first_plan.plan)
        if self.first_plan.plan:
            self.goals.find(repair.fit.model)

    def _worth_making(self) -> tuple[Edit, ...]:
        edits = tuple(self.reasons)
        if self._every_edit or not self.evidence.is_rough:
            return edits
        goals = tuple(atom for atom, _ in self.goals.wanted())
        if self._chosen[0] != (edits, goals):
            errors = plain_errors(self.repair, edits, self.first_plan.plan)
            objects = {name: kinds[0] for name, kinds in self.evidence.seen.unknown_objects.items()}
            whole = Beliefs(self.original, edits, objects, goals)
            whole = without_shortcuts(whole, self.repair, errors)
            kept, plan = needed(whole, errors | self.made.keys())
            self._chosen = (edits, goals), kept
            self._steps |= dict.fromkeys(plan)
        return self._chosen[1]

    def _beyond_doubt(self, edits: Sequence[Edit], is_last: bool) -> list[Edit]:
        """Leave out what a search might yet overturn. The domain's edits wait for each other."""
        fit, sure, self._pending = self.repair.fit, [], []
        for edit in edits:
            tests = []
            if self.repair.retracts(edit) and edit not in self.made:
                before = fit.of(applied(fit.model, [edit.inverse]))
                failed = list(chain(*before.refuted.values()))[:1]
                tests = [doubts.about_step(before, case.name(before.model)) for case in failed]
            self._pending += filter(None, tests)
            sure += [] if any(tests) else [edit]
        changed = {
            each.action for each in set(sure) ^ self.made.keys() if not is_about_numbers(each)
        }
        steps = (each for each in self._steps if words(each)[0] in changed)
        tests = [doubts.about_step(fit, step) for step in steps]
        tests += (
            labels for name in sorted(changed) for _, labels in doubts.about_action(fit, name)
        )
        self._pending += filter(None, tests)
        if any(tests) and not is_last:
            return [each for each in sure if not each.action] + [x for x in self.made if x.action]
        return sure

    def _new_objects(self, edits: Sequence[Edit]) -> dict[Edit, str]:
        """The unknown objects that an edit names or an action has used."""
        seen, fit, uses = self.evidence.seen, self.repair.fit, dict[str, str]()
        for edit in edits if seen.unknown_objects else ():
            predicate, *row = names = re.findall(r"[^ ()]+", edit.text)
            if edit.section == "init" and not edit.item:
                seen.narrow_types(fit.model.predicates[predicate], row)
            uses |= {name: self.reasons.get(edit, "") for name in names if name not in uses}
        for case in chain(*fit.done.values()) if seen.unknown_objects else ():
            if case.action in self.original.schemas:
                seen.narrow_types(
                    fit.model.schemas[case.action].parameters, words(case.name(fit.model))[1:]
                )
                for name in seen.unknown_objects.keys() & case.binding.values() - uses.keys():
                    uses[name] = f"{described(case.change)}, as by {case.name(fit.model)}"
        return {
            Edit("objects", True, f"{name} - {kinds[0]}", item=name): uses[name]
            for name, kinds in seen.unknown_objects.items()
            if name in uses
        }

    def _impossible_steps(self) -> dict[str, str]:
        fit, found = self.repair.fit, {}
        for name, cases in fit.refuted.items():
            done = {case.name(fit.model) for case in fit.done[name]}
            for case in cases:
                step = case.name(fit.model)
                if step in self._steps and step not in done and not doubts.about_step(fit, step):
                    found[step] = failure(case, fit)
        return found

    def _adopt(self, made: dict[Edit, str], avoided: dict[str, str], new: Replanned) -> None:
        undone = {
            each.inverse: "later evidence speaks against that change"
            for each in self.made
            if each not in made
        }
        self._log(undone | {each: text for each, text in made.items() if each not in self.made})
        notes = [f"{name} has been done after all" for name in self.avoided if name not in avoided]
        notes += (
            f"{text}, and no edit would say so: plans avoid it"
            for name, text in avoided.items()
            if name not in self.avoided
        )
        old, self.current = self.current, new
        self.made, self.avoided, self.beliefs = made, avoided, Beliefs.of(self.original, made)
        self._steps |= dict.fromkeys(new.plan.plan)
        still_wanted = [part for part in old.dropped if part in self.beliefs.goal]
        self._log(_left_out("goal", still_wanted, new.dropped, "it is out of reach"))
        self._log(_left_out("objects", old.absent, new.absent, "no fact is left about it"))
        if new.failure and not old.failure:
            notes.append(f"{new.failure}, so training goes on with the last one")
        elif old.failure and not new.failure:
            notes.append("the revised model has a plan")
        self._notes += (Note(self.now.step, text) for text in notes)

    def _log(self, edits: Mapping[Edit, str]) -> None:
        for edit, evidence in edits.items():
            kind: Kind = "expand" if edit.adds else "contract"
            when = self.now.step, max(1, self.now.episode)
            self._changes.append(
                Revision(*when, kind, edit.text, evidence, edit.section, edit.action)
            )

    def doubts(self) -> Iterator[int]:
        """The labels to search, the most telling first: those that hold up a plan."""
        fit = self.repair.fit
        done = {case.name(fit.model) for case in chain(*fit.done.values())}
        steps = sorted(self._steps, key=done.__contains__)
        unseen = len(self._steps.keys() - done)
        tests = chain(
            (doubts.about_step(fit, step) for step in steps[:unseen]),
            self._pending,
            doubts.about_atoms(fit),
            (doubts.about_step(fit, step) for step in steps[unseen:]),
            doubtful_bounds(fit),
            (labels for name in fit.actions for _, labels in doubts.about_action(fit, name)),
        )
        return doubts.labels_to_search(fit, tests)

    def reward_scale(self) -> float:
        """What the revised goal pays, as a share of what the user's does.

        With four flags left of six it is two thirds. Only goals of a changed predicate count.
        """
        dropped, added = self.current.dropped, self.beliefs.goals
        kinds = {words(part)[0] for part in (*dropped, *added)}
        own = sum(words(part)[0] in kinds for part in self.beliefs.goal) - len(added)
        return max(own + len(added) - len(dropped), 1) / own if own else 1.0

    def result(self, search_steps: int) -> Revised:
        original, current = self.original, self.current
        domain, problem = (each.text for each in current.sources)
        plan = None if current.failure else current.plan.plan
        history = tuple(self._changes), tuple(self._notes)
        texts = original.problem.text, problem, original.domain.text, domain
        return Revised(*texts, *history, plan, search_steps)


def _is_value(edit: Edit) -> bool:
    return edit.section == "init" and edit.item is not None


def _left_out(
    section: Section, old: Sequence[str], new: Sequence[str], reason: str
) -> dict[Edit, str]:
    gone = {Edit(section, False, entry): reason for entry in new if entry not in old}
    return gone | {Edit(section, True, x): "it is in reach again" for x in old if x not in new}
