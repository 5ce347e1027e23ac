"""Expansion: add the objects and initial facts that explain what the agent has done."""

from collections.abc import Iterable, Iterator, Sequence

from planshape.atoms import words
from planshape.pddl.literals import Literal, atom_of
from planshape.revision.abduction import Explanation
from planshape.revision.beliefs import Beliefs
from planshape.revision.constants import TIE_BREAK_TIME
from planshape.revision.evidence import Discovery
from planshape.revision.seen_labels import SeenLabels


def expand(beliefs: Beliefs, seen: SeenLabels, discoveries: list[Discovery]) -> list[Discovery]:
    """Accept the best explanation of each discovery. Returns those that wait to break a tie."""
    waiting = []
    for discovery in sorted(discoveries, key=lambda each: len(_by_facts(each))):
        options = _by_facts(discovery)
        merits = {facts: _plausibility(beliefs, facts) for facts in options}
        best, *tied = [facts for facts in options if merits[facts] == max(merits.values())]
        is_open = tied and not all(map(beliefs.holds, best))
        if is_open and beliefs.now.elapsed < discovery.time + TIE_BREAK_TIME:
            waiting.append(discovery)
        else:
            _accept(beliefs, seen, discovery, options[best], tied)
    return waiting


def _by_facts(discovery: Discovery) -> dict[tuple[Literal, ...], Explanation]:
    """The first explanation for each set of assumed facts."""
    options: dict[tuple[Literal, ...], Explanation] = {}
    for explanation in discovery.explanations:
        options.setdefault(tuple(sorted(explanation.assumed)), explanation)
    return options


def _plausibility(beliefs: Beliefs, facts: Sequence[Literal]) -> tuple[int, int, int]:
    """Prefer facts that are believed by now, then those never retracted, then those that use each
    object as some fact of the user's does."""
    retracted = {change.atom for change in beliefs.changes if change.kind == "contract"}
    roles = {role for atom in beliefs.original.init for role in _roles(atom)}
    novelties = sum(role not in roles for fact in facts for role in _roles(atom_of(fact)))
    return sum(map(beliefs.holds, facts)), -len(retracted.intersection(facts)), -novelties


def _roles(atom: str) -> Iterator[tuple[str, int, str]]:
    predicate, *row = words(atom)
    return ((predicate, place, name) for place, name in enumerate(row))


def _accept(
    beliefs: Beliefs,
    seen: SeenLabels,
    discovery: Discovery,
    explanation: Explanation,
    tied: Sequence[Sequence[Literal]],
) -> None:
    names = " then ".join(action.name for action in explanation.actions)
    evidence = f"at step {discovery.step:,}, {discovery.change}, as by {names}"
    uses = [(each.schema.parameters, words(each.name)[1:]) for each in explanation.actions]
    for predicate, *row in (words(atom_of(literal)) for literal in explanation.assumed):
        uses.append((beliefs.original.predicates[predicate], row))
    for parameters, row in uses:
        seen.narrow_types(parameters, row)
    declare(beliefs, seen, (name for _, row in uses for name in row), evidence)
    if tied:
        evidence += f"; {' '.join(tied[0])} would explain it as well"
    for literal in explanation.assumed:
        beliefs.accept(literal, evidence)
    for action in explanation.actions:
        for term in beliefs.original.cost_terms(action.schema):
            beliefs.guess_cost(term.atom(action.binding))


def declare(beliefs: Beliefs, seen: SeenLabels, names: Iterable[str], evidence: str) -> None:
    """Add those of the objects that are unknown, each with the most general type that fits."""
    for name in names:
        if name in seen.unknown_objects:
            beliefs.declare(name, seen.unknown_objects[name][0], evidence)
