"""The `Rules` of a graph of subgoals or landmarks, evaluated on arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, negate
from planshape.pddl.numeric import Comparison, is_comparison
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bits import WORD_BITS, Array, BitMap, parts, words_of
from planshape.shaping.arrays.libraries import Library
from planshape.shaping.arrays.literal_maps import LiteralMap
from planshape.shaping.measures.rules import Rules

Places = Mapping[Atom, int]


class Way(NamedTuple):
    """One option of a subgoal, with all that could keep it from being achieved."""

    subgoal: int
    option: tuple[Literal, ...]
    obstacles: list[tuple[int, Literal | None]]
    """Predecessors that must be achieved, each unless its literal holds."""


class ArrayRules:
    """Its progress is the set of subgoals done.

    Most subgoals follow from one literal alone, and one look-up credits them all. Only for the
    others are the rules applied in rounds.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        literals = [literal for options in rules.options for each in options for literal in each]
        literals += (literal for each in rules.subgoals for literal, _ in each.supplies)
        self.atoms = [
            atom for atom in dict.fromkeys(map(atom_of, literals)) if not is_comparison(atom)
        ]
        self._places = places = {atom: place for place, atom in enumerate(self.atoms)}
        self.size = size = len(rules.subgoals)
        self.words = parts(size, WORD_BITS)
        certain: defaultdict[Literal, int] = defaultdict(int)
        doubtful = []
        for way in _ways(rules):
            if len(way.option) == 1 and not (way.obstacles or rules.subgoals[way.subgoal].gathers):
                certain[way.option[0]] |= rules.ancestors[way.subgoal] | 1 << way.subgoal
            else:
                doubtful.append(way)
        self._certain = LiteralMap(size, certain, places) if certain else None
        self._doubtful = _DoubtfulWays(rules, doubtful, places) if doubtful else None

    def advance(
        self, batch: Batch, done: Array, step: Array, is_first: Array | None
    ) -> tuple[Array, Array]:
        """The next progress and plan step. `done` is empty where a label `is_first`."""
        if self._certain:
            done = done | self._certain(batch)
        if self._doubtful:
            done = self._doubtful.advance(batch, done)
        return done, batch.library.count(done, self.size)

    def achieved(self, library: Library, done: Array, step: Array) -> Array:
        return library.unpack(done, self.size)

    def undone(self, batch: Batch, done: Array, step: Array) -> Array:
        return batch.library.unpack(self._losses.undone(batch, done), self.size)

    @cached_property
    def _losses(self) -> "_Losses":
        return _Losses(self._rules, self._places)


def _ways(rules: Rules) -> Iterator[Way]:
    for subgoal, options in enumerate(rules.options):
        obstacles: list[tuple[int, Literal | None]]
        if rules.skippable >> subgoal & 1:
            obstacles = [(debt.supplier, debt.literal) for debt in rules.debts(subgoal)]
        else:
            obstacles = [(parent, None) for parent in rules.parents[subgoal]]
        yield from (Way(subgoal, option, obstacles) for option in options)


def _failing(tests: Iterable[Iterable[Literal | None]], size: int, places: Places) -> LiteralMap:
    """The map from a label to the numbers of the `tests` that have a false literal."""
    masks: defaultdict[Literal, int] = defaultdict(int)
    for number, literals in enumerate(tests):
        for literal in filter(None, literals):
            masks[negate(literal)] |= 1 << number
    return LiteralMap(size, masks, places)


def _numbers_by_subgoal(subgoals: Iterable[int | None]) -> dict[int, int]:
    """For each subgoal, the places at which it stands in `subgoals`."""
    masks: defaultdict[int, int] = defaultdict(int)
    for number, subgoal in enumerate(subgoals):
        if subgoal is not None:
            masks[subgoal] |= 1 << number
    return masks


class _Shortages:
    """`Rules.short` on arrays: the places in `subgoals` whose totals have not been gathered."""

    def __init__(self, rules: Rules, subgoals: list[int]) -> None:
        self._size = len(rules.subgoals)
        totals = [
            [str(Comparison(">=", *total)) for total in rules.subgoals[each].gathers]
            for each in subgoals
        ]
        self._failing = _failing(totals, len(subgoals), {})
        self._consumers = {
            resource: [(amount, words_of(each, self._size)) for amount, each in by_amount.items()]
            for resource, by_amount in rules.consumers.items()
        }

    def __call__(self, batch: Batch, done: Array) -> Array:
        count, constant = batch.library.count, batch.library.constant
        consumed = {
            resource: [(amount, count(done & constant(each), self._size)) for amount, each in own]
            for resource, own in self._consumers.items()
        }
        return self._failing(batch, consumed)


class _DoubtfulWays:
    """The ways that depend on several literals, on a total, or on what is done already."""

    def __init__(self, rules: Rules, ways: list[Way], places: Places) -> None:
        size, subgoals = len(rules.subgoals), [way.subgoal for way in ways]
        self._failing = _failing((way.option for way in ways), len(ways), places)
        credit = {way: rules.ancestors[each] | 1 << each for way, each in enumerate(subgoals)}
        self._credit = BitMap(size, {}, if_clear=credit)
        self._short = _Shortages(rules, subgoals) if rules.totals else None
        blocked: defaultdict[tuple[int, Literal | None], int] = defaultdict(int)
        for number, way in enumerate(ways):
            for obstacle in way.obstacles:
                blocked[obstacle] |= 1 << number
        # An obstacle stands while its predecessor is pending, and no literal excuses it.
        self._has_obstacles = bool(blocked)
        pending = _numbers_by_subgoal(predecessor for predecessor, _ in blocked)
        self._pending = BitMap(len(blocked), {}, if_clear=pending)
        excuses = [literal and negate(literal) for _, literal in blocked]
        self._excused = _failing(zip(excuses), len(blocked), places) if any(excuses) else None
        self._blocked = BitMap(len(ways), dict(enumerate(blocked.values())), {})

    def advance(self, batch: Batch, done: Array) -> Array:
        library, failing = batch.library, self._failing(batch)
        unexcused = ~self._excused(batch) if self._excused else -1

        def credit(done: Array) -> Array:
            barred = failing | self._short(batch, done) if self._short else failing
            if self._has_obstacles:
                standing = library.map(self._pending, done) & unexcused
                barred = barred | library.map(self._blocked, standing)
            return done | library.map(self._credit, barred)

        return library.settle(credit, done) if self._has_obstacles or self._short else credit(done)


class _Losses:
    """`Progress.undone` on arrays."""

    def __init__(self, rules: Rules, places: Places) -> None:
        size = len(rules.subgoals)
        links = list(rules.links((1 << size) - 1))
        self._broken = _failing(([link.literal] for link in links), len(links), places)
        into = _numbers_by_subgoal(link.consumer for link in links)
        self._used = BitMap(len(links), into, {})
        self._suppliers = BitMap(size, {n: 1 << link.supplier for n, link in enumerate(links)}, {})
        self._short = _Shortages(rules, [*range(size)]) if rules.totals else None

    def undone(self, batch: Batch, done: Array) -> Array:
        library, broken = batch.library, self._broken(batch)

        def lose(again: Array) -> Array:
            kept = done & ~again
            lost = library.map(self._suppliers, broken & ~library.map(self._used, kept))
            return done & (lost | self._short(batch, kept) if self._short else lost)

        return library.settle(lose, library.xp.zeros_like(done))
