"""The search for a repair: take one fault at a time, and mend it as cheaply as possible."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from planshape.bitsets import members
from planshape.pddl.literals import negate
from planshape.pddl.model import Model
from planshape.revision import constants
from planshape.revision.changes import Change, described, parsed, shape
from planshape.revision.constants import COSTS
from planshape.revision.evidence import Evidence
from planshape.revision.repair.amounts import Correction, corrected_amount
from planshape.revision.repair.bounds import corrected_bound
from planshape.revision.repair.edits import (
    Edit,
    action_edit,
    applied,
    can_undo,
    cost,
    edits_between,
)
from planshape.revision.repair.explaining import Edits, by_facts, explanations
from planshape.revision.repair.fit import ActionFit, Fit
from planshape.revision.repair.matching import Case
from planshape.revision.repair.new_actions import new_action
from planshape.revision.repair.restricting import facts_behind, restrictions
from planshape.text import count

Fault = Change | str
"""A change that the model does not explain, or the name of an action that is refuted."""


class Reason(NamedTuple):
    evidence: str
    rivals: tuple[Edit, ...] = ()
    """Other edits that would fit the evidence as well."""
    is_absence: bool = False
    """Whether it rests on what was not seen."""


@dataclass(frozen=True)
class Repair:
    model: Model
    """As it was before the edits."""
    fit: Fit
    """Of the model after them."""
    edits: dict[Edit, Reason]
    work: int

    def rests_on_absence(self, edit: Edit) -> bool:
        return edit in self.edits and self.edits[edit].is_absence

    def retracts(self, edit: Edit) -> bool:
        """Whether the edit takes away a fact or an action, only because something was not seen."""
        return self.rests_on_absence(edit) and edit.section in ("init", "action")


class _Option(NamedTuple):
    fit: Fit
    steps: tuple[tuple[Fault, Fit, Fit], ...] = ()
    """Each fault that was mended on the way, with the fits before and after."""


def mend(
    model: Model, evidence: Evidence, earlier: Repair | None = None, is_last: bool = False
) -> Repair:
    """Repair the model. An `earlier` repair of it is kept if the evidence shows no new fault.

    Otherwise only the actions that it learned are kept, and the last repair starts afresh.
    """
    learned = {}
    if earlier:
        fit = earlier.fit.updated()
        learned = {x: why for x, why in earlier.edits.items() if x.section == "action" and x.adds}
        is_same = fit.unexplained.keys() <= earlier.fit.unexplained.keys()
        is_same &= fit.refuted_count <= earlier.fit.refuted_count and not _wrong_number(fit)
        if is_same and not (is_last and earlier.edits):
            return replace(earlier, fit=fit, work=1)
        learned = {x: why for x, why in learned.items() if x.action not in fit.refuted}
        # An action of the user's that never happens may be a learned one, with wrong effects.
        if any(not fit.done[name] for name in fit.refuted.keys() & model.schemas):
            learned = {}
    return _Search(model, evidence, {} if is_last else learned).run()


def _wrong_number(fit: Fit) -> Correction | None:
    return corrected_amount(fit) or corrected_bound(fit)


def size_of_faults(fit: Fit) -> float:
    """One for each change unexplained or action refuted, and a little more for its labels."""
    sets = [*fit.unexplained.values(), *(c.labels for each in fit.refuted.values() for c in each)]
    return sum(1 + math.log2(labels.bit_count()) / 16 for labels in sets)


class _Search:
    def __init__(self, model: Model, evidence: Evidence, kept: dict[Edit, Reason]) -> None:
        self._model, self._fit = model, Fit.to(evidence, applied(model, kept))
        self._reasons: dict[Edit | str, Reason] = {x.action: why for x, why in kept.items()}
        """For each edit, and for each new action, which keeps its reason when it is edited."""
        self._tried: Counter[object] = Counter()
        self._work = 0

    def run(self) -> Repair:
        self._correct_numbers()
        while self._work < constants.MOST_WORK and (fault := self._next_fault()) is not None:
            self._mend(fault)
        self._prune()
        self._correct_numbers()
        edits = edits_between(self._model, self._fit.model)
        reasons = {each: self._reasons.get(each) or self._reasons[each.action] for each in edits}
        return Repair(self._model, self._fit, reasons, self._work)

    def _with(self, fit: Fit, edits: Edits) -> Fit:
        self._work += 1
        return fit.of(applied(fit.model, edits))

    def _then(self, option: _Option, fault: Fault, edits: Edits) -> _Option:
        fit = self._with(option.fit, edits)
        return _Option(fit, (*option.steps, (fault, option.fit, fit)))

    def _correct_numbers(self) -> None:
        for _ in range(constants.MOST_NUMBERS):
            if (found := _wrong_number(self._fit)) is None:
                break
            before, self._fit = self._fit, self._with(self._fit, found[0])
            edits = edits_between(before.model, self._fit.model)
            self._reasons |= dict.fromkeys(edits, Reason(found[1]))

    def _next_fault(self) -> Fault | None:
        """Changes come first, as a wrong effect also makes its action seem never to happen.

        The largest leads, since an effect that is already true hides in the smaller ones.
        """
        fit, tried = self._fit, self._tried
        changes = (each for each in fit.unexplained if not tried[each])
        hopeful = (each for each in changes if tried[shape(each)] < constants.MOST_FAILED_REPAIRS)
        change = max(hopeful, key=_breadth, default=None)
        return change or next((name for name in fit.refuted if not tried[name]), None)

    def _mend(self, fault: Fault) -> None:
        model, options = self._fit.model, sorted(self._options(fault), key=lambda each: each[0])
        if not options:
            self._tried.update([fault] if isinstance(fault, str) else [fault, shape(fault)])
            return
        (score, best), *others = options
        chosen, size = edits_between(model, best.fit.model), size_of_faults(best.fit)
        close = (
            x.fit for n, x in others if n < score + COSTS.doubt and size_of_faults(x.fit) <= size
        )
        edits = (each for fit in close for each in edits_between(model, fit.model))
        rivals = tuple(dict.fromkeys(each for each in edits if each not in chosen))
        for mended, before, after in best.steps:
            for edit in edits_between(before.model, after.model):
                if isinstance(mended, str):
                    evidence = _evidence_against(edit, before, mended)
                else:
                    evidence = _evidence_for(mended, best.fit)
                own_rivals = rivals if mended == fault else ()
                self._reasons[edit] = Reason(evidence, own_rivals, isinstance(mended, str))
                self._reasons.setdefault(edit.action, Reason(evidence))
        self._fit = best.fit

    def _options(self, fault: Fault) -> Iterator[tuple[float, _Option]]:
        """Each repair that leaves fewer faults and breaks no explanation, with its score."""
        fit, least = self._fit, math.inf
        is_refuted = isinstance(fault, str)
        proposals = (
            restrictions(fit, fault, True) if isinstance(fault, str) else explanations(fit, fault)
        )
        options = [self._then(_Option(fit), fault, x) for x in dict.fromkeys(proposals) if x]
        options.sort(key=lambda each: self._spent(each.fit))
        for option in options[: None if is_refuted else constants.MOST_OPTIONS]:
            if self._least_score(option.fit) < least + COSTS.doubt:
                option = self._followed_up(option, fault)
                if not self._broken(option.fit) and _is_progress(fit, option.fit, fault):
                    least = min(least, score := self._score(option.fit))
                    yield score, option
        if isinstance(fault, str):
            return
        alike = sum(shape(each) == shape(fault) for each in fit.unexplained)
        if least > self._score(fit) - _to_go(alike) + COSTS.action:
            self._work += constants.WORK_OF_NEW_ACTION
            if schema := new_action(fit, fault):
                option = self._then(_Option(fit), fault, (action_edit(schema),))
                if _is_progress(fit, option.fit, fault):
                    yield self._score(option.fit), option

    def _broken(self, fit: Fit) -> list[Change]:
        """The changes that were explained before."""
        before = self._fit.unexplained
        return [each for each, labels in fit.unexplained.items() if labels & ~before.get(each, 0)]

    def _followed_up(self, option: _Option, fault: Fault) -> _Option:
        """Mend what an edit causes or leaves half done, so that a replacement is one repair."""
        undoing = {each.inverse for each in edits_between(self._fit.model, option.fit.model)}
        for _ in range(constants.MOST_ACTIONS_PER_STEP):
            left = self._broken(option.fit) + [x for x in option.fit.unexplained if x == fault]
            ways = by_facts(option.fit, left[0]) if 0 < len(left) <= constants.MOST_OPTIONS else ()
            if (edits := next(filter(undoing.isdisjoint, ways), None)) is None:
                break
            option = self._then(option, left[0], edits)
        for name in [] if self._broken(option.fit) else list(option.fit.refuted):
            is_worse = len(option.fit.refuted.get(name, ())) > len(self._fit.refuted.get(name, ()))
            is_subject = any(case.change == fault for case in option.fit.done[name])
            if (is_worse or is_subject) and name != fault and name in self._model.schemas:
                curbs = dict.fromkeys(filter(None, restrictions(option.fit, name, boldly=False)))
                later = [self._then(option, name, x) for x in curbs if undoing.isdisjoint(x)]
                sound = (each for each in later if not self._broken(each.fit))
                option = min([option, *sound], key=lambda each: self._rank(each.fit))
        return option

    def _rank(self, fit: Fit) -> tuple[float, float]:
        return size_of_faults(fit), self._score(fit)

    def _score(self, fit: Fit) -> float:
        """What the edits cost, what the faults that are left may cost, and how much is guessed."""
        refuted = sum(COSTS.refuted * math.log2(1 + len(each)) for each in fit.refuted.values())
        idle = COSTS.idle * sum(not fit.done.get(name) for name in self._model.schemas)
        return self._spent(fit) + refuted + idle + sum(map(_guessed, fit.actions.values()))

    def _least_score(self, fit: Fit) -> float:
        """About the best that following up could bring it to. It is quick to find."""
        same = [own for name, own in fit.actions.items() if own is self._fit.actions.get(name)]
        return self._spent(fit) + sum(map(_guessed, same))

    def _spent(self, fit: Fit) -> float:
        edits = edits_between(self._model, fit.model)
        to_go = sum(map(_to_go, Counter(map(shape, fit.unexplained)).values()))
        return sum(cost(each, fit.model, fit.truth) for each in edits) + to_go

    def _prune(self) -> None:
        """Undo each edit that later ones have made needless."""
        for edit in sorted(edits_between(self._model, self._fit.model), key=_undo_order):
            if can_undo(edit, self._fit.model):
                without = self._with(self._fit, (edit.inverse,))
                if size_of_faults(without) <= size_of_faults(self._fit):
                    self._fit = without


def _undo_order(edit: Edit) -> bool:
    return edit.section == "parameter"


def _breadth(change: Change) -> tuple[int, int]:
    return len(change), len({name for _, row in parsed(change) for name in row})


def _guessed(own: ActionFit) -> float:
    return COSTS.guess * math.log2(1 + own.guesses)


def _to_go(changes: int) -> float:
    """A few changes may take a fact each. Many of one shape are likely to share one edit."""
    return min(changes * COSTS.fact, COSTS.refuted * math.log2(1 + changes))


def _is_progress(fit: Fit, option: Fit, fault: Fault) -> bool:
    if isinstance(fault, str):
        return size_of_faults(option) < size_of_faults(fit)
    is_mended = option.unexplained.get(fault) != fit.unexplained[fault]
    learned = option.refuted.keys() - fit.refuted.keys() - fit.evidence.model.schemas.keys()
    is_better = not option.refuted or size_of_faults(option) < size_of_faults(fit)
    return is_mended and is_better and not learned


def _evidence_for(change: Change, mended: Fit) -> str:
    cases = [case for each in mended.done.values() for case in each if case.change == change]
    names: dict[Change, str] = {}
    for case in cases:
        if all(map(case.made.isdisjoint, names)):
            names[case.made] = case.name(mended.model)
    when = f"at step {step:,}, " if (step := mended.evidence.dates[change]) else ""
    return f"{when}{described(change)}, as by {' and '.join(names.values())}"


def _evidence_against(edit: Edit, fit: Fit, action: str) -> str:
    """A failure of the action that the edit rules out."""
    cases = fit.refuted[action]
    if edit.section == "init":
        fact = negate(edit.text) if edit.adds else edit.text
        return failure(next((x for x in cases if fact in facts_behind(fit, x)), cases[0]), fit)
    if edit.section != "precondition" or not fit.done[action]:
        return failure(cases[0], fit)
    ruled_out = (x._replace(labels=x.labels & ~x.truth.holds(edit.item, x.binding)) for x in cases)
    case = next((each for each in ruled_out if each.labels), cases[0])
    return f"{failure(case, fit)} without {edit.text}, and was never done without it"


def failure(case: Case, fit: Fit) -> str:
    efforts = [fit.evidence.efforts[label] for label in members(case.labels)]
    tries, states = min(each.tries for each in efforts), sum(each.states for each in efforts)
    how = (
        "by any action"
        if tries == math.inf
        else f"in {tries} tr{'y' if tries == 1 else 'ies'} of every action"
    )
    name = case.name(fit.model)
    return f"{name} could not be done {how} in {count(states, 'state')} where its precondition held"
