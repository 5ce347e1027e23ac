"""The labels seen in a run, and the objects in them that the model lacks."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from planshape.atoms import Atom, Label, words
from planshape.pddl.model import Model, Parameter
from planshape.pddl.numeric import values_in
from planshape.traversal import breadth_first

_NAME = re.compile(r"[^\W_][\w.-]*")
"""The objects that can be written into the user's PDDL without changing its syntax."""


class SeenLabels:
    def __init__(self, model: Model, label_of: Callable[[int], Label]) -> None:
        self._model, self._label_of = model, label_of
        self.predicates: frozenset[str] = frozenset()
        """The changeable predicates and functions that some label has shown."""
        self.atoms: list[Atom] = []
        """The atoms of those predicates that have been seen, in order."""
        self.unknown_objects: dict[str, list[str]] = {}
        """For each unknown object, the types that it may have, the most general first."""
        self.version = 0
        """Increases when `predicates` or `unknown_objects` change."""
        self._met: set[Atom] = set()
        self._ignored: set[Atom] = set()
        self._supertypes = {kind: supertypes(model, kind) for kind in ("object", *model.types)}
        self.label = lru_cache(maxsize=1 << 12)(self._read)

    def _read(self, number: int) -> Label:
        """The label with this number, less the atoms that no action of the model could change."""
        label = self._label_of(number)
        for atom in sorted(label - self._met):
            self._meet(atom)
        return label - self._ignored if self._ignored else label

    def _meet(self, atom: Atom) -> None:
        self._met.add(atom)
        model, values = self._model, values_in([atom])
        predicate, *row = words(next(iter(values), atom))
        if values:
            is_usable = predicate in model.fluents and all(name in model.objects for name in row)
        elif is_usable := predicate in model.changeable and self.can_state(atom):
            self.atoms.append(atom)
            self.narrow_types(model.predicates[predicate], row)
        if not is_usable:
            self._ignored.add(atom)
        elif predicate not in self.predicates:
            self.predicates |= {predicate}
            self.version += 1

    def can_state(self, atom: Atom) -> bool:
        """Whether the atom has the right number of arguments, each of a type that fits."""
        predicate, *row = words(atom)
        parameters = self._model.predicates[predicate]
        return len(row) == len(parameters) and all(map(self._can_be, row, parameters))

    def _can_be(self, name: str, parameter: Parameter) -> bool:
        if name in self._model.objects:
            return not self._model.objects[name].isdisjoint(parameter.types)
        return bool(_NAME.fullmatch(name) and self._narrowed(name, parameter))

    def _narrowed(self, name: str, parameter: Parameter) -> list[str]:
        above = self._supertypes
        kinds = self.unknown_objects.get(name) or sorted(above, key=lambda kind: len(above[kind]))
        return [kind for kind in kinds if not above[kind].isdisjoint(parameter.types)]

    def narrow_types(self, parameters: Sequence[Parameter], row: Iterable[str]) -> None:
        """Keep, for each unknown object in `row`, the types that fit its parameter."""
        for name, parameter in zip(row, parameters, strict=True):
            kinds = name not in self._model.objects and self._narrowed(name, parameter)
            if kinds and kinds != self.unknown_objects.get(name):
                self.unknown_objects[name] = kinds
                self.version += 1

    def types(self, name: str) -> frozenset[str]:
        """Every type that the object has, or may have."""
        if name in self._model.objects:
            return self._model.objects[name]
        return frozenset().union(*map(self._supertypes.__getitem__, self.unknown_objects[name]))

    def with_unknown_objects(self, model: Model) -> Model:
        """The model with the unknown objects too, each of every type that it may have."""
        unknown = {name: self.types(name) for name in self.unknown_objects}
        return replace(model, objects={**model.objects, **unknown})


def supertypes(model: Model, kind: str) -> frozenset[str]:
    """The type itself, and all above it."""
    return frozenset(dict(breadth_first([kind, "object"], lambda each: model.types.get(each, ()))))
