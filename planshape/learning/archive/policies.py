"""The two kinds of policy that the archive hands over: a route, and a choice for each cell."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any, ClassVar, Self

import numpy as np

from planshape.atoms import RawLabel
from planshape.learning.engine.arrays import Array
from planshape.learning.policy import SavedPolicy, Stored, signature_from_json, signature_to_json
from planshape.shaping.labels import LabelReader, Signature
from planshape.worlds.observation import numbers_in, observation_key


def grid_cell(numbers: Any, scales: Sequence[float]) -> tuple[float, ...]:
    return tuple([(x * scale + 0.5) // 1 for x, scale in zip(numbers, scales, strict=True)])


def _for_env(action: Any, first_action: int, action_mask: Array | None) -> Any:
    if not isinstance(action, int):
        return np.array(action)
    if action_mask is not None and not action_mask[action]:
        action = int(np.argmax(action_mask))
    return first_action + action


@dataclass(eq=False, repr=False)
class Route(SavedPolicy):
    """Replays its actions whatever it is shown, and then holds the last. `reset()` rewinds it."""

    kind: ClassVar[str] = "route"
    actions: list[Any]
    first_action: int
    _step: int = field(default=0, init=False)

    def reset(self) -> None:
        self._step = 0

    def __call__(
        self, observation: Any, atoms: RawLabel | None = None, action_mask: Array | None = None
    ) -> Any:
        self._step = min(self._step + 1, len(self.actions))
        return _for_env(self.actions[self._step - 1], self.first_action, action_mask)

    def stored(self) -> Stored:
        return {"first_action": self.first_action}, {"actions": np.array(self.actions)}

    @classmethod
    def from_stored(cls, header: dict[str, Any], arrays: Mapping[str, Array]) -> Self:
        return cls(arrays["actions"].tolist(), header["first_action"])


@dataclass(eq=False, repr=False)
class CellPolicy(SavedPolicy):
    """Reacts to the cell that it is in, and is used as `Policy` is.

    In a new cell of a grid it acts as in the nearest that it knows. Where it has no choice, and
    elsewhere with the probability `noise`, it acts at random.
    """

    kind: ClassVar[str] = "cells"
    cells: list[Any]
    scales: list[float] | None
    """For continuous observations, cells per unit on each axis."""
    palette: list[Any]
    """The actions."""
    first_action: int
    noise: float
    labels: list[list[str]]
    signature: Signature
    cell_labels: Array
    """A label seen in each cell, for when the policy is not given the atoms."""
    choices: Array
    """Rows of (cell, memory, place in the palette)."""
    moves: Array
    """Rows of (memory, label, next memory). With none, the policy has no memory."""
    _memory: int = field(default=0, init=False)
    _random: Random = field(default_factory=lambda: Random(0), init=False)

    def __post_init__(self) -> None:
        self._numbers: dict[Hashable, int] = {cell: n for n, cell in enumerate(self.cells)}
        self._choices = {(cell, memory): a for cell, memory, a in self.choices.tolist()}
        self._moves = {(memory, label): after for memory, label, after in self.moves.tolist()}
        self._labels = {frozenset(label): n for n, label in enumerate(self.labels)}
        self._read = LabelReader(self.signature, "the caller", strict=None)

    def reset(self) -> None:
        self._memory = 0

    def __call__(
        self, observation: Any, atoms: RawLabel | None = None, action_mask: Array | None = None
    ) -> Any:
        key = numbers_in(observation) if self.scales else observation_key(observation)
        if self._moves:
            cell = self._find(key)
            label = -1 if cell is None else self.cell_labels.item(cell)
            label = label if atoms is None else self._labels.get(self._read(atoms), -1)
            self._memory = self._moves.get((self._memory, label), self._memory)
        action = self.choose(key, self._memory)
        action = self._random.choice(self.palette) if action is None else action
        return _for_env(action, self.first_action, action_mask)

    def choose(self, key: Hashable, memory: int) -> Any:
        """The action for a state's key, or None if it is to be random."""
        choice = self._choices.get((self._find(key), memory if self._moves else 0))
        return (
            None if choice is None or self._random.random() < self.noise else self.palette[choice]
        )

    def _find(self, key: Hashable) -> int | None:
        if not (self.scales and self.cells):
            return self._numbers.get(key)
        if (cell := grid_cell(key, self.scales)) not in self._numbers:
            self._numbers[cell] = int(self._tree.query(cell)[1])
        return self._numbers[cell]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree  # It loads slowly, and a route needs none.

        return cKDTree(self.cells, balanced_tree=False)

    def stored(self) -> Stored:
        header = {name: getattr(self, name) for name in _HEADER}
        header["signature"] = signature_to_json(self.signature)
        return header, {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_stored(cls, header: dict[str, Any], arrays: Mapping[str, Array]) -> Self:
        fields = {name: header[name] for name in _HEADER} | {name: arrays[name] for name in _ARRAYS}
        fields["cells"] = [observation_key(cell) for cell in header["cells"]]
        return cls(**fields, signature=signature_from_json(header["signature"]))


_HEADER = ("cells", "scales", "palette", "first_action", "noise", "labels")
_ARRAYS = ("cell_labels", "choices", "moves")
