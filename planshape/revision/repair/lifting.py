"""From atoms about objects to literals about an action's parameters."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count, product

from planshape.pddl.model import And, Binding, LiftedLiteral, LiftedUpdate, Model, Parameter, Schema
from planshape.pddl.numeric import Expression
from planshape.pddl.syntax import Group
from planshape.revision.seen_atoms import supertypes


def liftings(
    model: Model, name: str, row: Sequence[str], binding: Binding, schema: Schema
) -> Iterator[tuple[str, ...]]:
    """The ways to write these arguments of a predicate or function in an action.

    Each object becomes a parameter that stands for it and has a type that fits, or stays as it is.
    """
    options = []
    for value, slot in zip(row, slots_of(model, name), strict=True):
        same = (each for each in schema.parameters if binding.get(each.name) == value)
        options.append([*(each.name for each in same if fits(model, each, slot)), value])
    return product(*options)


def slots_of(model: Model, name: str) -> tuple[Parameter, ...]:
    return model.predicates[name] if name in model.predicates else model.functions[name]


def fits(model: Model, parameter: Parameter, slot: Parameter) -> bool:
    return all(not supertypes(model, kind).isdisjoint(slot.types) for kind in parameter.types)


def fresh_name(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := stem + str(n) * (n > 1)) not in taken)


def increase(fluent: LiftedLiteral, amount: Expression = 1) -> LiftedUpdate:
    """An effect that raises a number, given as itself or as its rise."""
    term = LiftedLiteral(fluent.predicate.lstrip("+"), fluent.arguments)
    return LiftedUpdate((), And(), "increase", term, amount, Group(0, 0))
