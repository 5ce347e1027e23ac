"""Edit a domain's text, so that it has other actions."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from planshape.pddl.model import LiftedUpdate, Model, Parameter, Schema, leaves_in, literals_in
from planshape.pddl.sections import PddlDocument, find_documents
from planshape.pddl.source import Faults, Source
from planshape.pddl.splicing import (
    entries,
    indent_at,
    inserted,
    new_declaration,
    new_entry,
    spelt,
    without,
)
from planshape.pddl.syntax import ACTION_PARTS, Group, Node, Word
from planshape.pddl.vocabulary import typed_list
from planshape.pddl.writing import Part, parts_of, written_action


@lru_cache(maxsize=4)
def _parsed(domain: Source, problem: Source) -> PddlDocument:
    return find_documents(domain, problem, Faults())[0]


def constants_of(model: Model) -> frozenset[str]:
    declared = typed_list(_parsed(model.domain, model.problem).entries(":constants"))
    return frozenset(spelt(name) for name, _ in declared)


def place_of(model: Model, action: str, keyword: str = "") -> Node:
    """Where an action is written, or one of its parts. A new action goes after the last section."""
    domain = _parsed(model.domain, model.problem)
    if action not in model.schemas:
        return domain.whole.items[-1]
    section = _section(domain, action)
    return _part(section, keyword) or section


def objects_named(schema: Schema) -> set[str]:
    literals = [*literals_in(schema.precondition), *(x for e in schema.effects for x in e.literals)]
    return {term for each in literals for term in each.arguments if not term.startswith("?")}


def edited_domain(model: Model, schemas: Mapping[str, Schema], constants: Mapping[str, str]) -> str:
    """The domain's text, with these actions in place of its own, and these constants added."""
    editor = _Editor(model)
    for name, schema in schemas.items():
        if name not in model.schemas:
            editor.add_action(schema)
        elif schema is not model.schemas[name]:
            editor.edit_action(model.schemas[name], schema)
    for name in model.schemas.keys() - schemas.keys():
        editor.text = without(editor.text, _section(editor.domain, name))
    for name, kind in constants.items():
        editor.declare(name, kind)
    for requirement in sorted(_requirements(schemas) - _requirements(model.schemas)):
        editor.require(requirement)
    return editor.text


class _Editor:
    """Makes one small change at a time, and parses the text again after each."""

    def __init__(self, model: Model) -> None:
        self._model, self.text = model, model.domain.text

    @property
    def domain(self) -> PddlDocument:
        return _parsed(Source(self._model.domain.name, self.text), self._model.problem)

    def _insert(self, *insertions: tuple[int, str]) -> None:
        self.text = inserted(self.text, insertions)

    def _replace(self, node: Node, new: str) -> None:
        self.text = self.text[: node.start] + new + self.text[node.end :]

    def add_action(self, schema: Schema) -> None:
        offset, new = new_entry(self.text, self.domain.whole, written_action(schema))
        self._insert((offset, new if new.startswith("\n") else f"\n {new}"))

    def edit_action(self, old: Schema, new: Schema) -> None:
        original = _section(_parsed(self._model.domain, self._model.problem), old.name)
        for (keyword, had), has in zip(parts_of(old).items(), parts_of(new).values(), strict=True):
            added, gone = [text for text in has if text not in had], []
            for entry in _entries(original, keyword):
                inside = [text for text, part in had.items() if _is_in(part, entry)]
                if not all(text in has for text in inside):  # `(not (or a b))` has two parts.
                    gone.append(spelt(entry))
                    added += [text for text in inside if text in has]
            if keyword == ":parameters":
                self._add_parameters(old.name, added)
            else:
                self._edit_entries(old.name, keyword, gone, added)

    def _edit_entries(self, name: str, keyword: str, gone: list[str], added: list[str]) -> None:
        for text in gone:
            action = _section(self.domain, name)
            entry = next(each for each in _entries(action, keyword) if spelt(each) == text)
            if added or entry is _part(action, keyword):
                self._replace(entry, added.pop(0) if added else "(and)")
            else:
                self.text = without(self.text, entry)
        for text in added:
            if not (group := self._group(name, keyword)).items:
                self._replace(group, text)
            elif group.head == "and":
                self._insert(new_entry(self.text, group, text))
            else:
                self._insert((group.start, "(and "), (group.end, f" {text})"))

    def _add_parameters(self, name: str, added: Sequence[str]) -> None:
        for text in added:
            group = self._group(name, ":parameters")
            is_untyped = not all(types for _, types in typed_list(group.items))
            lead = " - object" * (is_untyped and " - " in text) + " " * bool(group.items)
            self._insert((group.items[-1].end if group.items else group.start + 1, lead + text))

    def _group(self, name: str, keyword: str) -> Group:
        """A part of an action, which is added if it is missing."""
        action = _section(self.domain, name)
        if group := _part(action, keyword):
            return group
        earlier = [_part(action, each) for each in ACTION_PARTS[: ACTION_PARTS.index(keyword)]]
        offset = max(each.end for each in (action.items[1], *earlier) if each)
        last = action.items[-2]
        own_line = "\n" in self.text[action.start : last.start]
        gap = f"\n{indent_at(self.text, last.start)}" if own_line else " "
        self._insert((offset, f"{gap}{keyword} ()"))
        return self._group(name, keyword)

    def declare(self, name: str, kind: str) -> None:
        if not (sections := self.domain.sections)[":constants"]:
            start = sections[":predicates"][0].start
            self._insert((start, f"(:constants)\n{indent_at(self.text, start)}"))
        self._insert(new_declaration(self.domain.sections[":constants"][0], name, kind))

    def require(self, requirement: str) -> None:
        stated = self.domain.entries(":requirements")
        if stated and {requirement, ":adl"}.isdisjoint(map(spelt, stated)):
            self._insert((stated[-1].end, f" {requirement}"))


def _section(domain: PddlDocument, name: str) -> Group:
    return next(each for each in domain.sections[":action"] if spelt(each.rest[0]) == name)


def _part(action: Group, keyword: str) -> Group | None:
    for word, group in zip(action.items, action.rest, strict=False):
        if isinstance(word, Word) and word.text == keyword and isinstance(group, Group):
            return group
    return None


def _entries(action: Group, keyword: str) -> list[Node]:
    return list(entries([group])) if (group := _part(action, keyword)) else []


def node_of(part: Part) -> Group | None:
    """Where a part of an action is written, if it was read from a text."""
    if isinstance(part, Parameter | LiftedUpdate):
        return getattr(part, "node", None)
    return next((leaf.node for leaf in leaves_in(part)), None)


def _is_in(part: Part, entry: Node) -> bool:
    node = node_of(part)
    return node is not None and entry.start <= node.start < entry.end


def _requirements(schemas: Mapping[str, Schema]) -> set[str]:
    literals = [each for schema in schemas.values() for each in literals_in(schema.precondition)]
    needs = {":equality" for each in literals if each.predicate == "="}
    return needs | {":negative-preconditions" for each in literals if not each.positive}
