"""Find the actions that make a change, or a part of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from planshape.pddl.literals import negate
from planshape.pddl.model import Binding, LiftedLiteral, Model, Schema, conjuncts
from planshape.pddl.writing import parts_of, written
from planshape.planning.grounding.joins import unify
from planshape.revision.changes import Change, Kind, parsed
from planshape.revision.constants import MOST_BINDINGS
from planshape.revision.evidence import Labels
from planshape.revision.repair.truth import IGNORING_NUMBERS, Truth, is_atom


class Case(NamedTuple):
    """An action with its objects, in some labels: where it happened, or where it should have."""

    action: str
    binding: Binding
    labels: Labels
    truth: Truth
    """What held when it began. That is not the label, if another action came first in the step."""
    made: Change
    change: Change
    """The change that was seen, which differs from `made` if actions and steps do not coincide."""

    def name(self, model: Model) -> str:
        objects = (self.binding[each.name] for each in model.schemas[self.action].parameters)
        return f"({' '.join([self.action, *objects])})"


def effects_by_kind(schema: Schema) -> dict[Kind, list[LiftedLiteral]]:
    """The literals of the action's effects, and a rise for each number that it updates."""
    literals = [literal for effect in schema.effects for literal in effect.literals]
    literals += [
        LiftedLiteral(f"+{u.fluent.predicate}", u.fluent.arguments) for u in schema.updates
    ]
    by_kind: dict[Kind, list[LiftedLiteral]] = {}
    for literal in literals:
        by_kind.setdefault((literal.predicate, literal.positive), []).append(literal)
    return by_kind


class Matcher:
    """Matches one action's effects with changes."""

    def __init__(self, model: Model, schema: Schema) -> None:
        self.model, self.schema, self.effects = model, schema, effects_by_kind(schema)
        self._own = {each.name for each in schema.parameters}
        plain, needs = parts_of(schema)[":effect"], conjuncts(schema.precondition)
        self._certain = [
            replace(atom, positive=False)
            for atom in filter(is_atom, needs)
            if negate(written(atom)) in plain and written(atom) not in plain
        ]
        """The effects that always show, as they delete what it needs."""

    def partial_bindings(self, change: Change, spare: int = 0) -> list[tuple[Binding, int]]:
        """The bindings that give an effect to all but `spare` of the change's literals.

        Each comes with how many it leaves out.
        """
        found: list[tuple[Binding, int]] = [({}, 0)]
        for kind, row in parsed(change):
            options = self._unified((each, row) for each in self.effects.get(kind, ()))
            matched = [(both, n) for binding, n in found for both in _merged(binding, options)]
            skipped = [(binding, n + 1) for binding, n in found if n < spare]
            if not (found := (matched + skipped)[:MOST_BINDINGS]):
                break
        return found

    def _unified(self, pairs: Iterable[tuple[LiftedLiteral, Sequence[str]]]) -> list[Binding]:
        found = (unify(self.model, self.schema.parameters, *pair) for pair in pairs)
        bindings = (each.items() for each in found if each is not None)
        return [{name: value for name, value in each if name in self._own} for each in bindings]

    def cases(self, truth: Truth, change: Change, among: Labels) -> Iterator[Case]:
        """The ways to make just this change from these labels."""
        partials = (binding for binding, _ in self.partial_bindings(change))
        return (x for x in self._within(truth, change, among, partials) if x.made == change)

    def parts(self, truth: Truth, change: Change, among: Labels) -> Iterator[Case]:
        """The ways to make some of the change, and nothing else."""
        literals = parsed(change)
        partials: list[Binding] = [{}]
        for effect in (each for each in self._certain if each.predicate not in truth.hidden):
            rows = (row for kind, row in literals if kind == (effect.predicate, False))
            options = self._unified((effect, row) for row in rows)
            partials = [both for binding in partials for both in _merged(binding, options)]
        if partials == [{}]:
            pairs = ((each, row) for kind, row in literals for each in self.effects.get(kind, ()))
            partials = self._unified(pairs)
        return self._within(truth, change, among, partials)

    def _within(
        self, truth: Truth, change: Change, among: Labels, partials: Iterable[Binding]
    ) -> Iterator[Case]:
        """Comparisons are ignored, as a wrong number does not make it another action."""
        schema, tried = self.schema, set()
        for partial in partials:
            found = truth.bindings(
                schema.parameters, schema.precondition, partial, among, IGNORING_NUMBERS
            )
            for binding, labels in islice(found, MOST_BINDINGS):
                if (row := frozenset(binding.items())) in tried:
                    continue
                tried.add(row)
                makes = truth.makes(schema, binding, labels, change)
                for literal, where in makes.items():
                    labels &= where if literal in change else ~where
                if labels and (made := change.intersection(makes)):
                    yield Case(schema.name, binding, labels, truth, made, change)


def _merged(binding: Binding, options: Iterable[Binding]) -> Iterator[Binding]:
    for option in options:
        if all(binding.get(name, value) == value for name, value in option.items()):
            yield {**binding, **option}
