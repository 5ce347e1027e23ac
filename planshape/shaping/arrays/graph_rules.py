"""The `Rules` of a graph of subgoals or landmarks, evaluated on arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import invert
from typing import NamedTuple

from planshape.pddl.literals import Literal
from planshape.pddl.numeric import Comparison, Fluent, Number
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bit_maps import AnyArray, BitMap, words_for, words_of
from planshape.shaping.arrays.libraries import Library
from planshape.shaping.arrays.literal_maps import LiteralMap, Places, failing
from planshape.shaping.measures.ledger import Clue, Ledger
from planshape.shaping.measures.rules import Rules

Obstacle = tuple[int, Literal | None]
"""A predecessor that must be achieved, unless the literal holds."""


class Way(NamedTuple):
    """One option of a subgoal, with all that could keep it from being achieved."""

    subgoal: int
    option: tuple[Literal, ...]
    obstacles: list[Obstacle]


class ArrayRules:
    """Its progress is the set of subgoals done.

    Most subgoals follow from one literal alone, and one map credits them all. Only for the others
    are the rules applied in rounds.
    """

    def __init__(self, rules: Rules, places: Places) -> None:
        self._rules, self._places, self._size = rules, places, len(rules.subgoals)
        self.words, ledger = words_for(self._size), rules.ledger
        certain: list[list[Literal]] = [[] for _ in rules.subgoals]
        doubtful = []
        for subgoal, options in enumerate(rules.options):
            obstacles, gathers = _obstacles(rules, subgoal), rules.subgoals[subgoal].gathers
            for option in () if ledger and gathers else options:
                if len(option) == 1 and not (obstacles or gathers):
                    certain[subgoal] += option
                else:
                    doubtful.append(Way(subgoal, option, obstacles))
        self._certain = LiteralMap(certain, places, rules.parents)
        self._doubtful = _DoubtfulWays(rules, doubtful, places) if doubtful else None
        self._gained = None
        if ledger:
            clues = (clue for own in ledger.gains.values() for clue in own)
            self._gained = _BestClue(ledger, clues, self._size, rules.parents)
        self.whole = None if doubtful or ledger else self._certain.whole
        """One map on a batch's truths, if that is all the rules."""

    def advance(
        self, batch: Batch, done: AnyArray, step: AnyArray, is_first: AnyArray | None
    ) -> tuple[AnyArray, AnyArray]:
        """The next progress and plan step. `done` is empty where a label `is_first`."""
        done, doubtful, gained = done | self._certain(batch), self._doubtful, self._gained
        if gained:

            def credit(done: AnyArray) -> AnyArray:
                done = doubtful.advance(batch, done) if doubtful else done
                return done | gained(batch, done)

            done = batch.library.settle(credit, done)
        elif doubtful:
            done = doubtful.advance(batch, done)
        return done, batch.library.count(done)

    def achieved(self, library: Library, done: AnyArray, step: AnyArray) -> AnyArray:
        return library.unpack(done, self._size)

    def undone(self, batch: Batch, done: AnyArray, step: AnyArray) -> AnyArray:
        return batch.library.unpack(self._losses.undone(batch, done), self._size)

    @cached_property
    def _losses(self) -> "_Losses":
        return _Losses(self._rules, self._places)


def _obstacles(rules: Rules, subgoal: int) -> list[Obstacle]:
    if rules.subgoals[subgoal].skippable:
        return [(debt.supplier, debt.literal) for debt in rules.debts(subgoal)]
    return [(parent, None) for parent in rules.parents[subgoal]]


class _Shortages:
    """Finds the `tests` that fail once the subgoals done are counted. For each resource and amount,
    `counted` has the subgoals that add so much to what is held."""

    def __init__(
        self,
        tests: Iterable[Iterable[Comparison]],
        counted: Mapping[Fluent, Mapping[Number, int]],
        size: int,
    ) -> None:
        self._failing = failing((map(str, each) for each in tests), {})
        self._counted = {
            resource: [(amount, words_of(each, size)) for amount, each in by_amount.items()]
            for resource, by_amount in counted.items()
        }

    @classmethod
    def of_totals(cls, rules: Rules, subgoals: Iterable[int]) -> "_Shortages":
        """`Rules.short`, for each place in `subgoals`."""
        totals = ([Comparison(">=", *each) for each in rules.subgoals[n].gathers] for n in subgoals)
        return cls(totals, rules.consumers, len(rules.subgoals))

    def __call__(self, batch: Batch, done: AnyArray) -> AnyArray:
        count, constant = batch.library.count, batch.library.constant
        added = {
            resource: [(amount, count(done & constant(each))) for amount, each in own]
            for resource, own in self._counted.items()
        }
        return self._failing(batch, added)


class _BestClue:
    """A `Ledger` on arrays. Gives the subgoal of the best clue that fits, with its `parents`."""

    def __init__(
        self,
        ledger: Ledger,
        clues: Iterable[Clue],
        size: int,
        parents: Sequence[Iterable[int]] = (),
    ) -> None:
        clues = sorted(clues)
        self._failing = _Shortages((each.tests for each in clues), ledger.entries, size)
        self._barred = BitMap([*each.pending, *(~n for n in each.done)] for each in clues)
        self._outranked = BitMap(map(invert, range(place)) for place in range(len(clues)))
        self._subgoal = BitMap.onto([each.subgoal for each in clues], size, parents)

    def __call__(self, batch: Batch, done: AnyArray) -> AnyArray:
        apply = batch.library.map
        unfit = self._failing(batch, done) | apply(self._barred, done)
        return apply(self._subgoal, ~(unfit | apply(self._outranked, unfit)))


class _DoubtfulWays:
    """The ways that depend on several literals, on a total, or on what is done already."""

    def __init__(self, rules: Rules, ways: list[Way], places: Places) -> None:
        subgoals = [way.subgoal for way in ways]
        self._failing = failing((way.option for way in ways), places)
        counts = rules.totals and not rules.ledger
        self._short = _Shortages.of_totals(rules, subgoals) if counts else None
        self._credit = BitMap.onto(subgoals, len(rules.subgoals), rules.parents)
        obstacles = dict.fromkeys(each for way in ways for each in way.obstacles)
        numbers = {obstacle: number for number, obstacle in enumerate(obstacles)}
        self._has_obstacles = bool(obstacles)
        self._pending = BitMap([~predecessor] for predecessor, _ in obstacles)
        self._excused = LiteralMap([[excuse] if excuse else [] for _, excuse in obstacles], places)
        self._blocked = BitMap(map(numbers.__getitem__, way.obstacles) for way in ways)

    def advance(self, batch: Batch, done: AnyArray) -> AnyArray:
        apply, failed = batch.library.map, self._failing(batch)
        unexcused = ~self._excused(batch) if self._has_obstacles else None

        def credit(done: AnyArray) -> AnyArray:
            barred = failed | self._short(batch, done) if self._short else failed
            if self._has_obstacles:
                barred = barred | apply(self._blocked, apply(self._pending, done) & unexcused)
            return done | apply(self._credit, ~barred)

        is_repeated = self._has_obstacles or self._short
        return batch.library.settle(credit, done) if is_repeated else credit(done)


class _Losses:
    """`Progress.undone` on arrays."""

    def __init__(self, rules: Rules, places: Places) -> None:
        size = len(rules.subgoals)
        links = list(rules.links((1 << size) - 1))
        self._broken = failing(([link.literal] for link in links), places)
        self._used = BitMap([] if link.consumer is None else [link.consumer] for link in links)
        self._suppliers = BitMap.onto([link.supplier for link in links], size)
        self._short: _Shortages | _BestClue | None = None
        if rules.ledger:
            self._short = _BestClue(rules.ledger, rules.ledger.losses.values(), size)
        elif rules.totals:
            self._short = _Shortages.of_totals(rules, range(size))

    def undone(self, batch: Batch, done: AnyArray) -> AnyArray:
        apply, broken = batch.library.map, self._broken(batch)

        def lose(again: AnyArray) -> AnyArray:
            kept = done & ~again
            lost = apply(self._suppliers, broken & ~apply(self._used, kept))
            return again | done & (lost | self._short(batch, kept) if self._short else lost)

        return batch.library.settle(lose, batch.library.xp.zeros_like(done))
