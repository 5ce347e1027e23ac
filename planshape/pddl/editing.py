"""Edit a problem's text: its objects, facts, numbers and goal."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from planshape.pddl.model import And, Formula, Model, conjuncts, leaves_in
from planshape.pddl.numeric import Values, spell, value_atom
from planshape.pddl.sections import PddlDocument, find_documents
from planshape.pddl.source import Faults, Source
from planshape.pddl.splicing import (
    Insertion,
    entries,
    indent_at,
    inserted,
    new_declaration,
    new_entry,
    spelt,
    without,
)
from planshape.pddl.syntax import Group, Node


class Edit(NamedTuple):
    """Entries to add to a section, and to remove from it, as `spelt` writes them."""

    added: Sequence[str] = ()
    removed: Sequence[str] = ()


def _parsed(model: Model, text: str) -> PddlDocument:
    return find_documents(model.domain, Source(model.problem.name, text), Faults())[1]


def goal_parts(model: Model) -> dict[str, Formula]:
    """Each part of the goal as the user wrote it, with what it means."""
    parts: dict[str, Formula] = {}
    for node in entries(_parsed(model, model.problem.text).entries(":goal")):
        inside = [
            part
            for part in conjuncts(model.goal)
            if any(a.node and node.start <= a.node.start < node.end for a in leaves_in(part))
        ]
        parts[spelt(node)] = And(tuple(inside))
    return parts


def names_outside_init(model: Model) -> set[str]:
    """Every word of the domain and of the goal. An object among them cannot be removed."""
    domain, problem = find_documents(model.domain, model.problem, Faults())
    text = " ".join(map(spelt, [domain.whole, *problem.entries(":goal")]))
    return set(re.findall(r"[^ ()]+", text))


def edited(
    model: Model, init: Edit, goal: Edit, objects: Mapping[str, str | None], values: Values
) -> str:
    """The problem's text, edited. `objects` maps each new one to its type, or one to go to None."""
    declared = {name: kind for name, kind in objects.items() if kind}
    undefined = [value_atom(*each) for each in values.items() if each[0] not in model.values]
    init = init._replace(added=[*init.added, *undefined])
    problem = _parsed(model, _with_values(model, values))
    if prepared := _missing_structure(problem, bool(declared), bool(init.added), any(goal)):
        problem = _parsed(model, inserted(problem.source.text, prepared))
    typed_first = sorted(declared, key=lambda name: declared[name] == "object")
    text, sections = problem.source.text, problem.sections
    insertions = [new_declaration(sections[":objects"][0], n, declared[n]) for n in typed_first]
    insertions += [new_entry(text, sections[":init"][0], new) for new in init.added]
    insertions += [new_entry(text, _conjunction(problem), new) for new in goal.added]
    # New entries go in first, so that each takes the place of the one that it replaces.
    problem = _parsed(model, inserted(text, insertions))
    unwanted = {":init": {*init.removed, *(f"(not {new})" for new in init.added)}}
    unwanted[":goal"] = set(goal.removed)
    gone = [
        node
        for keyword, spellings in unwanted.items()
        for node in entries(problem.entries(keyword))
        if spelt(node) in spellings
    ]
    gone += _declarations(problem, objects.keys() - declared.keys())
    text = problem.source.text
    for node in sorted(gone, key=lambda node: -node.start):
        text = without(text, node)
    return text


def _with_values(model: Model, values: Values) -> str:
    """The problem's text, with the numbers that differ written over the old ones."""
    text = model.problem.text
    for node in reversed([*entries(_parsed(model, text).entries(":init"))]):
        if isinstance(node, Group) and node.head == "=":
            name, number = node.rest
            fluent = f"({spelt(name).strip('()')})"
            if fluent in values and values[fluent] != model.values[fluent]:
                text = text[: number.start] + spell(values[fluent]) + text[number.end :]
    return text


def _missing_structure(
    problem: PddlDocument, objects: bool, init: bool, goal: bool
) -> list[Insertion]:
    """Add the missing sections that are about to be edited, and wrap a lone goal in `and`."""
    text, sections = problem.source.text, problem.sections
    insertions = []
    for keyword, wanted in ((":objects", objects), (":init", init)):
        if wanted and not sections[keyword]:
            start = (sections[":init"] or sections[":goal"])[0].start
            insertions.append((start, f"({keyword})\n{indent_at(text, start)}"))
    parts = sections[":goal"][0].rest
    if goal and not (len(parts) == 1 and isinstance(parts[0], Group) and parts[0].head == "and"):
        first, last = sections[":goal"][0].items[0], sections[":goal"][0].items[-1]
        insertions += [(first.end, " (and"), (last.end, ")")]
    return insertions


def _conjunction(problem: PddlDocument) -> Group:
    conjunction = problem.entries(":goal")[0]
    assert isinstance(conjunction, Group)
    return conjunction


def _declarations(problem: PddlDocument, names: set[str]) -> Iterator[Node]:
    """The words that declare these objects, and the type of a list that they leave empty."""
    for section in problem.sections[":objects"]:
        nodes, kept = iter(section.rest), False
        for node in nodes:
            if spelt(node) == "-":
                kind = next(nodes)
                yield from () if kept else (node, kind)
                kept = False
            elif spelt(node) in names:
                yield node
            else:
                kept = True
