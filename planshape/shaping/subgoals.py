"""The nodes of the two graphs of progress: a plan's subgoals, and a task's landmarks."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from planshape.atoms import Atom
from planshape.bitsets import mask_of, members
from planshape.pddl.literals import Literal, holds
from planshape.pddl.numeric import Fluent, is_comparison, spell
from planshape.planning.deordering.bounds import Amounts, Rises

FEW = 4
"""A list of this many implied subgoals is not worth shortening."""

Ids = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Subgoal:
    """An action of the plan that supplies something to a later action or to the goal."""

    id: int
    """Its index among the subgoals, which are in the plan's order."""
    action: str
    condition: tuple[Literal, ...]
    """The literals that show that it is achieved, together with `gathers`."""
    after: Ids
    """Its immediate predecessors. Every order that respects them is a valid plan."""
    supplies: tuple[tuple[Literal, int | None], ...] = field(default=(), repr=False)
    """Each literal with the subgoal that needs it, or with None if the goal does."""
    skippable: bool = field(default=False, repr=False)
    """Whether it can be achieved ahead of its predecessors: its condition is new in the plan."""
    implies: Ids = field(default=(), repr=False)
    """The model cannot achieve it without these, nor without what they imply in turn."""
    except_for: Ids = field(default=(), repr=False)
    """Exceptions to `implies`. `implied_sets` works out the result."""
    gathers: Amounts = ()
    """A total to reach: the amount held, plus what the achieved subgoals consumed."""
    consumes: Amounts = field(default=(), repr=False)
    waits_for: Ids = field(default=None, repr=False)  # type: ignore[arg-type]
    """The predecessors that a tracker waits for; by default `after`.

    To be valid, `after` must share out a resource in one way. A tracker accepts any way.
    """
    raises: Rises = field(default=(), repr=False)
    """What it adds to each total. Only in a plan that gets a resource in several ways."""

    def __post_init__(self) -> None:
        if self.waits_for is None:
            object.__setattr__(self, "waits_for", self.after)

    @property
    def name(self) -> str:
        return self.action if self.condition else in_all(self.gathers)

    @property
    def changes(self) -> Amounts:
        """What it `raises` each resource by, and as negative amounts what it `consumes`."""
        gains = ((resource, after - before) for resource, before, after in self.raises)
        return *gains, *((resource, -amount) for resource, amount in self.consumes)

    def holds(self, label: Container[Atom]) -> bool:
        """Whether its `condition` holds. Its totals depend on what else is achieved."""
        return all(holds(literal, label) for literal in self.condition)


@dataclass(frozen=True, slots=True)
class Landmark:
    """Something that every plan makes true at some time."""

    id: int
    options: tuple[tuple[Literal, ...], ...]
    """It holds when all the literals of any one option do, and its total is reached."""
    after: Ids
    in_goal: bool = False
    gathers: Amounts = ()
    consumes: Amounts = ()
    """What every plan uses up to reach it, beyond what earlier landmarks do."""

    @property
    def name(self) -> str:
        return in_all(self.gathers) or " or ".join(" ".join(option) for option in self.options)

    def holds(self, label: Container[Atom]) -> bool:
        """Whether an option holds. Its total depends on what else is reached."""
        return any(all(holds(literal, label) for literal in option) for option in self.options)


_Node = TypeVar("_Node", bound=Subgoal | Landmark)


def noun(fluent: Fluent) -> str:
    """A resource's name in a sentence: `(wood)` is "wood", and `(count log)` stays as it is."""
    return fluent if " " in fluent else fluent[1:-1]


def in_all(totals: Amounts) -> str:
    """
    >>> in_all((("(wood)", 5),))
    'wood, 5 in all'
    """
    return " and ".join(f"{noun(fluent)}, {spell(total)} in all" for fluent, total in totals)


def grouped(nodes: Iterable[_Node]) -> list[list[_Node]]:
    """The nodes as a reader wants them: five chops of wood are one item.

    So is a run of one action that moves a number, such as twenty moves south.
    """
    groups: dict[object, list[_Node]] = {}
    for move, run in groupby(nodes, _move):
        for place, node in enumerate(run):
            if not (move and place):
                group = groups.setdefault(_source(node) if node.gathers else node.id, [])
            group.append(node)
    return list(groups.values())


def _move(node: Subgoal | Landmark) -> str | None:
    """Its action, if it is recognised by comparisons alone."""
    if isinstance(node, Subgoal) and node.condition and all(map(is_comparison, node.condition)):
        return node.action
    return None


def _source(node: Subgoal | Landmark) -> object:
    """What it gathers, and how: money from fish and money from ore are two items."""
    return node.gathers[0][0], isinstance(node, Subgoal) and node.changes


def implied_sets(subgoals: Iterable[Subgoal]) -> list[int]:
    """For each subgoal, a bit for every predecessor that it implies."""
    sets: list[int] = []
    for subgoal in subgoals:
        implied = 0
        for other in subgoal.implies:
            implied |= sets[other] | 1 << other
        sets.append(implied & ~mask_of(subgoal.except_for))
    return sets


def shortened(sets: Sequence[int]) -> list[tuple[Ids, Ids]]:
    """The inverse of `implied_sets`: each subgoal's `implies` and `except_for`.

    In full, the sets of a chain grow with the square of its length. Here each names the last:

    >>> shortened([0b0, 0b1, 0b11, 0b111])
    [((), ()), ((0,), ()), ((1,), ()), ((2,), ())]
    """

    def cover(wanted: int, chosen: list[int], most: float) -> tuple[int, list[int], int]:
        """Add to `chosen` until they imply all that is `wanted`, or number more than `most`."""
        covered = sum(sets[each] | 1 << each for each in chosen)
        while (missing := wanted & ~covered) and len(chosen) <= most:
            chosen.append(last := missing.bit_length() - 1)
            covered |= sets[last] | 1 << last
        return len(chosen) + (covered & ~wanted).bit_count(), chosen, covered & ~wanted

    short: list[tuple[Ids, Ids]] = []
    last_with: dict[int, int] = {}
    previous = 0
    for number, wanted in enumerate(sets):
        size, chosen, extra = cover(wanted, [], FEW)
        if size > FEW:  # Siblings imply much the same, so it may be shorter to start from one.
            borrowed = cover(wanted, [last_with.get(wanted, previous)], number)
            _, chosen, extra = min(borrowed, cover(wanted, [], borrowed[0]))
            last_with[wanted] = number
        short.append((tuple(sorted(chosen)), tuple(sorted(members(extra)))))
        previous = number if wanted else previous
    return short
