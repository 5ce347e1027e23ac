"""Read a mapping from names to arrays, and check it against the model."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from planshape.atoms import Atom, to_atom
from planshape.errors import InputError, did_you_mean
from planshape.pddl.numeric import Fluent
from planshape.shaping.arrays.bits import DIGIT_BITS, Array, parts
from planshape.shaping.arrays.libraries import NUMPY, Libraries, Library
from planshape.shaping.labels import Signature

_ONLY_NUMPY = {np.ndarray}
_shape_of = attrgetter("shape")


class Layout:
    """Where each atom and fluent stands, for mappings with these `names` in this order."""

    def __init__(
        self, names: tuple[str, ...], atoms: Iterable[Atom], fluents: list[Fluent]
    ) -> None:
        self.names = names
        self.places = {atom: place for place, atom in enumerate(dict.fromkeys(atoms))}
        given = {name: position for position, name in enumerate(names)}
        # An atom that is left out is read from one more array, which is all false.
        positions = [given.get(atom, len(names)) for atom in self.places]
        self.leaves_out = not names or len(names) in positions
        positions += [0] * (parts(len(positions), DIGIT_BITS) * DIGIT_BITS - len(positions))
        self.pick = itemgetter(*positions)
        self.fluents = [(fluent, given[fluent]) for fluent in fluents]


class Batch:
    """The labels of a batch of envs. It shares no memory with the arrays that it was read from."""

    __slots__ = "_packed", "layout", "library", "numbers", "shape", "truths"

    def __init__(
        self,
        library: Library,
        layout: Layout,
        shape: tuple[int, ...],
        truths: Any,
        numbers: dict[Fluent, Array],
    ) -> None:
        self.library, self.layout, self.shape = library, layout, shape
        self.truths, self.numbers = truths, numbers
        self._packed = None

    @property
    def false(self) -> Array:
        return self.library.zeros(self.shape, "bool")

    def truth(self, name: Atom | Fluent) -> Array:
        """Whether an atom holds, or a fluent is not 0."""
        place = self.layout.places.get(name)
        return self.number(name) != 0 if place is None else self.truths[place]

    def number(self, fluent: Fluent) -> Array:
        given = self.numbers.get(fluent)
        return self.false if given is None else given

    def packed(self) -> Any:
        """The truths, as an input to `Library.apply`."""
        if self._packed is None:
            self._packed = self.library.pack(self.truths)
        return self._packed

    def moved_to(self, library: Library) -> "Batch":
        truths = library.truths(list(map(library.array, self.truths)))
        numbers = {fluent: library.array(each) for fluent, each in self.numbers.items()}
        return Batch(library, self.layout, self.shape, truths, numbers)


class BatchReader:
    """Reads the `atoms` that a tracker needs, in that order, and with `keeps_all` the rest too."""

    def __init__(self, signature: Signature, atoms: list[Atom], keeps_all: bool) -> None:
        self._signature, self._atoms, self._keeps_all = signature, atoms, keeps_all
        self.libraries = Libraries()
        self._layout = lru_cache(maxsize=64)(self._checked_layout)

    def __call__(self, labels: Mapping[Any, Array]) -> Batch:
        if type(labels) is not dict and not isinstance(labels, Mapping):
            raise InputError(
                "an array tracker takes a mapping to arrays, such as {'(table)': has_table}, "
                f"not {labels!r:.80}"
            )
        layout, values = self._layout(tuple(labels)), [*labels.values()]
        if {*map(type, values)} == _ONLY_NUMPY and len({*map(_shape_of, values)}) == 1:
            return batch_of(NUMPY, layout, values)
        library = self.libraries.of(*values)
        return batch_of(library, layout, _of_one_shape(library, layout.names, values))

    def _checked_layout(self, keys: tuple[Any, ...]) -> Layout:
        names, signature, fluents = tuple(map(to_atom, keys)), self._signature, []
        for name in names:
            atom = signature.atom_for(name, is_number=False)
            if not signature.declares(atom):
                raise InputError(f"the labels have {name}: {signature.misuse(atom)}")
            for unknown in signature.unknown_objects(atom):
                reason = f"has no object '{unknown}'{did_you_mean(unknown, signature.objects)}"
                raise InputError(f"the labels have {name}: the problem {reason}")
            if atom != name:
                fluents.append(name)
        if len(set(names)) < len(names):
            raise InputError(f"the labels have {max(names, key=names.count)} twice")
        rest = [name for name in names if name not in fluents] if self._keeps_all else []
        return Layout(names, [*self._atoms, *rest], fluents)


def batch_of(library: Library, layout: Layout, values: list[Array]) -> Batch:
    """From arrays of one shape, in the order of the layout's names."""
    shape = values[0].shape if values else ()
    if layout.leaves_out:
        values = [*values, library.zeros(shape, "bool")]
    truths = library.truths(layout.pick(values))
    numbers = {}
    for fluent, position in layout.fluents:
        numbers[fluent] = library.xp.astype(values[position], values[position].dtype, copy=True)
    return Batch(library, layout, shape, truths, numbers)


def _of_one_shape(library: Library, names: tuple[str, ...], values: list[Any]) -> list[Array]:
    """The values as arrays, with a single value repeated for every env."""
    arrays = [_as_array(library, name, value) for name, value in zip(names, values, strict=True)]
    shape = next((each.shape for each in arrays if each.shape), ())
    for name, array in zip(names, arrays, strict=True):
        if array.shape not in (shape, ()):
            raise InputError(
                f"the labels' {name} has the shape {tuple(array.shape)}, and others have "
                f"{tuple(shape)}; give each name one value for each env"
            )
    return [
        each if each.shape == shape else library.xp.broadcast_to(each, shape) for each in arrays
    ]


def _as_array(library: Library, name: str, value: object) -> Array:
    try:
        array = library.array(value)
        if library.xp.isdtype(array.dtype, ("bool", "integral", "real floating")):
            return array
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InputError(f"the labels give {value!r:.80} for {name}, not booleans or numbers")
