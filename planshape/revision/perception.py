"""Labels as the model can read them, and the objects in them that it has never heard of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

from planshape.atoms import Atom, Label, words
from planshape.pddl.model import Model, Parameter

_NAME = re.compile(r"[^\W_][\w.-]*")
"""A world's word goes into the user's PDDL only if it can be nothing there but a name."""


class LabelSequence(Protocol):
    def __getitem__(self, number: int, /) -> Label: ...


class Perception:
    def __init__(self, model: Model, labels: LabelSequence) -> None:
        self._model, self._labels = model, labels
        self.observed: frozenset[str] = frozenset()
        """The changeable predicates that some label has shown."""
        self.atoms: list[Atom] = []
        """All that have been seen, in order."""
        self.strangers: dict[str, list[str]] = {}
        """For each unknown object, the types that it may have, the most general first."""
        self.version = 0
        """Rises when `observed` or `strangers` change."""
        self._met: set[Atom] = set()
        self._ignored: set[Atom] = set()
        self._lineage = {kind: _supertypes(model, kind) for kind in ("object", *model.types)}
        self.label = lru_cache(maxsize=1 << 12)(self._read)

    def _read(self, number: int) -> Label:
        """Only well-formed atoms of changeable predicates."""
        label = self._labels[number]
        for atom in sorted(label - self._met):
            self._met.add(atom)
            self._meet(atom)
        return label - self._ignored if self._ignored else label

    def _meet(self, atom: Atom) -> None:
        predicate, *row = words(atom)
        if predicate not in self._model.changeable or not self.allows(atom):
            self._ignored.add(atom)
            return
        self.atoms.append(atom)
        self.cast(self._model.predicates[predicate], row)
        if predicate not in self.observed:
            self.observed |= {predicate}
            self.version += 1

    def allows(self, atom: Atom) -> bool:
        """Whether the problem could state the atom."""
        predicate, *row = words(atom)
        parameters = self._model.predicates[predicate]
        return len(row) == len(parameters) and all(map(self._can_be, row, parameters))

    def _can_be(self, name: str, parameter: Parameter) -> bool:
        if name in self._model.objects:
            return not self._model.objects[name].isdisjoint(parameter.types)
        return bool(_NAME.fullmatch(name) and self._narrowed(name, parameter))

    def _narrowed(self, name: str, parameter: Parameter) -> list[str]:
        kinds = self.strangers.get(name) or sorted(self._lineage, key=self._depth)
        return [kind for kind in kinds if not self._lineage[kind].isdisjoint(parameter.types)]

    def _depth(self, kind: str) -> int:
        return len(self._lineage[kind])

    def cast(self, parameters: Sequence[Parameter], row: Iterable[str]) -> None:
        """Learn the strangers' types from the parts that they play."""
        for name, parameter in zip(row, parameters, strict=True):
            kinds = name not in self._model.objects and self._narrowed(name, parameter)
            if kinds and kinds != self.strangers.get(name):
                self.strangers[name] = kinds
                self.version += 1

    def types(self, name: str) -> frozenset[str]:
        """Every type that the object has, or may have."""
        if name in self._model.objects:
            return self._model.objects[name]
        return frozenset().union(*map(self._lineage.__getitem__, self.strangers[name]))

    def widened(self, model: Model) -> Model:
        """The model with the strangers in it, each able to play any part that it might."""
        strangers = {name: self.types(name) for name in self.strangers}
        return replace(model, objects={**model.objects, **strangers})


def _supertypes(model: Model, kind: str) -> frozenset[str]:
    found = [kind, "object"]
    for each in found:
        found += [parent for parent in model.types.get(each, ()) if parent not in found]
    return frozenset(found)
