"""The ground task: a model with objects in place of variables, and static facts evaluated."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.pddl.literals import Literal, atom_of, negate, predicate_of
from planshape.pddl.numeric import Comparison, Expression, Fluent, Number, Values, comparison_of


class Condition(NamedTuple):
    """All of the `literals`, and an option from each of the `choices`.

    A comparison is a literal too, spelt as `Comparison.canonical` gives it: `(>= (wood) 2)`.
    """

    literals: tuple[Literal, ...] = ()
    choices: tuple[tuple["Condition", ...], ...] = ()

    def holds(self, is_true: Callable[[Literal], object]) -> bool:
        """Whether the condition holds, given which literals do.

        >>> either = any_of([Condition(("(lamp)",)), Condition(("(torch)",))])
        >>> either.holds(lambda literal: literal == "(torch)")
        True
        """
        # Plain loops, as searches call this for every state.
        for literal in self.literals:
            if not is_true(literal):
                return False
        for choice in self.choices:
            for option in choice:
                if option.holds(is_true):
                    break
            else:
                return False
        return True

    def missing(self, is_true: Callable[[Literal], object]) -> list[Literal]:
        """The false literals that keep it from holding, with the fewest for each choice."""
        found = [literal for literal in self.literals if not is_true(literal)]
        for choice in self.choices:
            options = [option.missing(is_true) for option in choice] or [["(or)"]]
            found.extend(sorted(options, key=len)[0])
        return list(dict.fromkeys(found))

    def negated(self) -> "Condition":
        options = [Condition((negate(literal),)) for literal in self.literals]
        options += [all_of([option.negated() for option in choice]) for choice in self.choices]
        return any_of(options)

    def mentioned(self) -> Iterator[Literal]:
        yield from self.literals
        for choice in self.choices:
            for option in choice:
                yield from option.mentioned()


ALWAYS = Condition()
NEVER = Condition((), ((),))


def all_of(parts: Iterable[Condition]) -> Condition:
    literals: list[Literal] = []
    choices: list[tuple[Condition, ...]] = []
    for part in parts:
        if part is NEVER:
            return NEVER
        literals += part.literals
        choices += part.choices
    return Condition(tuple(literals), tuple(choices)) if literals or choices else ALWAYS


def any_of(parts: Iterable[Condition]) -> Condition:
    options: list[Condition] = []
    for part in parts:
        if part is ALWAYS:
            return ALWAYS
        options += part.choices[0] if not part.literals and len(part.choices) == 1 else [part]
    if len(options) == 1:
        return options[0]
    return Condition((), (tuple(options),)) if options else NEVER


class GroundEffect(NamedTuple):
    """A ground effect. If an action both adds and deletes an atom, the atom ends up true."""

    condition: Condition
    adds: tuple[Atom, ...]
    deletes: tuple[Atom, ...]


class Update(NamedTuple):
    """A change to a fluent. Its condition and amount are read in the state before the action."""

    condition: Condition
    operator: str
    """`increase`, `assign` or `scale`."""
    fluent: Fluent
    amount: Expression

    @property
    def increment(self) -> Number | None:
        """What it adds to the fluent, if that is the same in every state."""
        is_increase = self.operator == "increase"
        return self.amount if is_increase and isinstance(self.amount, Number) else None


class Action(NamedTuple):
    name: str
    precondition: Condition
    """Where it holds, the updates and costs are defined, and no two updates clash."""
    effects: tuple[GroundEffect, ...]
    cost: Number
    """The part of the cost that is the same in every state."""
    updates: tuple[Update, ...] = ()
    extra_costs: tuple[tuple[Condition, Expression], ...] = ()

    def conditions(self) -> list[Condition]:
        """The precondition, then the condition of each effect, update and extra cost."""
        parts = (*self.effects, *self.updates, *self.extra_costs)
        return [self.precondition, *(part[0] for part in parts)]


class Rule(NamedTuple):
    head: Atom
    body: Condition


@dataclass(frozen=True, eq=False)
class GroundTask:
    init: Label
    """The changeable facts that hold at the start."""
    goal: Condition
    actions: tuple[Action, ...]
    """Sorted by name. It has every action that can ever apply, and may have some that cannot."""
    strata: tuple[tuple[Rule, ...], ...] = ()
    derived_predicates: frozenset[str] = frozenset()
    values: Values = field(default_factory=dict)
    """The fluents' initial values."""
    has_fluents: bool = False
    """False spares a classical task the search for fluents and comparisons."""

    @cached_property
    def comparisons(self) -> dict[Atom, Comparison]:
        if not self.has_fluents:
            return {}
        conditions = [self.goal, *(rule.body for stratum in self.strata for rule in stratum)]
        conditions += [condition for action in self.actions for condition in action.conditions()]
        atoms = {atom_of(literal) for condition in conditions for literal in condition.mentioned()}
        return {atom: each for atom in sorted(atoms) if (each := comparison_of(atom))}

    @cached_property
    def fluents(self) -> tuple[Fluent, ...]:
        """The fluents that a state gives values to, in alphabetical order."""
        if not self.has_fluents:
            return ()
        found = {fluent for each in self.comparisons.values() for fluent in each.fluents}
        found.update(update.fluent for action in self.actions for update in action.updates)
        return tuple(sorted(found.union(self.values)))

    @cached_property
    def has_extra_costs(self) -> bool:
        return any(action.extra_costs for action in self.actions)

    @cached_property
    def is_numeric(self) -> bool:
        return bool(self.fluents)

    @cached_property
    def by_name(self) -> dict[str, Action]:
        return {action.name: action for action in self.actions}

    @cached_property
    def definitions(self) -> dict[Atom, list[Condition]]:
        """The bodies of the rules for each derived atom."""
        bodies: dict[Atom, list[Condition]] = {}
        for stratum in self.strata:
            for head, body in stratum:
                bodies.setdefault(head, []).append(body)
        return bodies

    def is_derived(self, literal: Literal) -> bool:
        return bool(self.derived_predicates) and predicate_of(literal) in self.derived_predicates
