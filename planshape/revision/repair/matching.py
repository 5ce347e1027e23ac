"""Find the actions that make a change, or a part of it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from planshape.pddl.model import Binding, LiftedLiteral, Model, Schema
from planshape.planning.grounding.joins import unify
from planshape.revision.changes import Change, Kind, parsed
from planshape.revision.constants import MOST_BINDINGS
from planshape.revision.evidence import Labels
from planshape.revision.repair.truth import IGNORING_NUMBERS, Truth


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

    def partial_bindings(self, change: Change, spare: int) -> list[tuple[Binding, int]]:
        """The bindings that give an effect to all but `spare` of the change's literals.

        Each comes with how many it leaves out.
        """
        found: list[tuple[Binding, int]] = [({}, 0)]
        for kind, row in parsed(change):
            effects = self.effects.get(kind, ())
            unified = (unify(self.model, self.schema.parameters, each, row) for each in effects)
            options = [
                {name: value for name, value in option.items() if name in self._own}
                for option in unified
                if option is not None
            ]
            matched = [
                ({**binding, **option}, left_out)
                for binding, left_out in found
                for option in options
                if all(binding.get(name, value) == value for name, value in option.items())
            ]
            skipped = [(binding, left_out + 1) for binding, left_out in found if left_out < spare]
            if not (found := (matched + skipped)[:MOST_BINDINGS]):
                break
        return found

    def cases(self, truth: Truth, change: Change, among: Labels, spare: int = 0) -> Iterator[Case]:
        """The ways to make the change from these labels, but for at most `spare` of its literals.

        Comparisons are ignored, as a wrong number does not make it another action.
        """
        schema, tried = self.schema, set()
        for partial, _ in self.partial_bindings(change, spare):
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
                if labels and len(made := change.intersection(makes)) >= len(change) - spare:
                    yield Case(schema.name, binding, labels, truth, made, change)
