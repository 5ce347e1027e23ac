"""Brackets and words, each with its place in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from planshape import limits
from planshape.errors import InputError, LimitError
from planshape.pddl.source import Faults, Source

# A variable needs no space before it, nor a type after its dash. Byte-order marks and DOS's
# end-of-file mark survive when files are joined, and count as space.
_TOKEN = re.compile(r";[^\n]*|[()]|-(?=[^\W\d])|\??[^\s();?\ufeff\x1a]+|\?")
FENCE = re.compile(r"^[ \t]*(```|~~~)", re.MULTILINE)
"""The start or end of a block of code in Markdown."""
_DEFINITION = re.compile(r"^[ \t\ufeff`]*(?:pddl|lisp|<\w+>)?[ \t]*(?=\(\s*define\b)", re.I | re.M)
# What follows a definition that a spare bracket has cut short. It must not be skipped as prose.
_LEFTOVER = re.compile(r"\A[ \t]*[^\s;`<]|^[ \t]*(\)|\(?[ \t]*:[a-z]|\(.*\)\)[ \t]*$)", re.I | re.M)
_DECLARATIONS = (":requirements", ":types", ":constants", ":predicates", ":functions")
SECTIONS = {
    "domain": (*_DECLARATIONS, ":action", ":derived"),
    "problem": (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length"),
}
_SECTIONS = frozenset(SECTIONS["domain"] + SECTIONS["problem"])
UPDATES = ("increase", "decrease", "assign", "scale-up", "scale-down")
_NESTING = ("define", "and", "or", "imply", "exists", "forall", "when", *UPDATES)
ACTION_PARTS = (":parameters", ":precondition", ":effect")


@dataclass(slots=True)
class Word:
    text: str
    """In lower case."""
    start: int
    end: int


@dataclass(slots=True)
class Group:
    """A pair of brackets. `text[start:end]` includes them both."""

    start: int
    end: int
    items: list["Word | Group"] = field(default_factory=list)

    @property
    def head(self) -> str:
        """The first word, if the group starts with one."""
        return self.items[0].text if self.items and isinstance(self.items[0], Word) else ""

    @property
    def rest(self) -> list["Word | Group"]:
        return self.items[1:]


Node = Word | Group


def parse(source: Source, faults: Faults) -> list[Node]:
    """The top-level nodes. Unbalanced brackets are added to `faults`.

    Prose and Markdown around a definition are skipped, so a chat reply may be saved whole.
    """
    text = source.text
    if "\0" in text:
        raise InputError(f"{source.name} is not UTF-8 text; save it as UTF-8", source.name)
    starts = [found.end() for found in _DEFINITION.finditer(text)] or [0]
    if not FENCE.search(text, 0, starts[0]) and _LEFTOVER.search(f"\n{text[: starts[0]]}"):
        starts[0] = 0
    nodes: list[Node] = []
    for start, end in pairwise([*starts, len(text)]):
        fence = FENCE.search(text, start, end)
        nodes += _parse_part(source, start, fence.start() if fence else end, faults)
    return nodes


def _parse_part(source: Source, start: int, end: int, faults: Faults) -> list[Node]:
    top = Group(start, end)
    stack = [top]
    for token in _TOKEN.finditer(source.text, start, end):
        text = token[0]
        if text == "(":
            group = Group(token.start(), len(source.text))
            stack[-1].items.append(group)
            stack.append(group)
            if len(stack) > limits.NESTING + 1:
                message = f"brackets nest deeper than the limit of {limits.NESTING}"
                raise LimitError(source.point(group, message), source.name, source.line_of(group))
        elif text == ")":
            if len(stack) == 1:
                faults.add(source, *_closed_too_soon(top, Word(text, *token.span())))
                return []
            closed = stack.pop()
            closed.end = token.end()
            ends_definition = len(stack) == 1 and closed.head == "define"
            if ends_definition and not _LEFTOVER.search(source.text[closed.end : end]):
                break
        elif text[0] != ";" and (text := text.rstrip(",")):  # As in `a, b, c`.
            stack[-1].items.append(Word(text.lower(), token.start(), token.start() + len(text)))
    if len(stack) > 1:
        faults.add(source, *_left_open(source, stack))
    return top.items


def _opening(group: Group) -> Word:
    return Word("(", group.start, group.items[0].end if group.head else group.start + 1)


def _keywords(group: Group, depth: int = 1) -> Iterator[tuple[Word, Group, int]]:
    """Each keyword in reading order, with the group that holds it and that group's depth."""
    for item in group.items:
        if isinstance(item, Group):
            yield from _keywords(item, depth + 1)
        elif item.text in _SECTIONS or item.text in ACTION_PARTS:
            yield item, group, depth


def _left_open(source: Source, stack: list[Group]) -> tuple[Word, str]:
    """Locate a missing `)`: it belongs before the first keyword that is nested too deeply."""
    for keyword, _, depth in _keywords(stack[1]):
        if depth > 2:
            around = [stack[1]]
            while len(around) < depth - (keyword.text in _SECTIONS):
                inner = (item for item in around[-1].items if isinstance(item, Group))
                around.append(next(item for item in inner if item.end >= keyword.end))
            place = f"'{keyword.text}' on line {source.line_of(keyword)}"
            return _unclosed(around[-1], keyword.start, f"needs a ')' before {place}")
    return _unclosed(stack[-1], len(source.text), "is never closed; add a ')'")


def _unclosed(group: Group, before: int, complaint: str) -> tuple[Word, str]:
    """Report `group` as unclosed, unless an atom or a `not` in it has swallowed what follows."""
    waiting = [group]
    while waiting and (current := waiting.pop()).start < before:
        inner = [item for item in current.items if isinstance(item, Group)]
        is_atom = current.head[:1].isalpha() and current.head not in _NESTING
        if is_atom and len(inner) > (current.head == "not"):
            return _opening(current), "unbalanced brackets: this '(' is not closed; add a ')'"
        waiting += reversed(inner)
    return _opening(group), f"unbalanced brackets: this '(' {complaint}"


def _closed_too_soon(top: Group, extra: Word) -> tuple[Word, str]:
    """Locate a spare `)`: it ends the last section that is followed by something else."""
    first = next((item for item in top.items if isinstance(item, Group)), None)
    if first is not None and first.head == "define":
        body = first.items[1:] + [item for item in top.items if item.start >= first.end]
        for previous, item in pairwise(body):
            if not (isinstance(item, Group) and item.head in _SECTIONS):
                closer = Word(")", previous.end - 1, previous.end)
                return closer, "unbalanced brackets: this ')' ends its section too soon"
            if item.start >= first.end:
                extra = Word(")", first.end - 1, first.end)
                break
    return extra, "unbalanced brackets: one ')' too many, here or just before; remove it"
