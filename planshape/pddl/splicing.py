"""Add to PDDL text and take from it as its author would, leaving comments and layout alone."""

from collections.abc import Iterable, Iterator, Sequence

from planshape.atoms import words
from planshape.pddl.syntax import Group, Node, Word
from planshape.pddl.vocabulary import typed_list

Insertion = tuple[int, str]


def spelt(node: Node) -> str:
    """The node in lower case, with single spaces and no comments."""
    return node.text if isinstance(node, Word) else f"({' '.join(map(spelt, node.items))})"


def entries(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes, with each `and` replaced by its parts."""
    for node in nodes:
        if isinstance(node, Group) and node.head == "and":
            yield from entries(node.rest)
        else:
            yield node


def inserted(text: str, insertions: Sequence[Insertion]) -> str:
    for offset, new in sorted(insertions, key=lambda insertion: insertion[0])[::-1]:
        text = text[:offset] + new + text[offset:]
    return text


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def indent_at(text: str, offset: int) -> str:
    lead = text[_line_start(text, offset) : offset]
    return lead[: len(lead) - len(lead.lstrip())]


def new_entry(text: str, group: Group, new: str) -> Insertion:
    """Place `new` after the last entry with its predicate, on its own line if that has one."""
    alike = [node for node in group.rest if isinstance(node, Group) and node.head == words(new)[0]]
    anchor = (alike or group.items)[-1]
    if _line_start(text, anchor.start) <= group.start:
        return anchor.end, f" {new}"
    end = _line_end(text, anchor.end)
    last = [node for node in group.items if node.start < end][-1]
    offset = end if last.end <= end < group.end else last.end
    return offset, f"\n{new}".replace("\n", f"\n{indent_at(text, anchor.start)}")


def new_declaration(section: Group, name: str, kind: str) -> Insertion:
    """Place an object or a constant after the last of its type."""
    declared = [(entry, [each.text for each in types]) for entry, types in typed_list(section.rest)]
    if alike := [entry for entry, types in declared if (types or ["object"]) == [kind]]:
        return alike[-1].end, f" {name}"
    # At the front, as names without a type would take this one's if it followed them.
    typed = f" {name} - {kind}" if kind != "object" or declared else f" {name}"
    return section.items[0].end, typed


def without(text: str, node: Node) -> str:
    """The text less the node, and less its line if nothing else is on it."""
    start, end = _line_start(text, node.start), _line_end(text, node.end)
    lead, rest = text[start : node.start], text[node.end : end]
    if lead.strip():
        return text[:start] + lead.rstrip() + (rest[:1] not in " \t)") * " " + text[node.end :]
    if not rest.strip():
        return text[:start] + text[end + 1 :]
    line_above = text[_line_start(text, start - 1) : start]
    if rest.lstrip().startswith(")") and line_above.strip() and ";" not in line_above:
        return text[:start].rstrip() + rest.lstrip() + text[end:]
    return text[: node.start] + rest.lstrip() + text[end:]
