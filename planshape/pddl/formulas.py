"""Read conditions, effects and costs."""

import re
from collections.abc import Iterable
from fractions import Fraction

from planshape.pddl.model import (
    And,
    Arithmetic,
    Cost,
    Effect,
    Exists,
    Forall,
    Formula,
    LiftedLiteral,
    Number,
    Or,
    Parameter,
)
from planshape.pddl.syntax import Group, Node, Word
from planshape.pddl.vocabulary import MisreadError, Scope, Vocabulary, as_group, refusal

_NUMBER = re.compile(r"-?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d{1,2})?", re.ASCII)
_USAGE = {
    "not": "(not CONDITION)",
    "imply": "(imply CONDITION CONDITION)",
    "exists": "(exists (VARIABLES) CONDITION)",
    "forall": "(forall (VARIABLES) BODY)",
    "when": "(when CONDITION EFFECT)",
    "=": "(= A B)",
    "increase": "(increase (total-cost) COST)",
}


def operands(group: Group) -> list[Node]:
    if len(group.rest) != (1 if group.head == "not" else 2):
        hint = "; join several parts with (and ...)" if len(group.rest) > 1 else ""
        raise MisreadError(group.items[0], f"expected {_USAGE[group.head]}{hint}")
    return group.rest


def join(kind: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    flat = [each for part in parts for each in (part.parts if isinstance(part, kind) else [part])]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def read_condition(names: Vocabulary, node: Node, scope: Scope, positive: bool = True) -> Formula:
    """The condition, or its negation, with each `not` moved in to the atoms."""
    both, either = (And, Or) if positive else (Or, And)
    with names.recovering():
        group = as_group(node, "a condition")
        if group.head in ("and", "or") or not group.items:
            parts = [read_condition(names, part, scope, positive) for part in group.rest]
            return join(either if group.head == "or" else both, parts)
        if group.head == "not":
            return read_condition(names, operands(group)[0], scope, not positive)
        if group.head == "imply":
            premise, conclusion = operands(group)
            unless = read_condition(names, premise, scope, not positive)
            return join(either, [unless, read_condition(names, conclusion, scope, positive)])
        if group.head in ("exists", "forall"):
            variables, body = operands(group)
            parameters, inner = names.bind(as_group(variables, "variables").items, scope)
            quantifier = Forall if (group.head == "forall") == positive else Exists
            return quantifier(parameters, read_condition(names, body, inner, positive))
        if group.head == "=":
            return _equality(names, group, scope, positive)
        return names.literal(group, scope, positive)
    return And()


def _equality(names: Vocabulary, group: Group, scope: Scope, positive: bool) -> LiftedLiteral:
    if any(isinstance(side, Group) for side in group.rest):
        raise refusal(group, "numeric", "a condition on a function")
    terms = tuple(names.term(side, scope) for side in operands(group))
    return LiftedLiteral("=", terms, positive, group)


def read_number(word: Word) -> Number:
    if not _NUMBER.fullmatch(word.text):
        raise MisreadError(word, f"expected a number, such as 2 or 0.5, not '{word.text}'")
    value = Fraction(word.text)
    if value < 0:
        raise MisreadError(word, f"a cost cannot be negative, as {word.text} is")
    return value.numerator if value.denominator == 1 else value


def read_function(names: Vocabulary, node: Node, scope: Scope) -> LiftedLiteral:
    """A function's term. One without arguments may go without brackets."""
    group = node if isinstance(node, Group) else Group(node.start, node.end, [node])
    arguments = names.arguments(group, scope, names.functions, "function")
    return LiftedLiteral(group.head, arguments, node=group)


def _read_cost(names: Vocabulary, node: Node, scope: Scope) -> Cost:
    if isinstance(node, Word) and node.text not in names.functions:
        return read_number(node)
    if isinstance(node, Group) and node.head in ("+", "-", "*", "/") and len(node.rest) > 1:
        return Arithmetic(node.head, tuple([_read_cost(names, each, scope) for each in node.rest]))
    term = read_function(names, node, scope)
    if term.predicate == "total-cost":
        raise refusal(node, "numeric", "a cost that depends on total-cost")
    return term


class EffectReader:
    """Flattens an action's nested effect into a list of effects and a cost."""

    def __init__(self, names: Vocabulary) -> None:
        self._names = names
        self._literals: dict[tuple[tuple[Parameter, ...], Formula], list[LiftedLiteral]] = {}
        self._costs: list[Cost] = []

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(Effect(*context, tuple(found)) for context, found in self._literals.items())

    @property
    def cost(self) -> Cost:
        if len(self._costs) > 1:
            return Arithmetic("+", tuple(self._costs))
        return self._costs[0] if self._costs else 0

    def read(self, node: Node, scope: Scope, over: tuple[Parameter, ...], when: Formula) -> None:
        names = self._names
        with names.recovering():
            group = as_group(node, "an effect")
            if group.head == "and" or not group.items:
                for part in group.rest:
                    self.read(part, scope, over, when)
            elif group.head == "forall":
                variables, body = operands(group)
                parameters, inner = names.bind(as_group(variables, "variables").items, scope)
                self.read(body, inner, over + parameters, when)
            elif group.head == "when":
                premise, body = operands(group)
                condition = join(And, [when, read_condition(names, premise, scope)])
                self.read(body, scope, over, condition)
            elif self._is_increase(group):
                self._add_cost(group, scope, always=not over and when == And())
            else:
                self._literals.setdefault((over, when), []).append(self._literal(group, scope))

    def _is_increase(self, group: Group) -> bool:
        nested = any(isinstance(node, Group) for node in group.rest)
        return group.head == "increase" and (nested or "increase" not in self._names.predicates)

    def _add_cost(self, group: Group, scope: Scope, always: bool) -> None:
        target, amount = operands(group)
        name = target.head if isinstance(target, Group) else target.text
        if name == "reward":
            raise refusal(group, "probabilistic", "'increase' of reward")
        if read_function(self._names, target, scope).predicate != "total-cost":
            raise refusal(group, "numeric", f"'increase' of '{name}'; only total-cost may change")
        if not always:
            raise refusal(group, "numeric", "a cost inside 'when' or 'forall'")
        self._costs.append(_read_cost(self._names, amount, scope))

    def _literal(self, group: Group, scope: Scope) -> LiftedLiteral:
        positive = group.head != "not"
        atom = group if positive else as_group(operands(group)[0], "an atom")
        if atom.head in self._names.derived:
            raise MisreadError(atom, f"'{atom.head}' is derived, so no effect can change it")
        return self._names.literal(atom, scope, positive)
