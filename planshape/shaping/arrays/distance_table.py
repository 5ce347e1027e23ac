"""The `distance` measure on arrays, as a table of what it says of each label."""

from collections.abc import Iterator, Sequence
from itertools import compress, product

import numpy as np

from planshape.atoms import Atom, Label
from planshape.errors import LimitError
from planshape.pddl.literals import Numbers, numbers_of
from planshape.shaping.arrays.batch import Batch, Layout, batch_of
from planshape.shaping.arrays.bits import DIGIT_BITS, Array
from planshape.shaping.arrays.libraries import NUMPY, Library
from planshape.shaping.arrays.literal_maps import Quantity
from planshape.shaping.measures.by_distance import DistanceProgress, Nearness

MOST_STATES = 20_000
"""A model with more reachable states is refused: each takes a look-up in Python to tabulate."""
MOST_ENTRIES = 10 * MOST_STATES
"""The same for labels times the sets of facts that may be assumed beside them."""
FEW_NAMES = 12
"""For up to this many atoms every combination is tabulated, and not only the model's states."""
_HELD = -1
"""In place of a plan step, where the model sees no way on or the label is not in the table."""


class ArrayDistance:
    """Its progress is one word: the number of the set of facts that the episode assumes."""

    words = 1

    def __init__(self, measure: DistanceProgress) -> None:
        self._measure = measure
        self.atoms: list[Atom] = []
        states = measure.distances.reachable_labels(MOST_STATES)
        if states is None:
            raise _too_large()
        self._states = states
        self._tables: dict[frozenset[str], _Table] = {}

    def advance(
        self, batch: Batch, assumed: Array, step: Array, is_first: Array | None
    ) -> tuple[Array, Array]:
        """The next progress and plan step. A label that `is_first` starts an episode."""
        library, table = batch.library, self._table(batch)
        row = table.row(batch)
        if is_first is not None:
            step = step * ~is_first
            fresh = library.look_up(table.assumed, row)
            assumed = library.xp.where(is_first[..., None], fresh[..., None], assumed)
        found = table.step(library, assumed, row)
        return assumed, library.xp.where(found == _HELD, step, found)

    def achieved(self, library: Library, assumed: Array, step: Array) -> Array:
        return library.xp.arange(self._measure.size, device=library.device) < step[..., None]

    def undone(self, batch: Batch, assumed: Array, step: Array) -> Array:
        library, table = batch.library, self._table(batch)
        is_stuck = table.step(library, assumed, table.row(batch)) == _HELD
        is_last = (
            library.xp.arange(self._measure.size, device=library.device) == step[..., None] - 1
        )
        return is_last & is_stuck[..., None]

    def _table(self, batch: Batch) -> "_Table":
        names = frozenset(batch.layout.names)
        if names not in self._tables:
            self._tables[names] = _Table(self._measure, self._states, names)
        return self._tables[names]


class _Table:
    """The measure's answers for the labels that can be made of some `names`."""

    def __init__(
        self, measure: DistanceProgress, states: Sequence[Label], names: frozenset[str]
    ) -> None:
        fluents = sorted(names.intersection(measure.scale.rulers))
        self._atoms = sorted(filter(measure.can_change, names))
        if len(self._atoms) <= FEW_NAMES and not fluents:
            choices = product((False, True), repeat=len(self._atoms))
            labels = [frozenset(compress(self._atoms, each)) for each in choices]
        else:
            self._atoms = sorted(frozenset().union(*states).intersection(self._atoms))
            labels = [*dict.fromkeys(_projected(state, names) for state in states)]
        values = {fluent: [numbers_of(each).of(fluent) for each in labels] for fluent in fluents}
        self._quantities = [Quantity(*each) for each in values.items() if any(each[1])]
        columns = {atom: np.array([atom in each for each in labels]) for atom in self._atoms}
        columns |= {fluent: np.array(own, float) for fluent, own in values.items()}
        self._keys: list[Array] = []
        """A label is found one digit at a time. For each digit: the known prefixes, in order."""
        rows = np.zeros(len(labels), np.int64)
        batch = batch_of(NUMPY, Layout(tuple(columns), self._atoms, fluents), [*columns.values()])
        for base, digit in self._digits(batch):
            keys, rows = np.unique(rows * base + digit, return_inverse=True)
            self._keys.append(np.append(-1, keys).astype(np.int32))
            rows = rows + 1
        self._fill(measure, dict(zip(rows.tolist(), labels, strict=True)))

    def _fill(self, measure: DistanceProgress, labels: dict[int, Label]) -> None:
        self._rows = max(labels) + 1
        self.assumed = np.zeros(self._rows, np.int32)
        """By the row of an episode's first label, the number of the set that it assumes."""
        sets: dict[Label, int] = {frozenset(): 0}
        for row, label in labels.items():
            self.assumed[row] = sets.setdefault(measure.start(label).assumed, len(sets))
        if len(sets) * self._rows > MOST_ENTRIES:
            raise _too_large()
        self._steps = np.full(len(sets) * self._rows, _HELD, np.int32)
        for (assumed, number), (row, label) in product(sets.items(), labels.items()):
            self._steps[number * self._rows + row] = measure.advance(
                Nearness(_HELD, assumed), label
            ).step

    def _digits(self, batch: Batch) -> Iterator[tuple[int, Array]]:
        """Small numbers that together tell labels apart, each with a bound on it."""
        xp = batch.library.xp
        for start in range(0, max(len(self._atoms), 1), DIGIT_BITS):
            truths = map(batch.truth, self._atoms[start:][:DIGIT_BITS] or [""])
            yield 1 << DIGIT_BITS, sum(xp.astype(t, xp.int32) << n for n, t in enumerate(truths))
        for quantity in self._quantities:
            yield len(quantity.cuts[64]) + 1, xp.astype(quantity.cells(batch), xp.int32)

    def row(self, batch: Batch) -> Array:
        """Each label's row, from 1; 0 for one that is not in the table."""
        library, row = batch.library, None
        for keys, (base, digit) in zip(self._keys, self._digits(batch), strict=True):
            key = digit if row is None else row * base + digit
            row = library.xp.astype(library.search(keys, key) - 1, library.xp.int32)
            row = row * (library.look_up(keys, row) == key)
        return row

    def step(self, library: Library, assumed: Array, row: Array) -> Array:
        return library.look_up(self._steps, assumed[..., 0] * self._rows + row)


def _projected(state: Label, names: frozenset[str]) -> Label:
    """The state as a labeller that gives only these `names` would report it."""
    numbers = Numbers(each for each in numbers_of(state).items() if each[0] in names)
    return (state & names).union(numbers.atoms())


def _too_large() -> LimitError:
    return LimitError(
        "an array tracker must tabulate the 'distance' measure, and this model has too many states "
        f"for that (the limit is {MOST_STATES:,}); use plan.with_progress('plan') or 'landmarks'"
    )
