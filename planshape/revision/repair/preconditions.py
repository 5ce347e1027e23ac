"""Learn preconditions: conditions that hold where an action happened, and not where it failed.

They are added one at a time, as in FOIL (Quinlan 1990). A condition may bring a new parameter, as
when a flag can only be taken in the room that it is in.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, product
from typing import TypeVar

from planshape.atoms import words
from planshape.pddl.model import (
    And,
    Binding,
    LiftedComparison,
    LiftedLiteral,
    Parameter,
    Schema,
    conjuncts,
)
from planshape.revision import constants
from planshape.revision.constants import COSTS
from planshape.revision.evidence import Labels, first
from planshape.revision.repair.edits import precondition_cost
from planshape.revision.repair.lifting import fits, fresh_name, slots_of
from planshape.revision.repair.matching import Case
from planshape.revision.repair.truth import TYPE, Truth, is_atom

T = TypeVar("T")
Condition = LiftedLiteral | LiftedComparison
Example = tuple[Labels, list[Case]]
"""One change in some labels, with the choices of objects that could each have made it there."""


def examples_of(cases: Iterable[Case], most: int = constants.MOST_EXAMPLES) -> list[Example]:
    """Group the cases by their change. Of very many, the first and a sample are as telling."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault((case.made, case.change), []).append(case)
    size = sum(map(len, groups.values()))
    return list(map(_example, [*groups.values()][:: 1 + size // most]))


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    return items[:: 1 + len(items) // most]


def _example(cases: list[Case]) -> Example:
    labels = 0
    for case in cases:
        labels |= case.labels
    return labels, cases


@dataclass(frozen=True)
class Draft:
    """An action with conditions added, and the examples that it still allows."""

    truth: Truth
    schema: Schema
    done: list[Example]
    failed: list[Example]
    is_new: bool = False
    """Whether the action is being made, so that its types and constants may be chosen too."""
    cost: float = 0.0

    @cached_property
    def failures(self) -> float:
        return weight(self.failed)

    def requiring(self, condition: Condition, new: tuple[Parameter, ...] = ()) -> "Draft":
        old = self.schema
        precondition = And((*conjuncts(old.precondition), condition))
        schema = old._replace(parameters=old.parameters + new, precondition=precondition)
        done, failed = (narrowed(each, condition, new) for each in (self.done, self.failed))
        cost = self.cost + self.price(condition) + COSTS.parameter * len(new)
        return replace(self, schema=schema, done=done, failed=failed, cost=cost)

    def price(self, condition: Condition) -> float:
        cost = precondition_cost(condition, self.schema, self.truth.constants)
        if self.is_new and isinstance(condition, LiftedLiteral) and condition.predicate != "=":
            cost += COSTS.new_negation * (not condition.positive)
        return cost

    def allows(self, condition: Condition, new: tuple[Parameter, ...] = ()) -> bool:
        """Whether the condition held wherever the action happened."""
        for labels, cases in self.done:
            for case in cases:
                for _, held in _where(case, condition, new):
                    labels &= ~held
            if labels:
                return False
        return True

    def conditions(self, any_object: bool = False) -> list[Condition]:
        """What held where it first happened, and what did not hold where it failed."""
        found: list[Condition] = []
        for labels, cases in self.done[:1]:
            seeds = [case for case in cases if case.labels >> first(labels) & 1]
            for case in seeds[: constants.MOST_OPTIONS]:
                found += self._true_in(case, any_object)
                found += self._lower_bounds(case)
        if not self.done:  # With nothing to go by, only what it deletes is likely to be needed.
            effects = (each for effect in self.schema.effects for each in effect.literals)
            return [replace(each, positive=True) for each in effects if not each.positive]
        for _, cases in spread(self.failed, constants.MOST_OPTIONS):
            true = self._true_in(cases[0], any_object)
            found += (replace(x, positive=False) for x in true if x.predicate[0] != TYPE)
        stated = set(conjuncts(self.schema.precondition))
        return [each for each in dict.fromkeys(found) if each not in stated]

    def _true_in(self, case: Case, any_object: bool) -> Iterator[LiftedLiteral]:
        truth, parameters = case.truth, self.schema.parameters
        nameable = {*case.binding.values(), *truth.constants}
        for predicate, row in truth.atoms_in(first(case.labels)):
            is_about_it = any_object or nameable.issuperset(row)
            if not is_about_it or (predicate[0] == TYPE and not self.is_new):
                continue
            options = [self._variables(case, predicate, *each) for each in enumerate(row)]
            named = [[each] * (any_object or each in truth.constants) for each in row]
            for terms in product(*map(list.__add__, options, named)):
                variables = sum(term[0] == "?" for term in terms)
                if (variables or predicate in truth.shown) and len(terms) - variables <= 2:
                    yield LiftedLiteral(predicate, terms)
        for left, right in combinations(parameters, 2):
            if case.binding[left.name] == case.binding[right.name]:
                yield LiftedLiteral("=", (left.name, right.name))
        for name, _ in parameters:
            if case.binding[name] in truth.constants or (any_object and self.is_new):
                yield LiftedLiteral("=", (name, case.binding[name]))

    def _variables(self, case: Case, name: str, place: int, value: str) -> list[str]:
        """The parameters that can stand for the object in this place of a predicate or function."""
        same = [each for each in self.schema.parameters if case.binding[each.name] == value]
        if same and not self.is_new:
            model = self.truth.model
            same = [each for each in same if fits(model, each, slots_of(model, name)[place])]
        return [each.name for each in same]

    def _lower_bounds(self, case: Case) -> Iterator[LiftedComparison]:
        """For each number, that it is at least as high as wherever the action happened."""
        truth = self.truth
        for function, *row in map(words, truth.evidence.values):
            options = [
                [*self._variables(case, function, *each), each[1]] for each in enumerate(row)
            ]
            for term in (LiftedLiteral(function, terms) for terms in product(*options)):
                least = min(
                    value
                    for _, cases in self.done
                    for each in cases
                    for value, labels in truth.levels(term.atom(each.binding)).items()
                    if labels & each.labels
                )
                if least > 0:
                    yield LiftedComparison(">=", term.atom({}), least)

    def links(self) -> Iterator[tuple[LiftedLiteral, tuple[Parameter, ...]]]:
        """Atoms with new parameters, which some objects met wherever the action happened."""
        case, model = self.done[0][1][0], self.truth.model
        case = case._replace(labels=1 << first(case.labels))
        rows: dict[str, list[Sequence[str]]] = {}
        for predicate, row in case.truth.atoms_in(first(case.labels)):
            rows.setdefault(predicate, []).append(row)
        for predicate in (each for each in rows if each[0] != TYPE):
            patterns = (
                product(
                    *([*self._variables(case, predicate, *each), ""] for each in enumerate(row))
                )
                for row in rows[predicate]
            )
            for pattern in dict.fromkeys(chain(*patterns)):
                if "" in pattern and (any(pattern) or len(rows[predicate]) <= constants.FEW_ATOMS):
                    terms, new = list(pattern), list[Parameter]()
                    for place, slot in enumerate(model.predicates[predicate]):
                        if not terms[place]:
                            taken = [each.name for each in (*self.schema.parameters, *new)]
                            new.append(slot._replace(name=fresh_name(slot.name, taken)))
                            terms[place] = new[-1].name
                    link = LiftedLiteral(predicate, tuple(terms)), tuple(new)
                    choices = len(list(_where(case, *link)))
                    if choices <= constants.MOST_OPTIONS and self.allows(*link):
                        yield link

    def ranked(self, conditions: Iterable[Condition]) -> list[tuple[float, Condition]]:
        """Those that held wherever it happened and rule out some failure, the best value first."""
        gains = (
            (self.failures - weight(narrowed(self.failed, x)), x)
            for x in conditions
            if self.allows(x)
        )
        values = [(gain / self.price(each), each) for gain, each in gains if gain > 1e-9]
        return sorted(values, key=lambda pair: (-round(pair[0], 6), -_variables_in(pair[1])))

    def tightened(self, conditions: Iterable[Condition] | None = None) -> "Draft":
        """Add the best of the conditions for as long as one helps."""
        draft, left = self, self.conditions() if conditions is None else conditions
        while draft.failed and (ranked := draft.ranked(left)):
            draft, left = draft.requiring(ranked[0][1]), [each for _, each in ranked[1:]]
        return draft

    @cached_property
    def linked(self) -> list["Draft"]:
        """With each linking atom, and the atoms about its new parameters that help."""
        drafts = []
        for link, new in self.links():
            draft, names = self.requiring(link, new), {each.name for each in new}
            if sum(len(cases) for _, cases in draft.done + draft.failed) <= constants.MOST_CASES:
                atoms = filter(is_atom, replace(draft, failed=[]).conditions())
                drafts.append(draft.tightened(x for x in atoms if names.intersection(x.arguments)))
        return drafts

    def best(self, most_links: int) -> "Draft":
        """The cheapest draft that allows the fewest failures, with up to so many linking atoms."""
        best, beam = self.tightened(), [self]
        for _ in range(most_links if self.done else 0):
            if not best.failed and best.cost <= beam[0].cost + COSTS.parameter + COSTS.precondition:
                break
            beam = sorted((longer for each in beam for longer in each.linked), key=_promise)
            if not (beam := beam[: constants.BEAM_WIDTH]):
                break
            best = min(best, *(each.tightened() for each in beam), key=_merit)
        if best.failed or best.cost > COSTS.precondition + COSTS.object:
            return min(best, self.tightened(self.conditions(any_object=True)), key=_merit)
        return best


def _merit(draft: Draft) -> tuple[float, float]:
    return round(draft.failures, 6), draft.cost


def _promise(draft: Draft) -> tuple[float, int, float]:
    """A link that rules nothing out may still lead on, if it has few choices of objects."""
    return round(draft.failures, 6), sum(len(cases) for _, cases in draft.done), draft.cost


def _variables_in(condition: Condition) -> int:
    return sum(term[0] == "?" for term in getattr(condition, "arguments", ()))


def weight(examples: Iterable[Example]) -> float:
    """How much the examples count: one for each change, and a little more for its labels."""
    return sum(1 + math.log2(labels.bit_count()) / 4 for labels, _ in examples)


def _where(
    case: Case, condition: Condition, new: tuple[Parameter, ...]
) -> Iterable[tuple[Binding, Labels]]:
    if new:
        return case.truth.bindings(new, condition, case.binding, case.labels)
    return [(case.binding, case.labels & case.truth.holds(condition, case.binding))]


def narrowed(
    examples: Iterable[Example], condition: Condition, new: tuple[Parameter, ...] = ()
) -> list[Example]:
    """What is left of the examples where the condition holds."""
    groups = (
        [
            Case(case.action, binding, labels, *case[3:])
            for case in cases
            for binding, labels in _where(case, condition, new)
            if labels
        ]
        for _, cases in examples
    )
    return [_example(cases) for cases in groups if cases]
