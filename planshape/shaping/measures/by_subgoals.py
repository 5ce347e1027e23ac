"""Progress as the set of a plan's subgoals that are achieved."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.bitsets import mask_of, members
from planshape.pddl.literals import atom_of, holds, is_negative
from planshape.shaping.measures.rules import Link, Options, Rules
from planshape.shaping.subgoals import Subgoal


class Achieved(NamedTuple):
    """The state of a `PlanProgress`, as two bit masks of subgoals."""

    done: int
    ready: int
    """Those not done whose predecessors all are. It follows from `done`."""


class PlanProgress:
    """Evaluates a graph's `Rules` on one label at a time."""

    def __init__(self, subgoals: Sequence[Subgoal], options: Sequence[Options] = ()) -> None:
        self.subgoals = subgoals
        self.rules = Rules(subgoals, options)
        self.size = len(subgoals)
        self.names = tuple(subgoal.action for subgoal in subgoals)
        self._nothing = Achieved(0, mask_of(each.id for each in subgoals if not each.after))
        # A label is matched from its atoms to the subgoals, so a long plan costs no more.
        self._watching: defaultdict[Atom, int] = defaultdict(int)
        self._barred_by: defaultdict[Atom, int] = defaultdict(int)
        self._unwatched = 0
        for subgoal, each in enumerate(self.rules.options):
            self._index(1 << subgoal, each)
        self._latest_open: tuple[int, list[Link]] = 0, []

    def _index(self, bit: int, options: Options) -> None:
        """File a subgoal under the rarest atom of each option, and under atoms that rule it out."""
        for option in options:
            if atoms := [literal for literal in option if not is_negative(literal)]:
                self._watching[min(atoms, key=lambda atom: self._watching[atom].bit_count())] |= bit
            else:
                self._unwatched |= bit
            for literal in filter(is_negative, option if len(options) == 1 else ()):
                self._barred_by[atom_of(literal)] |= bit

    def start(self, label: Label) -> Achieved:
        return self.advance(self._nothing, label)

    def advance(self, state: Achieved, label: Label) -> Achieved:
        candidates = self._candidates(label)
        while True:
            before = state
            for subgoal in members(candidates & ~state.done & (state.ready | self.rules.skippable)):
                if state.done >> subgoal & 1 or not self.holds(subgoal, state, label):
                    continue
                if state.ready >> subgoal & 1 or self._may_skip_to(subgoal, state, label):
                    state = self._credit(state, subgoal)
            if state is before:
                return state

    def holds(self, subgoal: int, state: Achieved, label: Label) -> bool:
        """Whether the subgoal's own test passes, whether or not its turn has come."""
        options = self.rules.options[subgoal]
        return any(all(holds(literal, label) for literal in option) for option in options)

    def _candidates(self, label: Label) -> int:
        watched, barred = self._unwatched, 0
        for atom in label:
            if atom in self._watching:
                watched |= self._watching[atom]
            if atom in self._barred_by:
                barred |= self._barred_by[atom]
        return watched & ~barred

    def _may_skip_to(self, subgoal: int, state: Achieved, label: Label) -> bool:
        return all(holds(debt.literal, label) for debt in self.rules.debts(subgoal, state.done))

    def _credit(self, state: Achieved, subgoal: int) -> Achieved:
        ancestors = self.rules.ancestors
        gained = (ancestors[subgoal] | 1 << subgoal) & ~state.done
        done = state.done | gained
        children = (child for each in members(gained) for child in self.rules.children[each])
        ready = mask_of(child for child in children if not ancestors[child] & ~done)
        return Achieved(done, (state.ready | ready) & ~done)

    def step(self, state: Achieved) -> int:
        return state.done.bit_count()

    def achieved(self, state: Achieved) -> frozenset[int]:
        return frozenset(members(state.done))

    def undone(self, state: Achieved, label: Label) -> int:
        again: set[int] = set()
        links = self._open_links(state.done).copy()
        for supplier, literal, _ in links:
            if supplier not in again and not holds(literal, label):
                again.add(supplier)
                links += self.rules.needs[supplier]
        return len(again)

    def _open_links(self, done: int) -> list[Link]:
        """What is supplied and still needed. Within an episode, each answer extends the last."""
        known, links = self._latest_open
        if known != done:
            if known & ~done:
                known, links = 0, []
            links = [each for each in links if each.consumer is None or ~done >> each.consumer & 1]
            links += self.rules.links(done & ~known, beyond=done)
            self._latest_open = done, links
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
