"""Arrays of records, in which kernels keep all their state.

They start as zeros, which the system provides only as they are touched. So entry 0 of each is left
unused, and an index of 0 means "none".
"""

from typing import Any

import numpy as np

Array = Any
Record = Any
"""One entry of an array. Kernels read its fields as attributes, Python as items."""

_LARGE_BYTES = range(1 << 25, 1 << 29)
"""Arrays of these sizes grow eightfold: a copy needs memory twice over, and spare room none."""


def record_type(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()))


def single(dtype: np.dtype[np.void], **values: float) -> Array:
    """An array of one record, which is how a kernel holds variables between calls."""
    array = np.zeros(1, dtype)
    for name, value in values.items():
        array[name] = value
    return array


def grown(array: Array, length: int) -> Array:
    """`array`, or if it is shorter than `length`, a longer copy."""
    if len(array) >= length:
        return array
    roomy = len(array) * (8 if array.nbytes in _LARGE_BYTES else 2)
    longer = np.zeros((max(length, roomy), *array.shape[1:]), array.dtype)
    content = array.view(np.uint8)  # As records, numpy would copy it field by field.
    if content.any():
        longer[: len(array)].view(np.uint8)[...] = content
    return longer
