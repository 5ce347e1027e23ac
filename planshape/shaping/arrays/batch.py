"""Read a mapping from names to arrays, and check it against the model."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device, is_jax_array, is_torch_array

from planshape.atoms import Atom, to_atom
from planshape.errors import InputError, did_you_mean
from planshape.pddl.numeric import Fluent
from planshape.shaping.arrays.bit_maps import AnyArray
from planshape.shaping.arrays.libraries import Library
from planshape.shaping.labels import Signature

_OF_NUMPY = (np.ndarray, np.generic, int, float)
_ONLY_NUMPY = {np.ndarray}
_form_of = attrgetter("__class__", "shape", "dtype")


class Layout:
    """Where each atom and fluent stands, for mappings with these `names` in this order."""

    def __init__(
        self, names: tuple[str, ...], atoms: Iterable[Atom], fluents: list[Fluent]
    ) -> None:
        given = {name: position for position, name in enumerate(names)}
        self.names, self.fluents = names, {fluent: given.pop(fluent) for fluent in fluents}
        self.atoms = [*dict.fromkeys([*atoms, *given])] or [""]
        """The rows of a batch's truths: the tracker's atoms, and then the others that are given."""
        # An atom that is left out is read from one more array, which is all false.
        positions = [given.get(atom, len(names)) for atom in self.atoms]
        self.leaves_out = len(names) in positions
        self.pick = itemgetter(*positions) if positions[1:] else lambda row: [row[positions[0]]]


class Batch(NamedTuple):
    """The labels of a batch of envs. It shares no memory with the arrays that it was read from."""

    library: Library
    layout: Layout
    shape: tuple[int, ...]
    truths: Any
    numbers: dict[Fluent, AnyArray]

    def number(self, fluent: Fluent) -> AnyArray:
        given = self.numbers.get(fluent)
        return self.library.zeros(self.shape, "int32") if given is None else given

    def fitted(self, library: Library, shape: tuple[int, ...]) -> "Batch":
        """The same labels in another library, or repeated for every env."""
        truths = library.truths([fit(library, each, shape) for each in self.truths])
        numbers = {fluent: fit(library, each, shape) for fluent, each in self.numbers.items()}
        return Batch(library, self.layout, shape, truths, numbers)


class BatchReader:
    """Reads labels for a tracker that needs `atoms`, and keeps that tracker's libraries."""

    def __init__(self, signature: Signature, atoms: Iterable[Atom]) -> None:
        self._signature, self._atoms = signature, atoms
        self._layout = lru_cache(maxsize=64)(self._checked_layout)
        self._library = cache(_new_library)

    def library_of(self, *values: object) -> Library:
        """NumPy, unless one of the values belongs to another library."""
        for value in values:
            if isinstance(value, _OF_NUMPY):
                continue
            if is_jax_array(value):
                return self._library("jax")
            if is_torch_array(value):
                return self._library(array_namespace(value), device(value))
        return self._library("numpy")

    def read(self, labels: Mapping[Any, AnyArray]) -> Batch:
        if type(labels) is not dict and not isinstance(labels, Mapping):
            raise InputError(
                "an array tracker takes a mapping to arrays, such as {'(table)': has_table}, "
                f"not {labels!r:.80}"
            )
        layout, values = self._layout(tuple(labels)), [*labels.values()]
        if {*map(type, values)} == _ONLY_NUMPY and not (layout.fluents or layout.leaves_out):
            try:  # Where microseconds count, the copy serves as the check of shapes and types.
                if (rows := np.array(layout.pick(values))).dtype.kind == "b":
                    return Batch(self._library("numpy"), layout, rows.shape[1:], rows, {})
            except ValueError:
                pass
        if _are_alike(values):
            library, shape = self.library_of(values[0]), values[0].shape
        else:
            library = self.library_of(*values)
            values, shape = _of_one_shape(library, layout.names, values)
        if layout.leaves_out:
            values.append(library.zeros(shape, "bool"))
        truths, numbers = library.truths(layout.pick(values)), {}
        for fluent, position in layout.fluents.items():
            numbers[fluent] = library.xp.astype(values[position], values[position].dtype, copy=True)
        return Batch(library, layout, shape, truths, numbers)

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
        return Layout(names, self._atoms, fluents)


def fit(library: Library, value: object, shape: tuple[int, ...]) -> AnyArray:
    array = library.array(value)
    return array if array.shape == shape else library.xp.broadcast_to(array, shape)


def _new_library(kind: object, place: object = None) -> Library:
    """JAX and Numba are slow to import, so each waits until its arrays are seen."""
    if kind == "jax":
        from planshape.shaping.arrays.jax_library import JaxLibrary

        return JaxLibrary()
    if kind == "numpy" or str(place) == "cpu":
        from planshape.shaping.arrays.numpy_library import CpuLibrary, NumPyLibrary

        return NumPyLibrary() if kind == "numpy" else CpuLibrary(kind, place)
    return Library(kind, place)


@cache
def _is_real(dtype: object) -> bool:
    return bool(re.fullmatch(r"(torch\.)?(bool|u?int|b?float)\w*", str(dtype)))


def _are_alike(values: list[Any]) -> bool:
    """Whether the values are arrays of one library and shape already, and all of real types."""
    try:
        kinds, shapes, dtypes = zip(*{*map(_form_of, values)}, strict=True)
    except (AttributeError, ValueError):
        return False
    return len({*kinds}) == len({*shapes}) == 1 and all(map(_is_real, dtypes))


def _of_one_shape(
    library: Library, names: tuple[str, ...], values: list[Any]
) -> tuple[list[AnyArray], tuple[int, ...]]:
    """The values as arrays, with a single value repeated for every env, and their shape."""
    arrays = [_as_array(library, name, value) for name, value in zip(names, values, strict=True)]
    shape = next((each.shape for each in arrays if each.shape), ())
    for name, array in zip(names, arrays, strict=True):
        if array.shape not in (shape, ()):
            raise InputError(
                f"the labels' {name} has the shape {tuple(array.shape)}, and others have "
                f"{tuple(shape)}; give each name one value for each env"
            )
    return [fit(library, each, shape) for each in arrays], shape


def _as_array(library: Library, name: str, value: object) -> AnyArray:
    try:
        if _is_real((array := library.array(value)).dtype):
            return array
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InputError(f"the labels give {value!r:.80} for {name}, not booleans or numbers")
