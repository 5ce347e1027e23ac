"""The atoms seen in a run, and the objects in them that the model lacks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from planshape.atoms import Atom, Label, words
from planshape.pddl.model import Model, Parameter
from planshape.pddl.numeric import values_in
from planshape.traversal import breadth_first

_NAME = re.compile(r"[^\W_][\w.-]*")
"""The objects that can be written into the user's PDDL without changing its syntax."""


class SeenAtoms:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.atoms: list[Atom] = []
        """In the order seen, and without the numbers."""
        self.unknown_objects: dict[str, list[str]] = {}
        """For each unknown object, the types that it may have, the most general first."""
        self._met: set[Atom] = set()
        self._ignored: set[Atom] = set()
        self._supertypes = {kind: supertypes(model, kind) for kind in ("object", *model.types)}

    def read(self, label: Label) -> Label:
        """The label, less the atoms that no action could change: derived or undeclared ones."""
        for atom in sorted(label - self._met):
            self._meet(atom)
        return label - self._ignored if self._ignored else label

    def _meet(self, atom: Atom) -> None:
        self._met.add(atom)
        model, values = self._model, values_in([atom])
        predicate, *row = words(next(iter(values), atom))
        if values:
            is_usable = predicate in model.fluents and all(name in model.objects for name in row)
        elif is_usable := predicate not in model.derived and self.can_state(atom):
            self.atoms.append(atom)
            self.narrow_types(model.predicates[predicate], row)
        if not is_usable:
            self._ignored.add(atom)

    def can_state(self, atom: Atom) -> bool:
        """Whether the domain has the atom's predicate, and each argument is of a type that fits."""
        predicate, *row = words(atom)
        parameters = self._model.predicates.get(predicate)
        if parameters is None or len(row) != len(parameters):
            return False
        return all(map(self._can_be, row, parameters))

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
            if kinds := name not in self._model.objects and self._narrowed(name, parameter):
                self.unknown_objects[name] = kinds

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
