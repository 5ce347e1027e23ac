"""Python values as the small integers that kernels work with."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from planshape.atoms import Atom, Label

T = TypeVar("T", bound=Hashable)


class Interner(Generic[T]):
    """Numbers values in the order first seen. `zeroth` is the value with number 0."""

    def __init__(self, zeroth: T) -> None:
        self._values = [zeroth]
        self._numbers = {zeroth: 0}

    def number(self, value: T) -> int:
        number = self._numbers.setdefault(value, len(self._values))
        if number == len(self._values):
            self._values.append(value)
        return number

    def __getitem__(self, number: int) -> T:
        return self._values[number]

    def __len__(self) -> int:
        return len(self._values)


class Labels:
    """Numbers labels. They are kept as tuples, which take far less memory than sets."""

    def __init__(self) -> None:
        self._interner: Interner[tuple[Atom, ...]] = Interner(())
        self._latest: Label = frozenset()
        self._latest_number = 0

    def number(self, label: Label) -> int:
        if label != self._latest:
            self._latest_number = self._interner.number(tuple(sorted(label)))
            self._latest = label
        return self._latest_number

    def __getitem__(self, number: int) -> Label:
        return frozenset(self._interner[number])
