"""A trained greedy policy, which needs neither its world nor Numba, and its file."""

import io
import json
import zipfile
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from planshape.atoms import Label, RawLabel
from planshape.errors import InputError
from planshape.files import StrPath, reporting, write_atomically
from planshape.learning.engine.arrays import Array
from planshape.shaping.labels import LabelReader, Signature
from planshape.shaping.scale import Scale
from planshape.worlds.observation import observation_key

FORMAT = 2
_COLUMNS = {"states": 3, "choices": 3, "moves": 3, "memories": 1}
_BEFORE_EPISODE = 0


@dataclass(eq=False, repr=False)
class Policy:
    """`policy(observation)` gives the action.

    It follows the plan's progress from what it is shown, so show it each observation of an episode
    in turn, and `reset()` it between episodes. Where the atoms do not follow from the observation,
    pass them too. Where training has never been, it takes the first action on offer.
    """

    observations: list[Hashable]
    labels: list[list[str]]
    states: Array
    """For each observation: its label, whether an episode has started there, its first action."""
    choices: Array
    """Rows of (observation, memory, action)."""
    moves: Array
    """Rows of (tracker state, label, next tracker state)."""
    memories: Array
    """For each tracker state, the memory under which its actions are found."""
    first_action: int = 0
    """The lowest action of the action space."""
    signature: Signature | None = None
    """How training read the atoms. Its scale rounds numbers; None means that they were exact."""
    _tracker: int = field(default=_BEFORE_EPISODE, init=False)
    _is_told_of_resets: bool = field(default=False, init=False)

    def reset(self) -> None:
        self._tracker, self._is_told_of_resets = _BEFORE_EPISODE, True

    def __call__(
        self,
        observation: Any,
        atoms: RawLabel | None = None,
        action_mask: Array | None = None,
    ) -> int:
        state = self.find(observation)
        unknown = -1, False, self.first_action
        label, is_start, fallback = unknown if state is None else self.states[state].tolist()
        if atoms is not None:
            label = self._label_numbers.get(self._read(atoms), -1)
        self._tracker = self._moves.get((self._tracker, label), self._tracker)
        if is_start and not self._is_told_of_resets and (state, self._memory) not in self._actions:
            self._tracker = self._moves.get((_BEFORE_EPISODE, label), _BEFORE_EPISODE)
        action = self._actions.get((state, self._memory), fallback)
        if action_mask is None or action_mask[action - self.first_action]:
            return action
        return self.first_action + int(np.flatnonzero(action_mask)[0])

    def find(self, observation: Any) -> int | None:
        """The observation's place in `observations`, or None if the policy has never met it."""
        state = self._state_numbers.get(observation_key(observation))
        if state is None:  # Format 1 left the names of classes out of its keys.
            state = self._state_numbers.get(observation_key(observation, typed=False))
        return state

    @cached_property
    def _read(self) -> LabelReader:
        return LabelReader(self.signature, "the caller", strict=None)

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
    def _actions(self) -> dict[tuple[int | None, int], int]:
        return {(state, memory): action for state, memory, action in self.choices.tolist()}

    def to_bytes(self) -> bytes:
        """A NumPy archive of integer arrays, with the rest as JSON in `header`."""
        header = {name: getattr(self, name) for name in ("observations", "labels", "first_action")}
        header |= {"format": FORMAT, "signature": self.signature and _to_json(self.signature)}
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
            if header["format"] not in (1, FORMAT):
                raise InputError(
                    f"{path} has policy format {header['format']}, and this planshape reads "
                    f"formats up to {FORMAT}; upgrade planshape",
                    str(path),
                )
            arrays = {name: archive[name] for name in _COLUMNS}
            if header["format"] == 1:
                header |= {"first_action": 0, "signature": None}
                arrays["states"] = _with_first_choices(arrays["states"], arrays["choices"])
            return Policy(
                header["observations"],
                header["labels"],
                **{name: arrays[name].reshape(-1, columns) for name, columns in _COLUMNS.items()},
                first_action=header["first_action"],
                signature=header["signature"] and _from_json(header["signature"]),
            )
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a saved policy, or is damaged", str(path)) from error


def _with_first_choices(states: Array, choices: Array) -> Array:
    """Format 1 fell back on the first action that it listed for an observation."""
    _, firsts = np.unique(choices[:, 0], return_index=True)
    return np.column_stack([states, choices[firsts, 2]])


def _to_json(signature: Signature) -> list[Any]:
    return [dict(signature.predicates), dict(signature.functions), signature.scale.to_dict()]


def _from_json(stored: list[Any]) -> Signature:
    predicates, functions, scale = stored
    return Signature(predicates, (), functions, Scale.from_dict(scale))
