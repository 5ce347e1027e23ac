"""Progress as the set of a plan's subgoals that are achieved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.bitsets import mask_of, members
from planshape.pddl.literals import atom_of, holds, is_negative, numbers_of, threshold_of
from planshape.pddl.numeric import Expression, Number, is_comparison, spell
from planshape.shaping.measures.rules import Ladder, Link, Options, Rules
from planshape.shaping.subgoals import Subgoal, grouped, noun

_SIGNS = {">": [1], ">=": [1], "=": [1, -1], "<=": [-1], "<": [-1]}
"""For each relation, the signs for which it needs sign × value ≥ sign × mark."""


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
        roots = (subgoal for subgoal, parents in enumerate(self.rules.parents) if not parents)
        self._nothing = Achieved(0, mask_of(roots))
        self._candidates = _Candidates(self.rules.options)
        self._debts: dict[int, list[Link]] = {}
        # Within an episode each answer extends the last, which keeps a long plan quick.
        self._latest_ids: tuple[int, frozenset[int]] = 0, frozenset()
        self._latest_open: tuple[int, list[Link]] = 0, []

    def start(self, label: Label) -> Achieved:
        return self.advance(self._nothing, label)

    def advance(self, state: Achieved, label: Label) -> Achieved:
        candidates, rules, ledger = self._candidates(label), self.rules, self.rules.ledger
        while in_reach := candidates & ~state.done & (state.ready | rules.skippable):
            before = state
            for subgoal in members(in_reach & ~self._short(state.done, label)):
                if state.done >> subgoal & 1 or not self._option_holds(subgoal, label):
                    continue
                if state.ready >> subgoal & 1 or self._may_skip_to(subgoal, state, label):
                    state = self._credit(state, subgoal)
            if state is before:
                gained = ledger.gained(numbers_of(label), state.done) if ledger else None
                if gained is None:
                    break
                state = self._credit(state, gained)
        return state

    def holds(self, subgoal: int, state: Achieved, label: Label) -> bool:
        """Whether the subgoal's own test passes, whether or not its turn has come."""
        if (ledger := self.rules.ledger) and subgoal in ledger.gains:
            return ledger.shows(subgoal, numbers_of(label), state.done)
        is_short = self._short(state.done, label) >> subgoal & 1
        return not is_short and self._option_holds(subgoal, label)

    def _option_holds(self, subgoal: int, label: Label) -> bool:
        # Plain loops here and below, as they run for every new label.
        for option in self.rules.options[subgoal]:
            for literal in option:
                if not holds(literal, label):
                    break
            else:
                return True
        return False

    def _short(self, done: int, label: Label) -> int:
        return self.rules.short(numbers_of(label), done) if self.rules.totals else 0

    def _may_skip_to(self, subgoal: int, state: Achieved, label: Label) -> bool:
        if subgoal not in self._debts:
            self._debts[subgoal] = list(self.rules.debts(subgoal))
        for supplier, literal, _ in self._debts[subgoal]:
            if not state.done >> supplier & 1 and not holds(literal, label):
                return False
        return True

    def _credit(self, state: Achieved, subgoal: int) -> Achieved:
        """The state with a subgoal achieved, and with it all its ancestors."""
        parents, done, gained = self.rules.parents, state.done | 1 << subgoal, [subgoal]
        for each in gained:
            pending = [parent for parent in parents[each] if not done >> parent & 1]
            done |= mask_of(pending)
            gained += pending
        children = {child for each in gained for child in self.rules.children[each]}
        ready = mask_of(n for n in children if all(done >> each & 1 for each in parents[n][::-1]))
        return Achieved(done, (state.ready | ready) & ~done)

    def step(self, state: Achieved) -> int:
        return state.done.bit_count()

    def achieved(self, state: Achieved) -> frozenset[int]:
        known, ids = self._latest_ids
        if known & ~state.done:
            known, ids = 0, frozenset()
        ids = ids.union(members(state.done & ~known))
        self._latest_ids = state.done, ids
        return ids

    def undone(self, state: Achieved, label: Label) -> frozenset[int]:
        again, links = 0, self._open_links(state.done)
        while True:
            lost = mask_of(each.supplier for each in links if not holds(each.literal, label))
            lost |= self._short(state.done & ~again, label)
            if not (lost := lost & state.done & ~again):
                return frozenset(members(again))
            again |= lost
            links = [link for subgoal in members(lost) for link in self.rules.needs[subgoal]]

    def _open_links(self, done: int) -> list[Link]:
        """What is supplied and still needed."""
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
        for group in grouped(self.subgoals):
            status = "achieved"
            if left := [each for each in group if not state.done >> each.id & 1]:
                *some, last = self._awaited(left, state, label)
                status = f"waits for {', '.join(some)}{' and ' * bool(some)}{last}"
                if len(group) > 1:
                    status += f" ({len(group) - len(left)} of {len(group)} subgoals achieved)"
            lines.append(f"{group[-1].id} {group[-1].name}: {status}")
        return lines

    def _awaited(self, left: Sequence[Subgoal], state: Achieved, label: Label) -> Iterator[str]:
        """What a subgoal waits for, or the rest of a run of like ones."""
        earlier = []
        yield from self._still_to_gather(left[-1].id, state, label)
        for parent in left[0].waits_for:
            if not state.done >> parent & 1:
                more = self._still_to_gather(parent, state, label)
                earlier += [] if more else [str(parent)]
                yield from more
        # The end of a run of moves can hold while an earlier move still waits.
        lacking = ([each for each in one.condition if not holds(each, label)] for one in left[::-1])
        if missing := next(filter(None, lacking), None):
            yield " ".join(missing)
        if earlier:
            yield f"subgoal{'s' * (len(earlier) > 1)} {', '.join(earlier)}"

    def _still_to_gather(self, subgoal: int, state: Achieved, label: Label) -> list[str]:
        return [
            f"{spell(lacking)} more {noun(resource)}"
            for resource, _ in self.subgoals[subgoal].gathers
            if (lacking := self.rules.lacking(subgoal, numbers_of(label), state.done)) > 0
        ]


class _Candidates:
    """An index from a label to the few subgoals that it could meet, so a long plan is not slow."""

    def __init__(self, tests: Sequence[Options]) -> None:
        watching: defaultdict[Atom | None, list[int]] = defaultdict(list)
        barred_by: defaultdict[Atom | None, list[int]] = defaultdict(list)
        bounds: defaultdict[tuple[Expression, int], list[tuple[Number, int]]] = defaultdict(list)
        for subgoal, options in enumerate(tests):
            for option in options:  # Each is filed under its rarest atom, or under None.
                atoms = (each for each in option if not (is_negative(each) or is_comparison(each)))
                rarest = min(atoms, key=lambda atom: len(watching.get(atom, ())), default=None)
                watching[rarest].append(subgoal)
            for literal in options[0] if len(options) == 1 else ():
                if is_negative(literal):
                    barred_by[atom_of(literal)].append(subgoal)
                elif test := threshold_of(literal):
                    for sign in _SIGNS[test.relation]:
                        bounds[test.quantity, sign].append((sign * test.mark, subgoal))
        self._ladders = [(*key, Ladder(needs)) for key, needs in bounds.items()]
        self._unwatched = mask_of(watching.pop(None, ()))
        # Masks are kept shifted down to their first subgoal, or they would take n² bits in all.
        self._watching, self._barred_by = (
            {atom: (mask_of(n - ids[0] for n in ids), ids[0]) for atom, ids in each.items()}
            for each in (watching, barred_by)
        )

    def __call__(self, label: Label) -> int:
        watched, barred = self._unwatched, 0
        for atom in label:
            if atom in self._watching:
                mask, shift = self._watching[atom]
                watched |= mask << shift
            if atom in self._barred_by:
                mask, shift = self._barred_by[atom]
                barred |= mask << shift
        for quantity, sign, ladder in self._ladders:
            barred |= ladder.above(sign * (numbers_of(label).value(quantity) or 0))
        return watched & ~barred
