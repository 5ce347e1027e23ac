"""Find the domain and the problem in two texts, and sort their sections by keyword."""

from collections import defaultdict
from typing import NamedTuple

from planshape.errors import did_you_mean
from planshape.pddl.source import Faults, Source
from planshape.pddl.syntax import SECTIONS, Group, Node, Word, parse
from planshape.pddl.vocabulary import UNSUPPORTED, refusal


class PddlDocument(NamedTuple):
    """One `(define ...)`, with its sections by keyword."""

    source: Source
    whole: Group
    name: str
    sections: defaultdict[str, list[Group]]

    def entries(self, keyword: str) -> list[Node]:
        return [entry for section in self.sections[keyword] for entry in section.rest]


def find_documents(
    first: Source, second: Source, faults: Faults
) -> tuple[PddlDocument, PddlDocument]:
    """The domain and the problem, whichever text holds which."""
    trees = [(source, parse(source, faults)) for source in (first, second)]
    faults.raise_any()
    found = [_definitions(source, nodes, faults) for source, nodes in trees]
    faults.raise_any()
    for domains, problems in (found, found[::-1]):
        if "domain" in domains and "problem" in problems:
            return domains["domain"], problems["problem"]
    ((kind, twin),) = found[1].items()
    wanted = "problem" if kind == "domain" else "domain"
    message = f"both texts define a {kind}; one must be a {wanted}"
    if first is second:
        message = f"this is only a {kind}; give a {wanted} too"
    faults.add(second, twin.whole.items[1], message)
    raise faults.error()


def _definitions(source: Source, nodes: list[Node], faults: Faults) -> dict[str, PddlDocument]:
    found: dict[str, PddlDocument] = {}
    for node in nodes:
        if isinstance(node, Group) and node.head == "in-package":
            continue
        title = node.items[1] if isinstance(node, Group) and node.rest else None
        if not (isinstance(node, Group) and node.head == "define" and isinstance(title, Group)):
            expected = "nothing after the definition" if found else "(define (domain NAME) ...)"
            faults.add(source, node, f"expected {expected}; comments start with ';'")
            break
        names = [word.text for word in title.rest if isinstance(word, Word)]
        if title.head not in SECTIONS or len(title.rest) != 1 or not names:
            faults.add(source, title, "expected (domain NAME) or (problem NAME)")
        elif title.head in found:
            faults.add(source, title, f"a second {title.head}; keep one to a file")
        else:
            found[title.head] = PddlDocument(source, node, names[0], defaultdict(list))
            _sort_sections(found[title.head], title.head, faults)
    if not nodes:
        faults.add(source, Word("", 0, 0), "the text is empty; expected (define ...)")
    return found


def _sort_sections(document: PddlDocument, kind: str, faults: Faults) -> None:
    for node in document.whole.items[2:]:
        keyword = node.head if isinstance(node, Group) else node.text
        if isinstance(node, Group) and keyword in SECTIONS[kind]:
            document.sections[keyword].append(node)
            continue
        if keyword in UNSUPPORTED:
            message = refusal(node, UNSUPPORTED[keyword], f"'{keyword}'").message
        elif isinstance(node, Word):
            message = f"expected a section in brackets, not '{keyword}'"
        else:
            hint = did_you_mean(keyword, SECTIONS[kind])
            hint = hint or f"; it takes {', '.join(SECTIONS[kind])}"
            message = f"a {kind} has no section '{keyword}'{hint}"
        faults.add(document.source, node, message)
