"""What the model says of a label: which actions apply, what they change, and on which facts."""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse, islice, product
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.limits import Allowance
from planshape.pddl import model as lifted
from planshape.pddl.literals import Literal, holds, is_negative, predicate_of
from planshape.pddl.model import And, Binding, Exists, Formula, Model, Or, Schema
from planshape.planning.grounding.ground_task import ALWAYS, NEVER, Action, Condition
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances, bind
from planshape.planning.grounding.joins import unify
from planshape.planning.search.space import StateSpace

MOST_CASES = 5_000
"""Of one quantifier, or of one action's parameters, when looking for the facts behind it."""
DEEPEST_DERIVATION = 2
_UNLIMITED = 1 << 62


class Move(NamedTuple):
    """A ground action, which the static facts need not allow."""

    schema: Schema
    binding: Binding
    action: Action
    needs: Label
    """The atoms that its precondition asks for outright."""
    rest: Condition
    """The rest of its precondition."""
    certain: "AtomChange | None"
    """Its effects, if they depend on nothing."""

    def applies(self, state: Label) -> bool:
        return self.needs <= state and (self.rest == ALWAYS or satisfies(state, self.rest))

    @property
    def is_believed(self) -> bool:
        return self.action.precondition is not NEVER


class AtomChange(NamedTuple):
    added: Label
    deleted: Label

    @classmethod
    def between(cls, before: Label, after: Label) -> "AtomChange":
        return cls(after - before, before - after)

    def __str__(self) -> str:
        parts = (sorted(self.added), "true"), (sorted(self.deleted), "false")
        return " and ".join(f"{' '.join(atoms)} became {now}" for atoms, now in parts if atoms)

    def within(self, other: "AtomChange") -> bool:
        return self.added <= other.added and self.deleted <= other.deleted

    def applied(self, label: Label) -> Label:
        return label - self.deleted | self.added


def satisfies(state: Container[Atom], condition: Condition) -> bool:
    return all(holds(literal, state) for literal in condition.literals) and all(
        any(satisfies(state, option) for option in choice) for choice in condition.choices
    )


def _made_by(action: Action, state: Label) -> AtomChange:
    fired = [each for each in action.effects if satisfies(state, each.condition)]
    added = frozenset(atom for each in fired for atom in each.adds)
    return AtomChange(added, frozenset(atom for each in fired for atom in each.deletes) - added)


class Mechanics:
    """Labels show the `observed` predicates. The others are taken to stay as they start."""

    def __init__(self, model: Model, observed: frozenset[str]) -> None:
        self.model, self.observed = model, observed
        self.instances = Instances(model, Allowance(size=_UNLIMITED))
        self._unseen = unseen = model.changeable - observed
        self._assumed = frozenset(atom for atom in model.init if predicate_of(atom) in unseen)
        self.start = self._shown(frozenset(model.init))
        """The label that episodes should begin with."""
        effects = (effect for schema in model.schemas.values() for effect in schema.effects)
        self._makeable = {(each.predicate, each.positive) for e in effects for each in e.literals}
        self._moves: dict[tuple[str, ...], Move] = {}

    def move(self, name: str, objects: Sequence[str]) -> Move:
        key = name, *objects
        if key not in self._moves:
            schema = self.model.schemas[name]
            binding = bind(schema.parameters, objects)
            condition = self.instances.condition(schema.precondition, binding)
            # The world charges nothing, so an action whose cost is undefined may still happen.
            action = self.instances.complete(schema, binding, condition)
            action = action._replace(precondition=condition)
            needs = frozenset(filterfalse(is_negative, condition.literals))
            rest = Condition(tuple(filter(is_negative, condition.literals)), condition.choices)
            is_certain = all(effect.condition is ALWAYS for effect in action.effects)
            certain = _made_by(action, frozenset()) if is_certain else None
            self._moves[key] = Move(schema, binding, action, needs, rest, certain)
        return self._moves[key]

    def step(self, name: str) -> Move:
        schema, *objects = words(name)
        return self.move(schema, objects)

    def state(self, label: Label) -> Label:
        """The label, with all else that conditions can ask about."""
        return self.derived(label | self._assumed if self._assumed else label)

    def derived(self, state: Label) -> Label:
        if self.model.strata:
            return state.union(self._space.derived(self._space.state(state)))
        return state

    @cached_property
    def _space(self) -> StateSpace:
        return StateSpace(ground(self.model))

    def effects(self, move: Move, state: Label) -> AtomChange:
        """All that the move sets, whether or not it is so already."""
        return move.certain or _made_by(move.action, state)

    def change(self, move: Move, state: Label) -> AtomChange:
        """The difference that labels would show."""
        added, deleted = self.effects(move, state)
        change = AtomChange(added - state, deleted & state)
        return AtomChange(*map(self._shown, change)) if self._unseen else change

    def resembles(self, move: Move, state: Label, after: Label) -> bool:
        """Whether `after` has what the move is for, though its side effects may differ."""
        added, deleted = self.change(move, state)
        if not added:
            return bool(deleted) and deleted.isdisjoint(after)
        certain = (each.adds for each in move.action.effects if each.condition is ALWAYS)
        return not added.isdisjoint(after) and all(added & set(each) <= after for each in certain)

    def _shown(self, atoms: Label) -> Label:
        return frozenset(atom for atom in atoms if predicate_of(atom) in self.observed)

    def is_fixed(self, literal: Literal, positive: bool = True) -> bool:
        """Whether only the start can make it true."""
        return (predicate_of(literal), positive) not in self._makeable

    def grounds(self, move: Move, state: Label) -> list[Literal] | None:
        """The literals beyond the label's that the move needs here, as few of them unbelieved as
        can be. None if no initial facts would let it apply."""
        found = self._grounds(move.schema.precondition, move.binding, state, DEEPEST_DERIVATION)
        return None if found is None else list(dict.fromkeys(found))

    def triggers(self, move: Move, state: Label, atom: Atom) -> list[Literal] | None:
        """As `grounds`, for a conditional effect of the move to add the atom."""
        predicate, *row = words(atom)
        cases = []
        for parameters, condition, literals in move.schema.effects:
            for literal in literals:
                if not literal.positive or literal.predicate != predicate:
                    continue
                found = unify(self.model, (*move.schema.parameters, *parameters), literal, row)
                if (
                    found is not None
                    and (binding := {**found, **move.binding}).items() >= found.items()
                ):
                    free = tuple(each for each in parameters if each.name not in binding)
                    cases.append((Exists(free, condition), binding))
        return self._likeliest(self._grounds(*case, state, DEEPEST_DERIVATION) for case in cases)

    def unbelieved(self, literals: Sequence[Literal]) -> list[Literal]:
        return [literal for literal in literals if not holds(literal, self.model.init)]

    def _grounds(
        self, formula: Formula, binding: Binding, state: Label, depth: int
    ) -> list[Literal] | None:
        if isinstance(formula, lifted.LiftedLiteral):
            return self._literal_grounds(formula, binding, state, depth)
        cases = (self._grounds(*case, state, depth) for case in self._cases(formula, binding))
        if isinstance(formula, Or | Exists):
            return self._likeliest(cases)
        found = []
        for case in cases:
            if case is None:
                return None
            found += case
        return found

    def _likeliest(self, cases: Iterator[list[Literal] | None]) -> list[Literal] | None:
        possible = (case for case in cases if case is not None)
        return min(possible, key=lambda case: (len(self.unbelieved(case)), len(case)), default=None)

    def _cases(self, formula: Formula, binding: Binding) -> Iterator[tuple[Formula, Binding]]:
        if isinstance(formula, And | Or):
            return ((part, binding) for part in formula.parts)
        assert not isinstance(formula, lifted.LiftedLiteral)
        rows = product(*(self.model.objects_of(each.types) for each in formula.parameters))
        inner = (bind(formula.parameters, row) for row in islice(rows, MOST_CASES))
        return ((formula.body, {**binding, **each}) for each in inner)

    def _literal_grounds(
        self, literal: lifted.LiftedLiteral, binding: Binding, state: Label, depth: int
    ) -> list[Literal] | None:
        text, atom = literal.ground(binding), literal.atom(binding)
        if literal.predicate == "=":
            _, left, right = words(atom)
            return [] if (left == right) == literal.positive else None
        is_derived = literal.predicate in self.model.derived
        if is_derived and literal.positive and depth:
            found = self._likeliest(self._derivations(atom, state, depth - 1))
            if found is not None and not (atom in state and self.unbelieved(found)):
                return found
        if is_derived or literal.predicate in self.observed:
            return [] if holds(text, state) else None
        conceivable = holds(text, self.model.init) or self.is_fixed(atom, literal.positive)
        return [text] if conceivable else None

    def _derivations(self, atom: Atom, state: Label, depth: int) -> Iterator[list[Literal] | None]:
        predicate, *row = words(atom)
        for rule in (rule for stratum in self.model.strata for rule in stratum):
            if rule.head.predicate != predicate:
                continue
            if (binding := unify(self.model, rule.parameters, rule.head, row)) is not None:
                free = tuple(each for each in rule.parameters if each.name not in binding)
                yield self._grounds(Exists(free, rule.body), binding, state, depth)
