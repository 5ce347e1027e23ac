"""Find a plan's actions in a text: a plain list, a planner's whole output, or a chat reply."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from planshape.pddl.syntax import FENCE, Group, Word

_NEW_PLAN = re.compile(
    r"(solution|plan) (found|computed)|found (\w+ )?plan|better plan", re.IGNORECASE
)
"""What planners print before a plan. One that improves its plan prints several."""
_IGNORED = re.compile(r"\[[^]\n]*]|;.*|`|\*\*|^\s*[-*•]\s")
"""Durations, times in a log, comments and Markdown."""
_NUMBERING = re.compile(r"\s*(step\s*)?\d+(\.\d+)?\s*[:.)](?!\d)", re.IGNORECASE)
_COST = re.compile(r"(?<=[^\s)])\s+\(\d+\)\s*$")
"""Fast Downward's log has `take key (1)`."""
_BRACKETED = re.compile(r"\s*(\([^()]*\))[\s,]*")
_ACTION = re.compile(r"[^\s(),][^()\n]*(\([^()]*\))?|\([^()]*\)|[()]")
_WORD = re.compile(r"[^\s()]*[^\s(),]")
_ARGUMENT = re.compile(r"[^\s(),]+")
_PROSE = re.compile(r"[:!?=#]|\.\s*$")
_REPEATS = re.compile(r"\s*[x×*]\s*([1-9]\d{0,3})\b")
"""As in `(chop) x 5`."""
_LIST = re.compile(r"\s*\[[^][]*]\s*")
_LIST_PUNCTUATION = re.compile(r"""[]["']|,(?![^()]*\))""")
"""A JSON or Python list is read as one action to a line."""
_PLAIN = (False, False, False)


class _Line(NamedTuple):
    start: int
    style: tuple[bool, bool, bool]
    """Whether it is numbered, starts with a bracket, and ends with a cost."""
    is_prose: bool
    actions: list[Group]


def find_actions(
    text: str, is_valid: Callable[[Group], bool], is_typo: Callable[[Group], bool]
) -> list[Group] | None:
    """The actions of the last plan in the text, or None if it has words but no action.

    A line counts if it is a valid action, if it is written as the valid ones are, or if it seems to
    be a mistyped one. So a log is skipped, and a mistake is kept for the caller to report.
    """
    if _LIST.fullmatch(text):
        text = _LIST_PUNCTUATION.sub("\n", text)
    every = list(_lines(text))
    valid = {line.start for line in every if all(map(is_valid, line.actions))}
    fences = [fence.start() for fence in FENCE.finditer(text)] + [len(text)]
    blocks = [range(*pair) for pair in zip(fences[::2], fences[1::2], strict=False)]
    blocks = [block for block in blocks if any(start in block for start in valid)]
    last = max(valid, default=0)
    first = max((found.end() for found in _NEW_PLAN.finditer(text, 0, last)), default=0)
    lines = [line for line in every if line.start >= first]
    lines = [line for line in lines if any(line.start in block for block in blocks)] or lines
    styles = {line.style for line in lines if line.start in valid} or {line.style for line in lines}
    found = [
        action
        for line in lines
        if line.start in valid
        or (line.style in styles and not (line.style == _PLAIN and line.is_prose))
        or (not line.is_prose and is_typo(line.actions[0]))
        for action in line.actions
    ]
    return found if found or not every else None


def actions_in(text: str) -> list[Group]:
    """Every line's actions, for a text that holds nothing else."""
    return [action for line in _lines(text) for action in line.actions]


def _lines(text: str) -> Iterator[_Line]:
    for match in re.finditer(".+", text):
        line = _IGNORED.sub(_blank, match[0])
        if numbering := _NUMBERING.match(line):
            line = _blank(numbering) + line[numbering.end() :]
        line, costs = _COST.subn("", line)
        spans = list(_spans(line))
        # FF ends some plans with an action of its own.
        if spans and not FENCE.match(match[0]) and line.split() != ["REACH-GOAL"]:
            style = bool(numbering), line[spans[0][0]] == "(", bool(costs)
            actions = [_group(line, *span, match.start()) for span in spans]
            if repeats := _REPEATS.match(line, spans[-1][1]):
                actions += actions[-1:] * (int(repeats[1]) - 1)
            yield _Line(match.start(), style, bool(_PROSE.search(line)), actions)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _spans(line: str) -> Iterator[tuple[int, int]]:
    """Where each action is. After actions in brackets, the rest of the line is a remark."""
    position = 0
    while found := _BRACKETED.match(line, position):
        yield found.span(1)
        position = found.end()
    if not position or line[position:].startswith(("(", ")")):
        yield from (found.span() for found in _ACTION.finditer(line, position))


def _group(line: str, start: int, end: int, offset: int) -> Group:
    found = (_WORD if line[start] == "(" else _ARGUMENT).finditer(line, start, end)
    words = [Word(word[0].lower(), offset + word.start(), offset + word.end()) for word in found]
    return Group(offset + start, offset + end, [*words])
