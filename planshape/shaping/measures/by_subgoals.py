"""Progress as the set of a plan's subgoals that are achieved. docs/potentials.md has the rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.bitsets import close_and_reduce, mask_of, members
from planshape.pddl.literals import Literal, atom_of, holds, is_negative
from planshape.shaping.subgoals import Subgoal

REMEMBERED_STATES = 4096

Supply = tuple[int, Literal]
"""A subgoal, and a literal that it supplies."""


class Achieved(NamedTuple):
    done: int
    ready: int
    """The subgoals whose predecessors are all done. It follows from `done`."""


class PlanProgress:
    def __init__(self, subgoals: Sequence[Subgoal]) -> None:
        self.subgoals = subgoals
        self.size = len(subgoals)
        self.names = tuple(subgoal.action for subgoal in subgoals)
        self._ancestors, _ = close_and_reduce([mask_of(each.after) for each in subgoals])
        self._skippable = mask_of(each.id for each in subgoals if each.skippable)
        self._nothing = Achieved(0, mask_of(each.id for each in subgoals if not each.after))
        self._children: list[list[int]] = [[] for _ in subgoals]
        self._needs: list[list[Supply]] = [[] for _ in subgoals]
        # A label is matched from its atoms to the subgoals, so a long plan costs no more.
        self._watching: defaultdict[Atom, int] = defaultdict(int)
        self._barred_by: defaultdict[Atom, int] = defaultdict(int)
        self._unwatched = 0
        for subgoal in subgoals:
            self._register(subgoal)
        self._debts: dict[int, tuple[Supply, ...]] = {}
        self._open: dict[int, tuple[Supply, ...]] = {}

    def _register(self, subgoal: Subgoal) -> None:
        bit = 1 << subgoal.id
        for parent in subgoal.after:
            self._children[parent].append(subgoal.id)
        for literal, consumer in subgoal.supplies:
            if consumer is not None:
                self._needs[consumer].append((subgoal.id, literal))
        atoms = [literal for literal in subgoal.condition if not is_negative(literal)]
        if atoms:
            self._watching[min(atoms, key=lambda atom: self._watching[atom].bit_count())] |= bit
        else:
            self._unwatched |= bit
        for literal in filter(is_negative, subgoal.condition):
            self._barred_by[atom_of(literal)] |= bit

    def start(self, label: Label) -> Achieved:
        return self.advance(self._nothing, label)

    def advance(self, state: Achieved, label: Label) -> Achieved:
        candidates = self._candidates(label)
        while True:
            before = state
            for number in members(candidates & ~state.done & (state.ready | self._skippable)):
                if state.done >> number & 1 or not self.subgoals[number].holds(label):
                    continue
                if state.ready >> number & 1 or not self._unpaid(number, state.done, label):
                    state = self._credit(state, number)
            if state is before:
                return state

    def _candidates(self, label: Label) -> int:
        watched, barred = self._unwatched, 0
        for atom in label:
            if atom in self._watching:
                watched |= self._watching[atom]
            if atom in self._barred_by:
                barred |= self._barred_by[atom]
        return watched & ~barred

    def _credit(self, state: Achieved, number: int) -> Achieved:
        gained = (self._ancestors[number] | 1 << number) & ~state.done
        done = state.done | gained
        children = (child for each in members(gained) for child in self._children[each])
        ready = mask_of(child for child in children if not self._ancestors[child] & ~done)
        return Achieved(done, (state.ready | ready) & ~done)

    def _unpaid(self, number: int, done: int, label: Label) -> bool:
        """Whether a predecessor that is not achieved is neither implied nor moot."""
        if number not in self._debts:
            earlier = self._ancestors[number]
            doubtful = earlier & ~self.subgoals[number].implies
            self._debts[number] = tuple(self._supplies(doubtful, beyond=earlier | 1 << number))
        return any(
            not done >> supplier & 1 and not holds(literal, label)
            for supplier, literal in self._debts[number]
        )

    def _supplies(self, suppliers: int, beyond: int) -> Iterator[Supply]:
        """What these subgoals supply to the goal, or to subgoals outside the set `beyond`."""
        for supplier in members(suppliers):
            for literal, consumer in self.subgoals[supplier].supplies:
                if consumer is None or not beyond >> consumer & 1:
                    yield supplier, literal

    def step(self, state: Achieved) -> int:
        return state.done.bit_count()

    def achieved(self, state: Achieved) -> frozenset[int]:
        return frozenset(members(state.done))

    def undone(self, state: Achieved, label: Label) -> int:
        """A subgoal must be done again if a literal is gone that it supplies to the goal, to a
        subgoal not yet achieved, or to one that must itself be done again."""
        again: set[int] = set()
        links = list(self._open_links(state.done))
        for supplier, literal in links:
            if supplier not in again and not holds(literal, label):
                again.add(supplier)
                links += self._needs[supplier]
        return len(again)

    def _open_links(self, done: int) -> tuple[Supply, ...]:
        if (links := self._open.get(done)) is None:
            if len(self._open) > REMEMBERED_STATES:
                self._open.clear()
            links = self._open[done] = tuple(self._supplies(done, beyond=done))
        return links

    def explain(self, state: Achieved, label: Label) -> list[str]:
        lines = []
        for subgoal in self.subgoals:
            missing = [literal for literal in subgoal.condition if not holds(literal, label)]
            earlier = [parent for parent in subgoal.after if not state.done >> parent & 1]
            status = "achieved" if state.done >> subgoal.id & 1 else _waiting_for(missing, earlier)
            lines.append(f"{subgoal.id} {subgoal.action}: {status}")
        return lines


def _waiting_for(missing: Sequence[str], earlier: Sequence[int]) -> str:
    parts = [" ".join(missing)] if missing else []
    if earlier:
        parts.append(f"subgoal{'s' * (len(earlier) > 1)} {', '.join(map(str, earlier))}")
    return f"waits for {' and '.join(parts)}"
