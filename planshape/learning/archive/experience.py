"""Every step that the archive has explored or practised, as rows of numbers."""

from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from planshape.errors import InputError
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.interning import Interner

NO_ACTION = -1
COLUMNS = ("action", "reward", "terminated", "success", "label", "memory", "plan_step")
_ROWS_MEASURED = 5_000


class Experience:
    """A row is a moment and the action that led to it from the row before, or else NO_ACTION."""

    def __init__(self) -> None:
        self.keys: Interner[Hashable] = Interner(None)
        self.is_continuous = False
        self._rows, self._width = array("f"), len(COLUMNS) + 1

    def add(self, columns: tuple[float, ...], key: Any, is_continuous: bool) -> None:
        if is_continuous and not self.is_continuous:  # The first fraction has just been seen.
            self.is_continuous, self._rows, self._width = True, array("f"), len(COLUMNS) + len(key)
            columns = (NO_ACTION, *columns[1:])
        self._rows.fromlist(
            [*columns, *key] if is_continuous else [*columns, self.keys.number(key)]
        )

    def read(self, latest: int = 0) -> tuple[dict[str, Array], Array]:
        """The `COLUMNS` of all rows or of the latest, and their observations or keys' numbers."""
        rows = np.frombuffer(self._rows[-latest * self._width :], np.float32)
        rows = rows.reshape(-1, self._width)
        columns = {name: rows[:, n].astype(int) for n, name in enumerate(COLUMNS)}
        return columns | {"reward": rows[:, COLUMNS.index("reward")]}, rows[:, len(COLUMNS) :]

    def scales(self, width: float) -> list[float]:
        """Cells per unit on each axis of a grid, such that crossing one takes about `width` steps.

        So a position, which moves slowly, is cut more finely than a jittery speed, and a goal that
        is fixed for the episode is not cut at all.
        """
        columns, observations = self.read(_ROWS_MEASURED)
        if not np.isfinite(observations).all():
            raise InputError("an observation is infinite or NaN; clip it, or give a state function")
        changes = np.abs(np.diff(observations, axis=0))[columns["action"][1:] != NO_ACTION]
        widths = width * changes.sum(axis=0, dtype=float) / max(1, len(changes))
        scales: list[float] = np.divide(1, widths, out=0 * widths, where=widths > 0).tolist()
        return scales
