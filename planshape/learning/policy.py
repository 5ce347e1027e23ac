"""A trained greedy policy, which needs neither its world nor Numba, and its file."""

import io
import json
import zipfile
import zlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from planshape.atoms import Label, RawAtom, to_label
from planshape.errors import InputError
from planshape.files import StrPath, reporting, write_atomically
from planshape.learning.engine.arrays import Array
from planshape.worlds.observation import observation_key

FORMAT = 1
_COLUMNS = {"states": 2, "choices": 3, "moves": 3, "memories": 1}
_BEFORE_EPISODE = 0


@dataclass(eq=False, repr=False)
class Policy:
    """`policy(observation)` gives the action.

    It follows the plan's progress from what it is shown, so show it each observation of an episode
    in turn, and `reset()` it between episodes. Where the atoms do not follow from the observation,
    pass them too. An observation that training never met gets action 0.
    """

    observations: list[Hashable]
    labels: list[list[str]]
    states: Array
    """For each observation: its label, and whether an episode has started with it."""
    choices: Array
    """Rows of (observation, memory, action)."""
    moves: Array
    """Rows of (tracker state, label, next tracker state)."""
    memories: Array
    """For each tracker state, the memory under which its actions are found."""
    _tracker: int = field(default=_BEFORE_EPISODE, init=False)

    def reset(self) -> None:
        self._tracker = _BEFORE_EPISODE

    def __call__(self, observation: Any, atoms: Iterable[RawAtom] | None = None) -> int:
        state = self._state_numbers.get(observation_key(observation))
        label, is_start = (-1, False) if state is None else self.states[state].tolist()
        if atoms is not None:
            label = self._label_numbers.get(to_label(atoms), -1)
        self._tracker = self._moves.get((self._tracker, label), self._tracker)
        actions = {} if state is None else self._actions.get(state, {})
        if is_start and self._memory not in actions:  # A new episode, though nobody said so.
            self._tracker = self._moves.get((_BEFORE_EPISODE, label), _BEFORE_EPISODE)
        return actions.get(self._memory, next(iter(actions.values()), 0))

    @property
    def _memory(self) -> int:
        return int(self.memories[self._tracker, 0])

    @cached_property
    def _state_numbers(self) -> dict[Hashable, int]:
        return {observation_key(seen): number for number, seen in enumerate(self.observations)}

    @cached_property
    def _label_numbers(self) -> dict[Label, int]:
        return {frozenset(label): number for number, label in enumerate(self.labels)}

    @cached_property
    def _moves(self) -> dict[tuple[int, int], int]:
        return {(tracker, label): after for tracker, label, after in self.moves.tolist()}

    @cached_property
    def _actions(self) -> dict[int, dict[int, int]]:
        actions: dict[int, dict[int, int]] = {}
        for state, memory, action in self.choices.tolist():
            actions.setdefault(state, {})[memory] = action
        return actions

    def to_bytes(self) -> bytes:
        """A NumPy archive of integer arrays, with the rest as JSON in `header`."""
        header = {"format": FORMAT, "observations": self.observations, "labels": self.labels}
        arrays = {name: getattr(self, name).astype(np.int32) for name in _COLUMNS}
        text = np.frombuffer(json.dumps(header, separators=(",", ":")).encode(), np.uint8)
        np.savez_compressed(archive := io.BytesIO(), header=text, **arrays)
        return archive.getvalue()

    def save(self, path: StrPath) -> None:
        write_atomically(path, self.to_bytes())


def load_policy(path: StrPath) -> Policy:
    """Read a policy that `train --out`, `run` or `policy.save` wrote.

    >>> (run,) = planshape.train("taxi", steps=5_000)
    >>> run.policy.save("policy.npz")
    >>> observation, _ = gym.make("Taxi-v4").reset(seed=0)
    >>> load_policy("policy.npz")(observation) == run.policy(observation)
    True
    """
    try:
        with reporting("read", path), open(path, "rb") as file, np.load(file) as archive:  # noqa: PTH123
            header = json.loads(archive["header"].tobytes())
            if header["format"] != FORMAT:
                raise InputError(
                    f"{path} has policy format {header['format']}, and this planshape reads "
                    f"format {FORMAT}; upgrade planshape",
                    str(path),
                )
            arrays = {name: archive[name].reshape(-1, n) for name, n in _COLUMNS.items()}
            return Policy(header["observations"], header["labels"], **arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a saved policy, or is damaged", str(path)) from error
