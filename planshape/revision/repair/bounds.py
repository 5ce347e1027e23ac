"""Correct how much an action needs of a number, such as the 2 in `(>= (wood) 2)`.

The bound moves to the least value with which the action happened: if that is below the bound, or
if the action has failed at each value between the two.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from planshape.pddl.model import LiftedComparison, conjuncts, term_of
from planshape.pddl.numeric import Expression, Number, fluents_in, spell
from planshape.revision.evidence import Labels
from planshape.revision.repair.amounts import Correction
from planshape.revision.repair.edits import part_edit, value_edit
from planshape.revision.repair.fit import Fit
from planshape.revision.repair.matching import Case
from planshape.revision.repair.restricting import done_only_by


@dataclass
class _Values:
    """The values with which an action happened, failed, or has not been tried."""

    done: dict[Number, Case] = field(default_factory=dict)
    failed: set[Number] = field(default_factory=set)
    untried: defaultdict[Number, Labels] = field(default_factory=lambda: defaultdict(int))


class _Bound:
    """A comparison of some quantity with a number, or with a static number of `:init`."""

    def __init__(self, fit: Fit, action: str, test: LiftedComparison) -> None:
        self._fit, self._action, self._test = fit, action, test
        is_mirrored = _is_mark(fit, test.left)
        self._quantity, self._mark = (
            (test.right, test.left) if is_mirrored else (test.left, test.right)
        )
        self._sign = 1 if (test.operator[0] == ">") != is_mirrored else -1
        """An upper bound is handled as a lower one, on the values' negatives."""
        self._by_mark: defaultdict[Expression, _Values] = defaultdict(_Values)
        own = fit.actions[action]
        for case in _certain(done_only_by(fit, action)):
            for values, value, _ in self._levels(case):
                values.done.setdefault(value, case)
        for case in fit.failures(own, own.undone(fit.evidence.searched, scales=(1,))):
            for values, value, _ in self._levels(case):
                values.failed.add(value)
        for case in own.untested:
            for values, value, labels in self._levels(case):
                values.untried[value] |= labels

    def _levels(self, case: Case) -> Iterator[tuple[_Values, Number, Labels]]:
        truth, mark = self._fit.truth, self._mark
        values = self._by_mark[term_of(mark).atom(case.binding) if isinstance(mark, str) else mark]
        for value, labels in truth.levels(truth.ground(self._quantity, case.binding)).items():
            if labels & case.labels:
                yield values, self._sign * value, labels & case.labels

    def doubts(self) -> Iterator[Labels]:
        """For each value below any with which it happened, the labels that would test it."""
        for values in self._by_mark.values():
            for value, labels in sorted(values.untried.items()) if values.done else ():
                if value < min(values.done) and value not in values.failed:
                    yield labels

    def corrections(self) -> Iterator[Correction]:
        for mark, values in self._by_mark.items():
            stated = self._fit.model.values.get(mark) if isinstance(mark, str) else mark
            if not values.done or not isinstance(stated, Number):
                continue
            least, is_strict = min(values.done), "=" not in self._test.operator
            is_passed = least < self._sign * stated or (is_strict and least == self._sign * stated)
            below = {value for value in (*values.untried, *values.failed) if value < least}
            is_wrong = is_passed or (below and below == values.failed)
            if is_wrong and not (is_strict and isinstance(mark, str)):
                yield self._moved(mark, self._sign * least, values.done[least], is_passed)

    def _moved(self, mark: Expression, value: Number, case: Case, is_passed: bool) -> Correction:
        quantity = spell(self._fit.truth.ground(self._quantity, case.binding) or 0)
        evidence = f"{case.name(self._fit.model)} was done with {quantity} at {spell(value)}"
        if not is_passed:
            evidence += f", and could not be done with {'less' if self._sign > 0 else 'more'}"
        if isinstance(mark, str):
            return (value_edit(mark, value),), evidence
        new = LiftedComparison(">=" if self._sign > 0 else "<=", self._quantity, value)
        swap = (False, self._test), (True, new)
        return tuple(part_edit("precondition", *each, self._action) for each in swap), evidence


def _certain(cases: list[Case]) -> list[Case]:
    """The cases of single steps that only one choice of objects explains."""
    counts = Counter(case.change for case in cases)
    return [case for case in cases if case.made == case.change and counts[case.change] == 1]


def _is_mark(fit: Fit, side: Expression) -> bool:
    if isinstance(side, str):
        return term_of(side).predicate not in fit.evidence.model.fluents
    return isinstance(side, Number)


def _bounds(fit: Fit) -> Iterator[_Bound]:
    shown = {term_of(fluent).predicate for fluent in fit.evidence.values}
    for name, schema in fit.model.schemas.items() if shown else ():
        for test in conjuncts(schema.precondition):
            if isinstance(test, LiftedComparison) and test.operator != "=":
                sides = [side for side in (test.left, test.right) if not _is_mark(fit, side)]
                read = {term_of(x).predicate for side in sides for x in fluents_in(side)}
                if len(sides) == 1 and read & fit.evidence.model.fluents <= shown:
                    yield _Bound(fit, name, test)


def corrected_bound(fit: Fit) -> Correction | None:
    return next((found for each in _bounds(fit) for found in each.corrections()), None)


def doubtful_bounds(fit: Fit) -> Iterator[Labels]:
    return (labels for each in _bounds(fit) for labels in each.doubts())
