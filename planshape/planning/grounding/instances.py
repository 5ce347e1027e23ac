"""Ground one formula or action: put objects in place of variables, and evaluate static facts."""

import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from sys import intern

from planshape.atoms import Atom
from planshape.errors import InputError
from planshape.limits import Allowance
from planshape.pddl.model import (
    And,
    Arithmetic,
    Binding,
    Cost,
    Exists,
    Formula,
    LiftedLiteral,
    Model,
    Number,
    Or,
    Parameter,
    Schema,
    conjuncts,
)
from planshape.planning.grounding.ground_task import (
    ALWAYS,
    NEVER,
    Action,
    Condition,
    GroundEffect,
    all_of,
    any_of,
)
from planshape.planning.grounding.joins import Facts, Join

_OPERATORS: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
}


def bind(parameters: Sequence[Parameter], objects: Sequence[str]) -> Binding:
    return {each.name: name for each, name in zip(parameters, objects, strict=True)}


class Instances:
    def __init__(self, model: Model, allowance: Allowance | None = None) -> None:
        self.model = model
        self.allowance = allowance or Allowance()
        self.facts = Facts(model.init)
        """The initial facts, and any that a grounder has since reached."""
        self.varying = model.changeable | model.derived
        """The predicates whose literals are kept. Others are evaluated against `:init`."""
        self._joins: dict[tuple[int, int], Join] = {}

    def action(self, schema: Schema, objects: Sequence[str]) -> Action:
        """The ground action. Its precondition is `NEVER` if static facts or its cost forbid it."""
        binding = bind(schema.parameters, objects)
        return self.complete(schema, binding, self.condition(schema.precondition, binding))

    def complete(self, schema: Schema, binding: Binding, precondition: Condition) -> Action:
        """As `action`, given the ground precondition."""
        name = f"({' '.join([schema.name, *[binding[each.name] for each in schema.parameters]])})"
        cost = self.value(schema.cost, binding) if self.model.has_costs else 1
        if cost is not None and cost < 0:
            raise InputError(f"{name} has a negative cost, {cost}", self.model.domain.name)
        changes = self._changes(schema, binding)
        return Action(name, NEVER if cost is None else precondition, changes, cost or 0)

    def condition(self, formula: Formula, binding: Binding) -> Condition:
        if isinstance(formula, LiftedLiteral):
            return self._conjunction((formula,), binding)
        if isinstance(formula, And):
            return self._conjunction(formula.parts, binding)
        if isinstance(formula, Or):
            return any_of(self.condition(part, binding) for part in formula.parts)
        some = isinstance(formula, Exists)
        cases = self._cases(formula.parameters, formula.body, some, binding)
        parts = (self.condition(formula.body, case) for case in cases)
        return any_of(parts) if some else all_of(parts)

    def _conjunction(self, parts: Sequence[Formula], binding: Binding) -> Condition:
        literals: list[str] = []
        choices: list[tuple[Condition, ...]] = []
        for part in parts:
            if not isinstance(part, LiftedLiteral):
                inner = self.condition(part, binding)
                if inner is NEVER:
                    return NEVER
                literals += inner.literals
                choices += inner.choices
            elif part.predicate in self.varying:
                literals.append(intern(part.ground(binding)))
            elif self._is_true(part, binding) != part.positive:
                return NEVER
        self.allowance.keep(len(literals))
        return Condition(tuple(literals), tuple(choices)) if literals or choices else ALWAYS

    def _is_true(self, static: LiftedLiteral, binding: Binding) -> bool:
        if static.predicate == "=":
            left, right = static.arguments
            return binding.get(left, left) == binding.get(right, right)
        return static.atom(binding) in self.model.init

    def _cases(
        self, parameters: tuple[Parameter, ...], body: Formula, to_hold: bool, binding: Binding
    ) -> Iterator[Binding]:
        """A quantifier's bindings for which static facts let `body` have the truth `to_hold`."""
        if not parameters:
            return iter([binding])
        key = id(parameters), id(body)
        if key not in self._joins:
            parts = conjuncts(body) if to_hold else body.parts if isinstance(body, Or) else [body]
            guards = [
                part
                for part in parts
                if isinstance(part, LiftedLiteral)
                and part.positive == to_hold
                and part.predicate not in {*self.varying, "="}
            ]
            self._joins[key] = Join(self.model, self.facts, parameters, guards)
        return self._joins[key].bindings(binding, self.allowance)

    def _changes(self, schema: Schema, binding: Binding) -> tuple[GroundEffect, ...]:
        found: dict[Condition, tuple[list[Atom], list[Atom]]] = {}
        for parameters, when, literals in schema.effects:
            for case in self._cases(parameters, when, True, binding):
                if (condition := self.condition(when, case)) is not NEVER:
                    adds, deletes = found.setdefault(condition, ([], []))
                    for literal in literals:
                        (adds if literal.positive else deletes).append(intern(literal.atom(case)))
                    self.allowance.keep(len(literals) + 4)
        return tuple(
            [GroundEffect(when, (*adds,), (*gone,)) for when, (adds, gone) in found.items()]
        )

    def value(self, cost: Cost, binding: Binding) -> Number | None:
        """The cost's value, or None where the problem leaves it undefined."""
        if isinstance(cost, LiftedLiteral):
            return self.model.values.get(cost.atom(binding))
        if not isinstance(cost, Arithmetic):
            return cost
        values = [self.value(operand, binding) for operand in cost.operands]
        defined = [value for value in values if value is not None]
        if len(defined) < len(values) or (cost.operator == "/" and 0 in defined[1:]):
            return None
        return reduce(_OPERATORS[cost.operator], defined)
