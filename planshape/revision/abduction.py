"""Explain a change of label by the domain's actions, assuming as few initial facts as possible.

If `(at a)` gives way to `(at c)` and the model has no such road, the explanation is the action
`(walk a c)`, with the assumed fact `(road a c)`.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, predicate_of
from planshape.pddl.model import Binding, LiftedLiteral, Schema, conjuncts
from planshape.planning.grounding.joins import Facts, Join, unify
from planshape.revision import constants
from planshape.revision.mechanics import AtomChange, Mechanics, ModelAction, effect_kinds
from planshape.revision.trends import without_numbers


class Explanation(NamedTuple):
    actions: tuple[ModelAction, ...]
    support: tuple[Literal, ...]
    """The initial facts that the actions need."""
    assumed: tuple[Literal, ...]
    """Those of them that the model lacks."""

    @property
    def complexity(self) -> tuple[int, int]:
        return len(self.assumed), len(self.actions)


class Abducer:
    def __init__(self, mechanics: Mechanics) -> None:
        self._mechanics, self._model = mechanics, mechanics.model

    def explain(self, before: Label, after: Label) -> list[Explanation]:
        """The simplest explanations of the whole change.

        Each action must show in the change: a step from a to c is never explained as two walks
        through b, since `(at b)` was not seen.
        """
        found = list(self._sequences(before, after, constants.MOST_ACTIONS_PER_STEP))
        simplest = min((each.complexity for each in found), default=None)
        return [each for each in found if each.complexity == simplest]

    def _sequences(self, label: Label, after: Label, most: int) -> Iterator[Explanation]:
        options = list(self._first_actions(label, after, believed=True))
        if not any(reached == after for _, reached in options):
            options += self._first_actions(label, after, believed=False)
        whole = [first for first, reached in options if reached == after]
        yield from whole
        if most == 1 or any(not each.assumed for each in whole):
            return
        # Known actions come first, so a gem found on entering a room is put in that room.
        partial = [option for option in options if option[1] != after]
        partial = [option for option in partial if not option[0].assumed] or partial
        for first, reached in partial[: constants.MOST_FIRST_ACTIONS]:
            for rest in self._sequences(reached, after, most - 1):
                assumed = tuple(dict.fromkeys(first.assumed + rest.assumed))
                if len(assumed) <= constants.MOST_ASSUMED_FACTS:
                    support = first.support + rest.support
                    yield Explanation(first.actions + rest.actions, support, assumed)

    def _first_actions(
        self, label: Label, after: Label, believed: bool
    ) -> Iterator[tuple[Explanation, Label]]:
        """Each action that makes part of the change, with the label that it leads to.

        These are the actions that need no new fact if `believed`, and otherwise those that do.
        """
        mechanics = self._mechanics
        wanted, state = AtomChange.between(label, after), mechanics.state(label)
        for action in self._candidates(self._model.schemas.values(), label, wanted, believed):
            made = mechanics.change(action, state)
            if not made.within(wanted) or (support := mechanics.support(action, state)) is None:
                continue
            for atom in sorted(wanted.added):  # New facts may set off conditional effects too.
                if more := mechanics.effect_support(action, state, atom):
                    made = made._replace(added=made.added | {atom})
                    support += more
            assumed = tuple(dict.fromkeys(mechanics.unbelieved(support)))
            is_allowed = len(assumed) <= constants.MOST_ASSUMED_FACTS and bool(assumed) != believed
            if any(made) and is_allowed:
                yield Explanation((action,), tuple(support), assumed), made.applied(label)

    def lookalike_needs(
        self, action: ModelAction, state: Label, seen: Iterable[Atom]
    ) -> list[Label]:
        """For each other action with the same change, the `seen` atoms it needs beyond `state`.

        Passing a gate looks like walking down a road, and needs `(holding key)`.
        """
        mechanics = self._mechanics
        change = mechanics.change(action, mechanics.derived(state))
        kinds = {(predicate_of(atom), side == 0) for side in (0, 1) for atom in change[side]}
        others = (each for each in self._model.schemas.values() if each is not action.schema)
        schemas = [schema for schema in others if kinds and kinds <= effect_kinds(schema)]
        if not schemas:
            return []
        changing = {predicate for predicate, _ in kinds}
        richer = state.union(atom for atom in seen if predicate_of(atom) not in changing)
        found = []
        for other in self._candidates(schemas, richer, change, believed=False):
            needs = (each.atom(other.binding) for each in self._needs(other.schema))
            extra = richer.intersection(needs) - state
            there = mechanics.derived(state | extra)
            if extra and mechanics.change(other, there) == change:
                support = mechanics.support(other, there)
                if support is not None and len(mechanics.unbelieved(support)) <= 1:
                    found.append(extra)
        return found

    def _candidates(
        self, schemas: Iterable[Schema], label: Label, change: AtomChange, believed: bool
    ) -> Iterator[ModelAction]:
        """The actions that have an effect in the change, and that the label does not rule out."""
        facts = Facts(sorted(without_numbers(label)))
        names = (
            f"({' '.join([schema.name, *(binding[each.name] for each in schema.parameters)])})"
            for schema in schemas
            for partial in self._effect_bindings(schema, change)
            for binding in self._completions(schema, partial, facts, believed)
        )
        return map(self._mechanics.action, dict.fromkeys(names))

    def _effect_bindings(self, schema: Schema, change: AtomChange) -> Iterator[Binding]:
        """The partial bindings under which one of the schema's effects is in the change."""
        own = {each.name for each in schema.parameters}
        literals = [literal for effect in schema.effects for literal in effect.literals]
        for term in (update.fluent for update in schema.updates):
            literals += [LiftedLiteral(sign + term.predicate, term.arguments) for sign in "+-"]
        for literal in literals:
            for predicate, *row in map(words, sorted(change[not literal.positive])):
                if predicate != literal.predicate:
                    continue
                if (found := unify(self._model, schema.parameters, literal, row)) is not None:
                    yield {name: value for name, value in found.items() if name in own}

    def _needs(self, schema: Schema) -> list[LiftedLiteral]:
        """The plain atoms that the schema's precondition asks for outright."""
        return [
            part
            for part in conjuncts(schema.precondition)
            if isinstance(part, LiftedLiteral) and part.positive
            if part.predicate != "=" and part.predicate not in self._model.derived
        ]

    def _completions(
        self, schema: Schema, partial: Binding, facts: Facts, believed: bool
    ) -> Iterator[Binding]:
        """Bind the other parameters by the label's `facts`, and if `believed` by the model's."""
        instances, observed = self._mechanics.instances, self._mechanics.observed
        needs = self._needs(schema)
        visible = [each for each in needs if each.predicate in observed]
        hidden = [each for each in needs if believed and each.predicate not in observed]
        named = {term for each in visible for term in each.arguments}
        free = [each for each in schema.parameters if each.name not in partial]
        shown = Join(self._model, facts, [each for each in free if each.name in named], visible)
        others = [each for each in free if each.name not in named]
        rest = Join(self._model, instances.facts, others, hidden)
        for binding in shown.bindings(partial, instances.allowance, constants.MOST_BINDINGS):
            yield from rest.bindings(binding, instances.allowance, constants.MOST_BINDINGS)
