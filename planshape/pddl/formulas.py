"""Read conditions, effects and numeric expressions."""

from collections.abc import Iterable

from planshape.pddl.model import (
    And,
    Effect,
    Exists,
    Forall,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    LiftedUpdate,
    Or,
    Parameter,
)
from planshape.pddl.numeric import (
    OPERATIONS,
    OPPOSITES,
    RELATIONS,
    Arithmetic,
    Expression,
    number_of,
    times,
    total,
)
from planshape.pddl.syntax import UPDATES, Group, Node, Word
from planshape.pddl.vocabulary import (
    UNSUPPORTED,
    MisreadError,
    Scope,
    Vocabulary,
    as_group,
    refusal,
)

LONGEST_NUMBER = 64
"""Characters. Any number then fits a float, as reports and outside planners need."""
_USAGE = {
    "not": "(not CONDITION)",
    "imply": "(imply CONDITION CONDITION)",
    "exists": "(exists (VARIABLES) CONDITION)",
    "forall": "(forall (VARIABLES) BODY)",
    "when": "(when CONDITION EFFECT)",
    **{relation: f"({relation} A B)" for relation in RELATIONS},
    **{update: f"({update} (FUNCTION) AMOUNT)" for update in UPDATES},
}


def operands(group: Group) -> list[Node]:
    if len(group.rest) != (1 if group.head == "not" else 2):
        is_logical = group.head not in (*RELATIONS, *UPDATES)
        hint = "; join several parts with (and ...)" if is_logical and len(group.rest) > 1 else ""
        raise MisreadError(group.items[0], f"expected {_USAGE[group.head]}{hint}")
    return group.rest


def join(kind: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    flat = [each for part in parts for each in (part.parts if isinstance(part, kind) else [part])]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def read_condition(names: Vocabulary, node: Node, scope: Scope, positive: bool = True) -> Formula:
    """The condition, or its negation, with each `not` moved in to the atoms."""
    both, either = (And, Or) if positive else (Or, And)
    with names.recovering:
        group = as_group(node, "a condition")
        head = group.head
        if head in ("and", "or") or not group.items:
            parts = [read_condition(names, part, scope, positive) for part in group.rest]
            return join(either if head == "or" else both, parts)
        if head == "not":
            return read_condition(names, operands(group)[0], scope, not positive)
        if head == "imply":
            premise, conclusion = operands(group)
            unless = read_condition(names, premise, scope, not positive)
            return join(either, [unless, read_condition(names, conclusion, scope, positive)])
        if head in ("exists", "forall"):
            variables, body = operands(group)
            parameters, inner = names.bind(as_group(variables, "variables").items, scope)
            quantifier = Forall if (head == "forall") == positive else Exists
            return quantifier(parameters, read_condition(names, body, inner, positive))
        if head == "=" and not any(_is_numeric(names, side) for side in group.rest):
            terms = tuple(names.term(side, scope) for side in operands(group))
            return LiftedLiteral("=", terms, positive, group)
        if head in RELATIONS and names.is_keyword(group, RELATIONS):
            return _comparison(names, group, scope, positive)
        return names.literal(group, scope, positive)
    return And()


def _is_numeric(names: Vocabulary, node: Node) -> bool:
    if isinstance(node, Group):
        return True
    is_number = node.text in names.functions or number_of(node.text) is not None
    return is_number and node.text not in names.objects


def _comparison(names: Vocabulary, group: Group, scope: Scope, positive: bool) -> Formula:
    """`not` turns the relation round: in PDDL 2.1 an undefined value fails the test either way."""
    left, right = (read_expression(names, side, scope) for side in operands(group))
    relations = [group.head] if positive else OPPOSITES.get(group.head, "< >").split()
    return join(Or, [LiftedComparison(each, left, right, group) for each in relations])


def read_function(names: Vocabulary, node: Node, scope: Scope) -> LiftedLiteral:
    """A function's term. One without arguments may go without brackets."""
    group = node if isinstance(node, Group) else Group(node.start, node.end, [node])
    if group.head not in names.functions:
        if group.head == "reward":
            raise refusal(group, "probabilistic", "'reward', which :functions does not declare")
        if group.head == "is-violated":
            raise refusal(group, UNSUPPORTED[group.head], "'is-violated'")
        if group.head in names.predicates:
            advice = "to give it a number, declare it in :functions"
            raise MisreadError(group, f"'{group.head}' is a predicate; {advice}")
    arguments = names.arguments(group, scope, names.functions, "function")
    return LiftedLiteral(group.head, arguments, node=group)


def read_expression(names: Vocabulary, node: Node, scope: Scope) -> Expression:
    if isinstance(node, Word) and node.text not in names.functions:
        if node.text in ("#t", "?duration"):
            raise refusal(node, "temporal", f"'{node.text}'")
        if len(node.text) > LONGEST_NUMBER or (number := number_of(node.text)) is None:
            expected = "a number, such as 2 or 0.5, or a function in brackets"
            raise MisreadError(node, f"expected {expected}, not '{node.text:.80}'")
        return number
    if isinstance(node, Word) or node.head not in OPERATIONS:
        return read_function(names, node, scope).atom({})
    parts = tuple([read_expression(names, each, scope) for each in node.rest])
    if node.head == "-" and len(parts) == 1:
        return times(-1, parts[0])
    if len(parts) < 2:
        raise MisreadError(node.items[0], f"expected ({node.head} A B)")
    return Arithmetic(node.head, parts)


def _simplest_update(keyword: str, fluent: str, amount: Expression) -> tuple[str, Expression]:
    """The update as `increase`, `assign` or `scale`. Adding to the old value is an increase."""
    match keyword, amount:
        case "decrease", _:
            return "increase", times(-1, amount)
        case "scale-up", _:
            return "scale", amount
        case "scale-down", _:
            return "scale", Arithmetic("/", (1, amount))
        case "assign", Arithmetic("+", parts) if parts.count(fluent) == 1:
            return "increase", total(part for part in parts if part != fluent)
        case "assign", Arithmetic("-", parts) if parts[0] == fluent:
            return "increase", times(-1, total(parts[1:]))
    return keyword, amount


class EffectReader:
    """Flattens an action's nested effect into effects on atoms, and updates of fluents."""

    def __init__(self, names: Vocabulary) -> None:
        self._names = names
        self._literals: dict[tuple[tuple[Parameter, ...], Formula], list[LiftedLiteral]] = {}
        self.updates: list[LiftedUpdate] = []

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(Effect(*context, tuple(found)) for context, found in self._literals.items())

    def read(self, node: Node, scope: Scope, over: tuple[Parameter, ...], when: Formula) -> None:
        names = self._names
        with names.recovering:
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
            elif names.is_keyword(group, UPDATES):
                target, value = operands(group)
                fluent = read_function(names, target, scope)
                amount = read_expression(names, value, scope)
                operator, amount = _simplest_update(group.head, fluent.atom({}), amount)
                self.updates.append(LiftedUpdate(over, when, operator, fluent, amount, group))
            else:
                self._literals.setdefault((over, when), []).append(self._literal(group, scope))

    def _literal(self, group: Group, scope: Scope) -> LiftedLiteral:
        positive = group.head != "not"
        atom = group if positive else as_group(operands(group)[0], "an atom")
        if atom.head == "=":
            raise MisreadError(atom, "'=' is a test; to set a number, write (assign (F) AMOUNT)")
        if atom.head in self._names.derived:
            raise MisreadError(atom, f"'{atom.head}' is derived, so no effect can change it")
        return self._names.literal(atom, scope, positive)
