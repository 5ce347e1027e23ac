"""Explain a change of atoms by the domain's actions, assuming as few initial facts as possible."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl import model as lifted
from planshape.pddl.literals import Literal, predicate_of
from planshape.pddl.model import Binding, Schema, conjuncts
from planshape.planning.grounding.joins import Facts, Join, unify
from planshape.revision.mechanics import MOST_CASES, AtomChange, Mechanics, Move

MOST_MOVES = 3
"""Actions of the model that one step of the world may stand for."""
MOST_ASSUMPTIONS = 4
MOST_BRANCHES = 12


class Explanation(NamedTuple):
    moves: tuple[Move, ...]
    grounds: tuple[Literal, ...]
    """The initial facts that the moves rest on."""
    assumed: tuple[Literal, ...]
    """Those of them that the model lacks."""


class Abducer:
    def __init__(self, mechanics: Mechanics) -> None:
        self._mechanics, self._model = mechanics, mechanics.model
        self._allowance = mechanics.instances.allowance

    def explain(self, before: Label, after: Label) -> list[Explanation]:
        """All the simplest explanations. Each accounts for the whole change, and each of its moves
        shows in it: a step from a to c is a road from a to c, not a dash through b."""
        found = list(self._sequences(before, after, MOST_MOVES))
        simplest = min(map(_complexity, found), default=None)
        return [each for each in found if _complexity(each) == simplest]

    def fits(self, explanation: Explanation, label: Label, after: Label) -> bool:
        """Whether an explanation that assumes nothing serves for this change too."""
        for move in explanation.moves:
            state = self._mechanics.state(label)
            if not move.applies(state):
                return False
            label = self._mechanics.change(move, state).applied(label)
        return label == after

    def _sequences(self, label: Label, after: Label, most: int) -> Iterator[Explanation]:
        options = self._single_moves(label, after, believed=True)
        if not any(reached == after for _, reached in options):
            options += self._single_moves(label, after, believed=False)
        whole = [first for first, reached in options if reached == after]
        yield from whole
        if most == 1 or any(not each.assumed for each in whole):
            return
        # Moves that assume nothing come first, so what is found lies where the step arrived.
        partial = [option for option in options if option[1] != after]
        partial = [option for option in partial if not option[0].assumed] or partial
        for first, reached in partial[:MOST_BRANCHES]:
            for rest in self._sequences(reached, after, most - 1):
                assumed = tuple(dict.fromkeys(first.assumed + rest.assumed))
                if len(assumed) <= MOST_ASSUMPTIONS:
                    grounds = first.grounds + rest.grounds
                    yield Explanation(first.moves + rest.moves, grounds, assumed)

    def _single_moves(
        self, label: Label, after: Label, believed: bool
    ) -> list[tuple[Explanation, Label]]:
        """The moves that make some of the change, each with the label that it leads to."""
        wanted, state = AtomChange.between(label, after), self._mechanics.state(label)
        found = []
        for move in self._candidates(self._model.schemas.values(), label, wanted, believed):
            change = self._mechanics.change(move, state)
            if change.within(wanted) and (option := self._option(move, state, change, wanted)):
                explanation, made = option
                if bool(explanation.assumed) != believed:
                    found.append((explanation, made.applied(label)))
        return found

    def _option(
        self, move: Move, state: Label, change: AtomChange, wanted: AtomChange
    ) -> tuple[Explanation, AtomChange] | None:
        """With further facts, the move's conditional effects may make more of the change."""
        mechanics, added = self._mechanics, set(change.added)
        if (grounds := mechanics.grounds(move, state)) is None:
            return None
        for atom in sorted(wanted.added):
            if triggers := mechanics.triggers(move, state, atom):
                added.add(atom)
                grounds += triggers
        assumed = tuple(dict.fromkeys(mechanics.unbelieved(grounds)))
        if not (added or change.deleted) or len(assumed) > MOST_ASSUMPTIONS:
            return None
        made = AtomChange(frozenset(added), change.deleted)
        return Explanation((move,), tuple(grounds), assumed), made

    def rivals(self, move: Move, state: Label, seen: Iterable[Atom]) -> list[Label]:
        """For each other action that might look just like the move, the atoms that it would need
        beyond `state`, if it needs any."""
        mechanics = self._mechanics
        change = mechanics.change(move, mechanics.derived(state))
        kinds = {(predicate_of(atom), side == 0) for side in (0, 1) for atom in change[side]}
        schemas = [
            schema
            for schema in self._model.schemas.values()
            if schema is not move.schema and kinds <= _kinds_of_effect(schema)
        ]
        if not (kinds and schemas):
            return []
        changing = {predicate for predicate, _ in kinds}
        richer = state.union(atom for atom in seen if predicate_of(atom) not in changing)
        found = []
        for rival in self._candidates(schemas, richer, change, believed=False):
            needs = (each.atom(rival.binding) for each in self._needs(rival.schema))
            extra = richer.intersection(needs) - state
            there = mechanics.derived(state | extra)
            if extra and mechanics.change(rival, there) == change:
                grounds = mechanics.grounds(rival, there)
                if grounds is not None and len(mechanics.unbelieved(grounds)) <= 1:
                    found.append(extra)
        return found

    def _candidates(
        self, schemas: Iterable[Schema], label: Label, change: AtomChange, believed: bool
    ) -> Iterator[Move]:
        """Moves with an effect that is part of the change, and whose visible needs are met."""
        facts, seen = Facts(sorted(label)), set()
        for schema in schemas:
            for anchor in self._anchors(schema, change):
                for binding in self._completions(schema, anchor, facts, believed):
                    row = schema.name, *(binding[each.name] for each in schema.parameters)
                    if row not in seen:
                        seen.add(row)
                        yield self._mechanics.move(row[0], row[1:])

    def _anchors(self, schema: Schema, change: AtomChange) -> list[Binding]:
        """The bindings under which one of the schema's effects is one of the changes."""
        own = {each.name for each in schema.parameters}
        anchors: list[Binding] = []
        for literal in (literal for effect in schema.effects for literal in effect.literals):
            for predicate, *row in map(words, sorted(change[not literal.positive])):
                if predicate != literal.predicate:
                    continue
                if (found := unify(self._model, schema.parameters, literal, row)) is not None:
                    anchors.append({name: value for name, value in found.items() if name in own})
        return [each for place, each in enumerate(anchors) if each not in anchors[:place]]

    def _needs(self, schema: Schema) -> list[lifted.LiftedLiteral]:
        return [
            part
            for part in conjuncts(schema.precondition)
            if isinstance(part, lifted.LiftedLiteral) and part.positive
            if part.predicate != "=" and part.predicate not in self._model.derived
        ]

    def _completions(
        self, schema: Schema, anchor: Binding, facts: Facts, believed: bool
    ) -> Iterator[Binding]:
        model, observed, needs = self._model, self._mechanics.observed, self._needs(schema)
        visible = [each for each in needs if each.predicate in observed]
        hidden = [each for each in needs if believed and each.predicate not in observed]
        named = {term for each in visible for term in each.arguments}
        free = [each for each in schema.parameters if each.name not in anchor]
        shown = Join(model, facts, [each for each in free if each.name in named], visible)
        others = [each for each in free if each.name not in named]
        rest = Join(model, self._mechanics.instances.facts, others, hidden)
        for binding in shown.bindings(anchor, self._allowance, MOST_CASES):
            yield from rest.bindings(binding, self._allowance, MOST_CASES)


def _kinds_of_effect(schema: Schema) -> set[tuple[str, bool]]:
    return {
        (each.predicate, each.positive) for effect in schema.effects for each in effect.literals
    }


def _complexity(explanation: Explanation) -> tuple[int, int]:
    return len(explanation.assumed), len(explanation.moves)
