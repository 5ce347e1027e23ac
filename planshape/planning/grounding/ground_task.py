"""The ground task: a model with objects in place of variables, and static facts evaluated."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.pddl.literals import Literal, negate, predicate_of
from planshape.pddl.model import Number


class Condition(NamedTuple):
    """All of the `literals`, and an option from each of the `choices`."""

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


class Action(NamedTuple):
    name: str
    precondition: Condition
    effects: tuple[GroundEffect, ...]
    cost: Number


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
