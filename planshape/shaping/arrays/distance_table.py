"""The `distance` measure on arrays, as a table of what it says of each label."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import compress, islice, product
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

from planshape.atoms import Label
from planshape.bitsets import mask_of
from planshape.errors import LimitError
from planshape.pddl.literals import Numbers, numbers_of
from planshape.shaping.arrays.batch import Batch, Layout
from planshape.shaping.arrays.bit_maps import WORD_BITS, AnyArray, BitMap, words_for, words_of
from planshape.shaping.arrays.libraries import Library
from planshape.shaping.labels import LabelReader
from planshape.shaping.measures.by_distance import DistanceProgress, Nearness

MOST_STATES = 20_000
"""A model with more reachable states is refused: each takes a look-up in Python to tabulate."""
MOST_ROWS = 5 * MOST_STATES
"""A label has a row for starting an episode, and one for each set of facts that may be assumed."""
FEW_NAMES = 12
"""For up to this many atoms every combination is tabulated, and not only the model's states."""
_HELD = -1
"""In place of a plan step, where the model sees no way on."""


class ArrayDistance:
    """Its progress is the set of initial facts that the episode assumes."""

    def __init__(self, measure: DistanceProgress) -> None:
        states = measure.distances.reachable_labels(MOST_STATES)
        if states is None:
            raise LimitError(
                "an array tracker must tabulate the 'distance' measure, and this model has too "
                f"many states for that (the limit is {MOST_STATES:,}); use "
                "plan.with_progress('plan') or 'landmarks'"
            )
        self._size, self.words = measure.size, words_for(len(measure.assumable))
        self._table = cache(partial(_DistanceTable, measure, states))

    def advance(
        self, batch: Batch, assumed: AnyArray, step: AnyArray, is_first: AnyArray | None
    ) -> tuple[AnyArray, AnyArray]:
        """The next progress and plan step. A label that `is_first` starts an episode."""
        is_first = step < 0 if is_first is None else is_first
        answers = self._table(batch.layout).answers(batch, assumed, is_first)
        found = answers[..., 0]
        return answers[..., 1:], batch.library.xp.where(found == _HELD, step, found)

    def achieved(self, library: Library, assumed: AnyArray, step: AnyArray) -> AnyArray:
        return library.xp.arange(self._size, device=library.device) < step[..., None]

    def undone(self, batch: Batch, assumed: AnyArray, step: AnyArray) -> AnyArray:
        library, found = batch.library, self._table(batch.layout).answers(batch, assumed, step < 0)
        is_last = library.xp.arange(self._size, device=library.device) == step[..., None] - 1
        return is_last & (found[..., :1] == _HELD)


class _DistanceTable:
    """The measure's answers for labels of one layout. It is asked in Python for any that are new.

    A key is some words: whether the label is an episode's first, the facts assumed, and its atoms.
    Its numbers stand beside that. An answer is the plan step, and the facts assumed from then on.
    """

    def __init__(self, measure: DistanceProgress, states: Sequence[Label], layout: Layout) -> None:
        self._measure = measure
        self._atoms = [each for each in layout.names if measure.can_change(each)]
        self._fluents = [each for each in layout.fluents if each in measure.scale.rulers]
        self._packed = BitMap(([layout.atoms.index(each)] for each in self._atoms), packed=False)
        cases = list(islice(self._cases(states), MOST_ROWS))
        keys = np.array([self._key(*case) for case in cases], np.int32)
        numbers = [[numbers_of(label).of(each) for each in self._fluents] for *_, label in cases]
        values = np.array(numbers, np.float32)
        width = keys.shape[1] + values.shape[1]
        self._weights = np.random.default_rng(0).integers(1 << 30, size=width, dtype=np.int32) | 1
        hashes = _hash(array_namespace(keys), keys, values, self._weights)
        order = hashes.argsort()
        self._hashes, self._keys, self._values = hashes[order], keys[order], values[order]
        self._answers = np.array([self._answer(*cases[each]) for each in order], np.int32)

    def _cases(self, states: Sequence[Label]) -> Iterator[tuple[bool, Label, Label]]:
        """The labels that are likely to come, as (is first, facts assumed, label)."""
        if len(self._atoms) <= FEW_NAMES and not self._fluents:
            choices = product((False, True), repeat=len(self._atoms))
            labels = [frozenset(compress(self._atoms, each)) for each in choices]
        else:
            labels = [*dict.fromkeys(map(self._as_reported, states))]
        yield from product([True], [frozenset()], labels)
        sets = dict.fromkeys(self._measure.start(label).assumed for label in labels)
        yield from product([False], sets, labels)

    def _as_reported(self, state: Label) -> Label:
        numbers = Numbers({each: numbers_of(state).of(each) for each in self._fluents})
        return state.intersection(self._atoms).union(numbers.atoms())

    def _key(self, is_first: bool, assumed: Label, label: Label) -> list[int]:
        return [is_first, *_words(assumed, self._measure.assumable), *_words(label, self._atoms)]

    def _answer(self, is_first: bool, assumed: Label, label: Label) -> list[int]:
        measure = self._measure
        now = measure.start(label) if is_first else measure.advance(Nearness(_HELD, assumed), label)
        return [now.step, *_words(now.assumed, measure.assumable)]

    def answers(self, batch: Batch, assumed: AnyArray, is_first: AnyArray) -> AnyArray:
        library, xp, constant = batch.library, batch.library.xp, batch.library.constant
        atoms = library.apply(self._packed, batch.truths)
        keys = xp.concat([xp.astype(is_first[..., None], xp.int32), assumed, atoms], axis=-1)
        numbers = [batch.number(each) for each in self._fluents]
        values = [xp.astype(each[..., None], xp.float32) for each in numbers]
        values = xp.concat([library.zeros((*batch.shape, 0), "float32"), *values], axis=-1)
        hashes = xp.reshape(_hash(xp, keys, values, constant(self._weights)), (-1,))
        row = xp.searchsorted(constant(self._hashes), hashes) % len(self._hashes)
        row = xp.reshape(row, batch.shape)
        is_new = xp.any(library.take(constant(self._keys), row) != keys, axis=-1)
        known = library.take(constant(self._values), row)
        for column, number in enumerate(numbers):
            is_new = is_new | (known[..., column] != number)
        answers = library.take(constant(self._answers), row)
        return library.mend(self._ask_measure, answers, is_new, keys, *numbers)

    def _ask_measure(self, answers: Any, is_new: Any, keys: Any, *numbers: Any) -> Any:
        answers, read = np.array(answers), LabelReader(None, "the labels", exact=True)
        facts, start = self._measure.assumable, 1 + words_for(len(self._measure.assumable))
        for env in map(tuple, np.argwhere(is_new)):
            key = keys[env].tolist()
            values = [
                ("=", *each) for each in zip(self._fluents, (n[env] for n in numbers), strict=True)
            ]
            label = read([*_members(key[start:], self._atoms), *values])
            answers[env] = self._answer(key[0], _members(key[1:], facts), label)
        return answers


def _words(chosen: Label, atoms: Sequence[str]) -> NDArray[np.int32]:
    return words_of(mask_of(n for n, atom in enumerate(atoms) if atom in chosen), len(atoms))


def _members(words: Sequence[int], atoms: Sequence[str]) -> Label:
    return frozenset(a for n, a in enumerate(atoms) if words[n // WORD_BITS] >> n % WORD_BITS & 1)


def _hash(xp: Any, keys: AnyArray, values: AnyArray, weights: AnyArray) -> AnyArray:
    """One int32 for each label, by which to find its row."""
    whole = xp.astype(xp.where(abs(values) < 1e6, values, 0) * 1024, xp.int32)
    return xp.sum(xp.concat([keys, whole], axis=-1) * weights, axis=-1, dtype=xp.int32)
