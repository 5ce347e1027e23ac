"""The grid points around some observations, and the weights that interpolate between them.

An observation lies in a simplex of d + 1 grid points (Kuhn's triangulation), where a box has 2^d.
"""

import numpy as np
from scipy.sparse import csr_array

from planshape.learning.engine.arrays import Array


class Lattice:
    """Its *nodes* are grid points, each with a memory. Points are given in cells of the grid.

    >>> lattice = Lattice(np.array([[0.25], [1.0]]), np.zeros(2, int))
    >>> (lattice.shares @ lattice.coordinates).tolist(), len(lattice.coordinates)
    ([[0.25], [1.0]], 2)
    """

    def __init__(self, points: Array, memories: Array) -> None:
        # Sorting a hash of each row is twenty times quicker than sorting the rows.
        self._odd = np.random.default_rng(0).integers(1 << 61, size=points.shape[1] + 1) | 1
        keys, weights, order = self._corners(points, memories)
        rows, corners = np.nonzero(weights)
        self._keys, firsts, nodes = np.unique(keys[rows, corners], True, True)
        self.shares = csr_array((weights[rows, corners], (rows, nodes)))
        """For each of the points, the weights of its nodes."""
        self.examples = rows[firsts]
        """For each node, a point beside it."""
        is_raised = order[self.examples].argsort(axis=1) < corners[firsts, None]
        self.coordinates: Array = np.floor(points[self.examples]).astype(np.int64) + is_raised
        self.memories = memories[self.examples]

    def shares_of(self, points: Array, memories: Array) -> csr_array:
        """As `shares`, for other points. They add up to less than 1 beyond the known nodes."""
        keys, weights, _ = self._corners(points, memories)
        nodes = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        rows, corners = np.nonzero(weights * (self._keys[nodes] == keys))
        places = rows, nodes[rows, corners]
        return csr_array((weights[rows, corners], places), shape=(len(points), len(self._keys)))

    def _corners(self, points: Array, memories: Array) -> tuple[Array, Array, Array]:
        """From the lowest corner, each next is one higher on an axis, in the `order` returned."""
        lowest = np.floor(points)
        order = (lowest - points).argsort(axis=1)
        fractions = np.take_along_axis(points - lowest, order, axis=1)
        first = lowest.astype(np.int64) @ self._odd[:-1] + memories * self._odd[-1]
        keys = np.column_stack([first, self._odd[order]]).cumsum(axis=1)
        return keys, -np.diff(fractions, prepend=1, append=0), order
