"""Write parts of a model as PDDL."""

from typing import Literal

from planshape.pddl.model import (
    And,
    Exists,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    LiftedUpdate,
    Or,
    Parameter,
    Schema,
    conjuncts,
)
from planshape.pddl.numeric import Number, spell

Part = Parameter | Formula | LiftedUpdate
Keyword = Literal[":parameters", ":precondition", ":effect"]


def written(part: Part) -> str:
    """
    >>> written(Or((LiftedLiteral("at", ("?a",), False), LiftedComparison(">", "(fuel)", 2))))
    '(or (not (at ?a)) (> (fuel) 2))'
    """
    if isinstance(part, LiftedLiteral):
        return part.ground({})
    if isinstance(part, LiftedComparison):
        return f"({part.operator} {spell(part.left)} {spell(part.right)})"
    if isinstance(part, Parameter):
        kind = part.types[0] if len(part.types) == 1 else f"(either {' '.join(part.types)})"
        return part.name if kind == "object" else f"{part.name} - {kind}"
    if isinstance(part, LiftedUpdate):
        keyword, amount = part.operator.replace("scale", "scale-up"), part.amount
        if keyword == "increase" and isinstance(amount, Number) and amount < 0:
            keyword, amount = "decrease", -amount
        return f"({keyword} {written(part.fluent)} {spell(amount)})"
    if isinstance(part, And | Or):
        return f"({' '.join([type(part).__name__.lower(), *map(written, part.parts)])})"
    quantifier = "exists" if isinstance(part, Exists) else "forall"
    return f"({quantifier} ({_variables(part.parameters)}) {written(part.body)})"


def _variables(parameters: tuple[Parameter, ...]) -> str:
    """If some have a type, all get one, as a name without would take that of the next."""
    texts = list(map(written, parameters))
    is_typed = any(" - " in text for text in texts)
    return " ".join(
        f"{text} - object" if is_typed and " - " not in text else text for text in texts
    )


def parts_of(schema: Schema) -> dict[Keyword, dict[str, Part]]:
    """What can be edited in an action, by its text. Conditional effects are left out."""
    plain = [each for each in schema.effects if each[:2] == ((), And())]
    effects: list[Part] = [literal for each in plain for literal in each.literals]
    effects += [each for each in schema.updates if each[:2] == ((), And())]
    return {
        ":parameters": {written(each): each for each in schema.parameters},
        ":precondition": {written(each): each for each in conjuncts(schema.precondition)},
        ":effect": {written(each): each for each in effects},
    }


def written_action(schema: Schema) -> str:
    """An action that has no conditional effects."""
    parts = parts_of(schema)
    return (
        f"(:action {schema.name}\n"
        f"  :parameters ({_variables(schema.parameters)})\n"
        f"  :precondition ({' '.join(['and', *parts[':precondition']])})\n"
        f"  :effect ({' '.join(['and', *parts[':effect']])}))"
    )
