"""Expansion: add the objects and initial facts that explain what the agent has achieved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from planshape.atoms import words
from planshape.pddl.literals import Literal, atom_of
from planshape.pddl.model import terms_in
from planshape.revision.abduction import Explanation
from planshape.revision.beliefs import Beliefs
from planshape.revision.evidence import Puzzle
from planshape.revision.perception import Perception

WAIT_FOR_TIE_BREAK = 20
"""Ticks for which rival explanations wait, in case more experience tells them apart."""


def expand(beliefs: Beliefs, perception: Perception, puzzles: Sequence[Puzzle]) -> list[Puzzle]:
    """Accept the best explanation of each puzzle, and return those that must wait."""
    votes = Counter(facts for puzzle in puzzles for facts in _rivals(puzzle))
    waiting = []
    for puzzle in sorted(puzzles, key=lambda puzzle: len(_rivals(puzzle))):
        rivals = _rivals(puzzle)
        merits = {facts: (*_plausibility(beliefs, facts), votes[facts]) for facts in rivals}
        best = [facts for facts in rivals if merits[facts] == max(merits.values())]
        is_open = len(best) > 1 and not all(map(beliefs.holds, best[0]))
        if is_open and beliefs.now.tick < puzzle.tick + WAIT_FOR_TIE_BREAK:
            waiting.append(puzzle)
        else:
            _accept(beliefs, perception, puzzle, rivals[best[0]], best[1:])
    return waiting


def _rivals(puzzle: Puzzle) -> dict[tuple[Literal, ...], Explanation]:
    rivals: dict[tuple[Literal, ...], Explanation] = {}
    for explanation in puzzle.explanations:
        rivals.setdefault(tuple(sorted(explanation.assumed)), explanation)
    return rivals


def _plausibility(beliefs: Beliefs, facts: Sequence[Literal]) -> tuple[int, int, int]:
    """Best are facts that are believed by now, then those never retracted, then those that put
    each object in a place that it already has in some fact."""
    retracted = {change.atom for change in beliefs.changes if change.kind == "contract"}
    roles = {role for atom in beliefs.original.init for role in _roles(atom)}
    novelties = sum(role not in roles for fact in facts for role in _roles(atom_of(fact)))
    return sum(map(beliefs.holds, facts)), -len(retracted.intersection(facts)), -novelties


def _roles(atom: str) -> Iterator[tuple[str, int, str]]:
    predicate, *row = words(atom)
    return ((predicate, place, name) for place, name in enumerate(row))


def _accept(
    beliefs: Beliefs,
    perception: Perception,
    puzzle: Puzzle,
    explanation: Explanation,
    rivals: Sequence[Sequence[Literal]],
) -> None:
    moves = " then ".join(move.action.name for move in explanation.moves)
    evidence = f"at step {puzzle.step:,}, {puzzle.change}, as by {moves}"
    for schema, binding, *_ in explanation.moves:
        perception.cast(schema.parameters, [binding[each.name] for each in schema.parameters])
    for predicate, *row in (words(atom_of(literal)) for literal in explanation.assumed):
        perception.cast(beliefs.original.predicates[predicate], row)
    named = [name for move in explanation.moves for name in move.binding.values()]
    named += [name for literal in explanation.assumed for name in words(atom_of(literal))[1:]]
    declare(beliefs, perception, named, evidence)
    if rivals:
        evidence += f"; {' '.join(rivals[0])} would explain it as well"
    for literal in explanation.assumed:
        beliefs.accept(literal, evidence)
    for move in explanation.moves if beliefs.original.has_costs else ():
        for term in terms_in(move.schema.cost):
            beliefs.price(term.atom(move.binding))


def declare(beliefs: Beliefs, perception: Perception, names: Iterable[str], evidence: str) -> None:
    for name in names:
        if name in perception.strangers:
            beliefs.declare(name, perception.strangers[name][0], evidence)
