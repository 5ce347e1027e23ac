"""Correct how much an action changes a number.

If `(make table)` takes 3 wood each time, then what it decreases wood by is 3, whether that is
written in the action or is a static number of `:init`, such as `(cost table)`.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import chain, islice
from operator import or_
from typing import NamedTuple

from planshape.atoms import words
from planshape.pddl import numeric
from planshape.pddl.model import And, Binding, LiftedLiteral, LiftedUpdate, Schema, term_of
from planshape.pddl.numeric import Arithmetic, Expression, Fluent, Number, Values, values_in
from planshape.pddl.writing import written
from planshape.revision import constants
from planshape.revision.changes import Change, is_fall, is_numeric, shape
from planshape.revision.evidence import UNNUMBERED, Labels
from planshape.revision.repair.edits import Edit, part_edit, value_edit
from planshape.revision.repair.fit import Fit
from planshape.revision.repair.lifting import increase, liftings
from planshape.revision.repair.matching import Case

Correction = tuple[tuple[Edit, ...], str]
"""The edits, and the evidence for them."""


class _Step(NamedTuple):
    """A step that one action explains, with all the numbers before and after it."""

    case: Case
    label: int
    before: Values
    after: Values
    times: int


def corrected_amount(fit: Fit) -> Correction | None:
    """One amount that is surely wrong. Others may only have seemed so through it."""
    return _Amounts(fit).correction() if fit.evidence.values else None


class _Amounts:
    def __init__(self, fit: Fit) -> None:
        self._fit, evidence = fit, fit.evidence
        self._static = {f: n for f, n in fit.model.values.items() if f not in evidence.values}
        self._static |= {f: 0 for f in fit.model.values if words(f)[0] in evidence.model.fluents}
        self._drifting = {
            f"({literal[2:]}"
            for change, labels in evidence.changes.items()
            if (labels & ~self._spending(change) if is_fall(change) else change in fit.unexplained)
            for literal in change
            if is_numeric(change)
        }
        """The numbers that have changed when no action of the model did anything."""
        self._shown = {words(fluent)[0] for fluent in evidence.values}
        self._steps = list(self._unambiguous_steps())

    def _spending(self, fall: Change) -> Labels:
        """Where an action that uses these numbers applies, and would show in no other way."""
        truth, labels, found = self._fit.truth, self._fit.evidence.changes[fall], 0
        for schema in self._fit.model.schemas.values():
            text = " ".join(map(written, (schema.precondition, *schema.updates)))
            used = set(re.findall(r"[^ ()]+", text))
            if all(predicate[1:] in used for predicate, _ in shape(fall)):
                cases = truth.bindings(schema.parameters, schema.precondition, {}, labels, ())
                for binding, where in islice(cases, constants.MOST_BINDINGS):
                    found |= where & ~reduce(or_, truth.makes(schema, binding, where).values(), 0)
        return found

    def _is_measured(self, fluent: Fluent) -> bool:
        return words(fluent)[0] in self._shown and fluent not in self._drifting

    def _unambiguous_steps(self) -> Iterator[_Step]:
        evidence, by_change = self._fit.evidence, defaultdict(list)
        for case in chain(*(each.done for each in self._fit.actions.values())):
            by_change[case.change].append(case)
        for change, cases in by_change.items():
            sightings = islice(evidence.sightings[change].items(), constants.MOST_EXAMPLES)
            for pair, times in (each for each in sightings if each[0][1] != UNNUMBERED):
                before, after = ({**self._static, **values_in(evidence.labels[n])} for n in pair)
                times = constants.CERTAIN if evidence.searched >> pair[0] & 1 else times
                here = (case for case in cases if case.labels >> pair[0] & 1)
                steps = [_Step(case, pair[0], before, after, times) for case in here]
                if len(steps) > 1:
                    steps = [*filter(self._is_right, steps)] or [*filter(self._is_allowed, steps)]
                yield from steps if len(steps) == 1 else ()

    def _is_right(self, step: _Step) -> bool:
        results = self._results(step).items()
        return all(
            is_close(numeric.evaluate(x, step.before), step.after.get(f, 0)) for f, x in results
        )

    def _is_allowed(self, step: _Step) -> bool:
        precondition = self._fit.model.schemas[step.case.action].precondition
        return bool(self._fit.truth.holds(precondition, step.case.binding) >> step.label & 1)

    def _results(self, step: _Step) -> dict[Fluent, Expression]:
        """Each number that the action changes, in terms of the numbers before."""
        new: dict[Fluent, Expression] = {}
        updates, truth = self._fit.model.schemas[step.case.action].updates, self._fit.truth
        for parameters, condition, operator, term, amount, _ in updates:
            for case, _ in truth.bindings(
                parameters, condition, step.case.binding, 1 << step.label
            ):
                if self._is_measured(fluent := term.atom(case)):
                    own = numeric.substitute(amount, partial(_ground, case))
                    operands = new.get(fluent, fluent), own or 0
                    result = Arithmetic("*" if operator == "scale" else "+", operands)
                    new[fluent] = operands[1] if operator == "assign" else result
        return new

    def correction(self) -> Correction | None:
        """The one with the most evidence: if fuel falls by distance × rate, a wrong rate shows on
        every road. Between equals, the number about the most objects is blamed."""
        enough = math.log(1 - self._fit.evidence.confidence, constants.AMOUNT_REPEATS)
        found = [each for each in chain(self._of_facts(), self._of_actions()) if each[0] >= enough]
        if not found:
            return None
        _, edits, step = max(found, key=lambda each: (each[0], len(words(each[1][-1].text))))
        name = step.case.name(self._fit.model)
        return edits, f"every change that depends on it showed this value, as by {name}"

    def _of_facts(self) -> Iterator[tuple[int, tuple[Edit, ...], _Step]]:
        votes: defaultdict[Fluent, Counter[Number | None]] = defaultdict(Counter)
        examples = {}
        for step in self._steps:
            for fluent, result in self._results(step).items():
                for term in dict.fromkeys(numeric.fluents_in(result)):
                    if words(term)[0] not in self._fit.evidence.model.fluents:
                        value = _solve(result, term, step.before, step.after.get(fluent, 0))
                        votes[term][value] += step.times
                        examples[term] = step
        for term, counts in votes.items():
            (value, times), *others = [x for x in counts.items() if x[0] is not None] or [(None, 0)]
            if value is not None and not others and value != self._fit.model.values.get(term):
                yield times, (value_edit(term, value),), examples[term]

    def _of_actions(self) -> Iterator[tuple[int, tuple[Edit, ...], _Step]]:
        """Amounts that an action states outright, or leaves out."""
        for name, schema in self._fit.model.schemas.items():
            steps = [each for each in self._steps if each.case.action == name]
            for update in self._plain_updates(schema, steps[0]) if steps else ():
                fluents = [update.fluent.atom(step.case.binding) for step in steps]
                if not all(map(self._is_measured, fluents)):
                    continue
                amount, *others = (
                    step.after.get(f, 0) - step.before.get(f, 0) * (update.operator == "increase")
                    for step, f in zip(steps, fluents, strict=True)
                )
                if all(is_close(x, amount) for x in others) and not is_close(update.amount, amount):
                    new = update._replace(amount=_solve("(x)", "(x)", {}, amount) or 0)
                    edits = [part_edit("effect", False, update, name)] * (update in schema.updates)
                    if amount or update.operator == "assign":
                        edits.append(part_edit("effect", True, new, name))
                    yield sum(step.times for step in steps), tuple(edits), steps[0]

    def _plain_updates(self, schema: Schema, step: _Step) -> Iterator[LiftedUpdate]:
        for update in schema.updates:
            is_plain = update[:2] == ((), And()) and isinstance(update.amount, Number)
            if is_plain and update.operator != "scale":
                yield update
        for fluent in sorted(step.after.keys() - self._results(step).keys()):
            if step.after[fluent] != step.before.get(fluent, 0):
                function, *row = words(fluent)
                for terms in liftings(self._fit.model, function, row, step.case.binding, schema):
                    yield increase(LiftedLiteral(function, terms), 0)


def _ground(binding: Binding, fluent: Fluent) -> Fluent:
    return term_of(fluent).atom(binding)


def is_close(first: object, second: Number) -> bool:
    tolerance = constants.NUMBER_TOLERANCE
    return isinstance(first, Number) and math.isclose(
        first, second, rel_tol=tolerance, abs_tol=1e-9
    )


def _solve(expression: Expression, term: Fluent, values: Values, result: Number) -> Number | None:
    """The value of `term` for which `expression` gives `result`: its own, or a short decimal."""
    if is_close(numeric.evaluate(expression, values), result):
        return values.get(term)
    rest = numeric.substitute(expression, lambda each: each if each == term else values.get(each))
    if rest is None or (line := numeric.linear(rest)) is None or not line.weights:
        return None
    root = Fraction(result - line.constant, line.weights[term])
    roundings = (numeric.exact(round(root, places)) for places in range(17))
    fitting = (x for x in roundings if is_close(numeric.evaluate(rest, {term: x}), result))
    return next(fitting, None)
