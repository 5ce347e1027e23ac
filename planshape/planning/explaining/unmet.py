"""Name what a condition lacks in a state, as the user wrote it."""

import re
from collections.abc import Callable, Sequence

from planshape.atoms import words
from planshape.limits import Allowance
from planshape.pddl.literals import Literal, atom_of, holds, is_negative, predicate_of
from planshape.pddl.model import (
    Binding,
    Exists,
    Formula,
    LiftedComparison,
    Model,
    Parameter,
    Schema,
    term_of,
)
from planshape.pddl.numeric import Expression, fluents_in, is_comparison, spell
from planshape.planning.grounding.ground_task import NEVER, Condition
from planshape.planning.grounding.instances import Instances

SHOWN = 5
"""Items of a list that a message names."""
_WELL_DEFINED = "to divide by something other than 0, and to set each fluent once"


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - SHOWN} more" if len(items) > SHOWN else ""
    return " ".join(items[:SHOWN]) + more


class Verbatim(Instances):
    """Grounds formulas with their static literals kept, so that a message can name those too."""

    def __init__(self, model: Model, allowance: Allowance | None = None) -> None:
        super().__init__(model, allowance)
        self._dynamic, self.varying = self.varying, frozenset([*model.predicates, "="])
        self._false: set[Literal] = set()

    def condition(self, formula: Formula, binding: Binding) -> Condition:
        if isinstance(formula, Exists) and (absent := no_objects(self.model, formula.parameters)):
            return Condition(tuple(absent))
        condition = super().condition(formula, binding)
        if isinstance(formula, LiftedComparison) and condition is NEVER:
            left, right = (_as_written(side, binding) for side in (formula.left, formula.right))
            self._false.add(literal := f"({formula.operator} {left} {right})")
            return Condition((literal,))
        return condition

    def undefined(self, schema: Schema, binding: Binding) -> str | None:
        """In a numeric model, what an action lacks if its precondition holds and it still fails."""
        model, costs = self.model, self.model.cost_updates(schema)
        updates = [each for each in schema.updates if each.fluent.predicate in model.fluents]
        terms = [each.fluent for each in updates if each.operator != "assign"]
        terms += [term_of(name) for each in updates + costs for name in fluents_in(each.amount)]
        atoms = dict.fromkeys(term.atom(binding) for term in terms)
        if absent := [atom for atom in atoms if atom not in model.values and "?" not in atom]:
            return f"a value for {listed(absent)}" if model.fluents else None
        return _WELL_DEFINED if updates else None

    def unmet(self, condition: Condition, is_true: Callable[[Literal], bool]) -> list[Literal]:
        """The literals that the condition lacks. `is_true` is not asked about static ones."""

        def is_met(literal: Literal) -> bool:
            if is_comparison(literal) or literal in self._false:
                return literal not in self._false and is_true(literal)
            if predicate_of(literal) == "=":
                return (len(set(words(atom_of(literal))[1:])) == 1) != is_negative(literal)
            is_dynamic = predicate_of(literal) in self._dynamic
            return is_true(literal) if is_dynamic else holds(literal, self.model.init)

        return condition.missing(is_met)


def _as_written(expression: Expression, binding: Binding) -> str:
    return re.sub(r"\?[^\s()]+", lambda found: binding.get(found[0], found[0]), spell(expression))


def no_objects(model: Model, parameters: Sequence[Parameter]) -> list[str]:
    empty = [each.types for each in parameters if not model.objects_of(each.types)]
    return [f"an object of type '{' or '.join(types)}'" for types in empty]
