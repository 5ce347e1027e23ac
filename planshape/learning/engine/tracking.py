"""The second table: from a tracker state and a label to the next state, filled as they occur."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from planshape.atoms import Label
from planshape.learning.engine.arrays import Array, grown
from planshape.learning.engine.interning import Interner, Labels
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.stepping import MOVE, ORIGIN, TRACKER, move_key, move_position
from planshape.shaping.measures.progress import Progress

NEVER = -1
RANKS_PER_STEP = 16
"""A rank is a finer plan step: this many for each, less one for each subgoal since undone."""


class TrackerTable:
    """A measure of progress, tabulated. With no `potentials`, learners see nothing of the plan."""

    def __init__(
        self, measure: Progress[Any], labels: Labels, potentials: Sequence[float] | None
    ) -> None:
        self.measure = measure
        self.states: Interner[Hashable] = Interner(object())
        self.moves = np.zeros(64, MOVE)
        self.trackers = np.zeros(1, TRACKER)
        self.ranked = False
        """Whether to find ranks, which takes time. A learner that reads them sets this."""
        self.version = 0
        """Rises when an array is replaced or a state added, so kernels need new arguments."""
        self._labels = labels
        self._potentials = potentials
        self._filled = array("i")
        self._earlier_dates: dict[tuple[str, int], int] = {}

    @property
    def guides(self) -> bool:
        """Whether learners are shown the plan."""
        return self._potentials is not None

    @property
    def ranks(self) -> int:
        """How many ranks there are."""
        return self.measure.size * RANKS_PER_STEP + 1

    def fill(self, tracker: int, label_id: int) -> None:
        label, measure = self._labels[label_id], self.measure
        if tracker == ORIGIN:
            state = measure.start(label)
        else:
            state = measure.advance(self.states[tracker], label)
        rank = self._rank(state, label) if self.ranked and self.guides else 0
        self.add_move(tracker, label_id, self._number(state), rank)

    def add_move(self, tracker: int, label_id: int, following: int, rank: int) -> None:
        self._filled.extend((tracker, label_id, following))
        if 2 * len(self._filled) // 3 > len(self.moves):
            old, self.moves = self.moves, np.zeros(2 * len(self.moves), MOVE)
            _rehash(old, self.moves)
            self.version += 1
        _insert(self.moves, tracker, label_id, following, rank)

    def follow(self, tracker: int, label_id: int) -> tuple[int, int]:
        """The next tracker state and its rank, as a kernel would find them."""
        if not _look_up(self.moves, tracker, label_id)[0]:
            self.fill(tracker, label_id)
        following, rank = _look_up(self.moves, tracker, label_id)
        return following, rank

    def first_reached(self) -> dict[str, int | None]:
        """The step of training at which each subgoal was first achieved."""
        dates, subgoals = self._dates(), enumerate(self._subgoal_keys())
        return {f"{subgoal}. {key[0]}": dates.get(key) for subgoal, key in subgoals}

    def keep_dates_of(self, earlier: "TrackerTable") -> None:
        """Subgoals that an earlier plan had too stay dated as they were."""
        self._earlier_dates = earlier._dates()

    def _subgoal_keys(self) -> list[tuple[str, int]]:
        """Each subgoal's name, and how many of that name come before it."""
        counters: defaultdict[str, Iterator[int]] = defaultdict(count)
        return [(name, next(counters[name])) for name in self.measure.names]

    def _dates(self) -> dict[tuple[str, int], int]:
        steps, keys = self.trackers["first_step"][: len(self.states)], self._subgoal_keys()
        dates: dict[tuple[str, int], int] = {}
        dated: set[int] = set()
        for tracker in np.argsort(steps).tolist():
            if tracker != ORIGIN and steps[tracker] != NEVER:
                fresh = self.measure.achieved(self.states[tracker]) - dated
                dates |= {keys[subgoal]: int(steps[tracker]) for subgoal in fresh}
                dated |= fresh
        return dates | self._earlier_dates

    def known_moves(self) -> Array:
        """Rows of (tracker state, label, next tracker state), in the order filled."""
        return np.array(self._filled).reshape(-1, 3)

    def _rank(self, state: Hashable, label: Label) -> int:
        """Orders states by their plan step, and then by how few subgoals have been undone."""
        undone = self.measure.undone(state, label)
        if undone:  # The tracker never goes back, so start a new one from these atoms.
            state = self.measure.start(label)
            undone = self.measure.undone(state, label)
        lost = min(len(undone), RANKS_PER_STEP - 1)
        return max(0, self.measure.step(state) * RANKS_PER_STEP - lost)

    def _number(self, state: Hashable) -> int:
        fresh = len(self.states)
        tracker = self.states.number(state)
        if tracker == fresh:
            self.trackers = grown(self.trackers, fresh + 1)
            if self._potentials:
                self.trackers[fresh] = (self._potentials[self.measure.step(state)], NEVER, fresh)
            else:
                self.trackers[fresh] = (0.0, NEVER, 0)
            self.version += 1
        return tracker


@Kernel
def _insert(moves: Array, tracker: int, label: int, following: int, rank: int) -> None:
    key = move_key(tracker, label)
    move = moves[move_position(moves, key)]
    move.key, move.tracker, move.rank = key, following, rank


@Kernel
def _look_up(moves: Array, tracker: int, label: int) -> tuple[int, int]:
    move = moves[move_position(moves, move_key(tracker, label))]
    return move.tracker, move.rank


@Kernel
def _rehash(old: Array, new: Array) -> None:
    for move in old:
        if move.key:
            new[move_position(new, move.key)] = move
