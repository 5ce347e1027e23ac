"""Edits to a model: making them, finding those between two models, and what each costs."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import Any

from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.model import (
    And,
    Effect,
    LiftedComparison,
    LiftedLiteral,
    LiftedUpdate,
    Model,
    Schema,
    conjuncts,
)
from planshape.pddl.numeric import Fluent, Number, value_atom
from planshape.pddl.writing import Keyword, Part, parts_of, written, written_action
from planshape.revision.constants import COSTS
from planshape.revision.record import Section, describe
from planshape.revision.repair.truth import Truth

_SECTIONS: dict[Keyword, Section] = {
    ":parameters": "parameter",
    ":precondition": "precondition",
    ":effect": "effect",
}


@dataclass(frozen=True)
class Edit:
    """One entry added to a section, or removed from it."""

    section: Section
    adds: bool
    text: str
    action: str = ""
    item: Any = field(default=None, compare=False, repr=False)
    """What the text means: a part of an action, an action, or a fluent with its value."""

    def __str__(self) -> str:
        return describe(self.adds, self.section, self.text, self.action)

    @property
    def inverse(self) -> "Edit":
        return replace(self, adds=not self.adds)


def fact_edit(literal: Literal) -> Edit:
    """The edit that makes the literal true at the start."""
    return Edit("init", not is_negative(literal), atom_of(literal))


def value_edit(fluent: Fluent, value: Number) -> Edit:
    return Edit("init", True, value_atom(fluent, value), item=(fluent, value))


def part_edit(section: Section, adds: bool, part: Part, action: str) -> Edit:
    return Edit(section, adds, written(part), action, part)


def action_edit(schema: Schema) -> Edit:
    return Edit("action", True, " ".join(written_action(schema).split()), schema.name, schema)


def applied(model: Model, edits: Iterable[Edit]) -> Model:
    init, values, schemas = dict(model.init), dict(model.values), dict(model.schemas)
    for edit in edits:
        if edit.section == "action" and edit.adds:
            schemas[edit.action] = edit.item
        elif edit.section == "action":
            del schemas[edit.action]
        elif edit.action:
            schemas[edit.action] = _edited(schemas[edit.action], edit)
        elif edit.item and edit.adds:
            values[edit.item[0]] = edit.item[1]
        elif edit.item:
            values = {fluent: n for fluent, n in values.items() if (fluent, n) != edit.item}
        elif edit.adds:
            init.setdefault(edit.text, model.sections["define"])
        else:
            init.pop(edit.text, None)
    return replace(model, init=init, values=values, schemas=schemas)


def _edited(schema: Schema, edit: Edit) -> Schema:
    def changed(parts: Iterable[Any]) -> tuple[Any, ...]:
        others = (each for each in parts if written(each) != edit.text)
        return (*others, edit.item) if edit.adds else tuple(others)

    if edit.section == "parameter":
        return schema._replace(parameters=changed(schema.parameters))
    if edit.section == "precondition":
        return schema._replace(precondition=And(changed(conjuncts(schema.precondition))))
    if isinstance(edit.item, LiftedUpdate):
        return schema._replace(updates=changed(schema.updates))
    plain = [each for each in schema.effects if each[:2] == ((), And())]
    literals = changed(literal for each in plain for literal in each.literals)
    others = (each for each in schema.effects if each not in plain)
    return schema._replace(effects=(Effect((), And(), literals), *others))


def edits_between(old: Model, new: Model) -> list[Edit]:
    edits = [fact_edit(atom).inverse for atom in old.init if atom not in new.init]
    edits += [fact_edit(atom) for atom in new.init if atom not in old.init]
    for fluent, value in new.values.items():
        if (earlier := old.values.get(fluent)) != value:
            edits += [] if earlier is None else [value_edit(fluent, earlier).inverse]
            edits.append(value_edit(fluent, value))
    for name, schema in old.schemas.items():
        if name not in new.schemas:
            edits.append(Edit("action", False, name, name, schema))
        elif new.schemas[name] is not schema:
            had, has = parts_of(schema), parts_of(new.schemas[name])
            for keyword, section in _SECTIONS.items():
                for adds, own, other in (False, had, has), (True, has, had):
                    parts = (
                        part for text, part in own[keyword].items() if text not in other[keyword]
                    )
                    edits += (part_edit(section, adds, part, name) for part in parts)
    return edits + [action_edit(each) for n, each in new.schemas.items() if n not in old.schemas]


def cost(edit: Edit, model: Model, truth: Truth) -> float:
    """How unlikely it is that a model needs this edit. `model` is the edited one."""
    if edit.section == "init":  # A missing door is likelier than a gate whose key was at hand.
        return COSTS.fact + COSTS.tie * edit.adds * edit.text.count(" ")
    if edit.section == "action":
        size = len(parts_of(edit.item)[":effect"]) + len(edit.item.parameters)
        return COSTS.action + edit.adds * size * COSTS.part_of_action
    if not edit.adds:
        return COSTS.proven_removal if truth.is_complete else COSTS.removal
    if edit.section == "precondition":
        return precondition_cost(edit.item, model.schemas[edit.action], truth.constants)
    if edit.section == "effect":
        return COSTS.effect + naming_cost(getattr(edit.item, "arguments", ()), truth.constants)
    return COSTS.parameter


def precondition_cost(part: Part, schema: Schema, constants: Container[str]) -> float:
    if not isinstance(part, LiftedLiteral):
        return COSTS.precondition
    effects = (literal for each in schema.effects for literal in each.literals)
    if part.positive and replace(part, positive=False) in effects:
        return COSTS.deleted_precondition
    return (
        COSTS.precondition
        + COSTS.negation * (not part.positive)
        + COSTS.tie * runs_backwards(part, schema)
        + naming_cost(part.arguments, constants)
    )


def runs_backwards(part: Part, schema: Schema) -> bool:
    """Whether it reads as `(road ?to ?from)` does, which fits wherever roads go both ways."""
    effects = [literal for each in schema.effects for literal in each.literals]
    moves = [
        {*zip(old.arguments, new.arguments, strict=True)}
        for old, new in product(effects, repeat=2)
        if old.predicate == new.predicate and new.positive and not old.positive
    ]
    move = max(moves, key=len, default=set())  # (at ?player ?to), and not (clear ?from).
    pairs = combinations(getattr(part, "arguments", ()), 2)
    return any(first != second and (second, first) in move for first, second in pairs)


def naming_cost(terms: Iterable[str], constants: Container[str]) -> float:
    names = [term for term in terms if not term.startswith("?")]
    return sum(COSTS.constant if name in constants else COSTS.object for name in names)


def can_undo(edit: Edit, model: Model) -> bool:
    """Numbers are corrected on evidence of their own, and a parameter stays while it is used."""
    if edit.section == "parameter":
        parts = parts_of(model.schemas[edit.action])
        return not any(edit.item.name in re.split("[ ()]", x) for x in parts[":precondition"])
    return not is_about_numbers(edit)


def is_about_numbers(edit: Edit) -> bool:
    is_value = edit.section == "init" and edit.item is not None
    return is_value or isinstance(edit.item, LiftedUpdate | LiftedComparison)
