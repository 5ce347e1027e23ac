"""Trained policies, which need neither their world nor Numba, and their file."""

import io
import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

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
_CLASSES = {
    "table": "planshape.learning.policy:Policy",
    "route": "planshape.learning.archive.policies:Route",
    "cells": "planshape.learning.archive.policies:CellPolicy",
    "network": "planshape.learning.deep.network_policy:NetworkPolicy",
}
"""For each kind of policy that a file may name, its class, which is imported only if needed."""

Stored = tuple[dict[str, Any], Mapping[str, Array]]
"""A policy as data: a header that JSON can hold, and named arrays."""


class SavedPolicy(ABC):
    """Any kind of policy that a run hands over."""

    kind: ClassVar[str]

    @abstractmethod
    def __call__(
        self, observation: Any, atoms: RawLabel | None = None, action_mask: Array | None = None
    ) -> Any:
        """The next action of the episode."""

    @abstractmethod
    def reset(self) -> None:
        """Begin an episode."""

    def knows(self, observation: Any) -> bool:
        """False if an episode that starts so seems to be of another task."""
        return True

    @abstractmethod
    def stored(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def from_stored(cls, header: dict[str, Any], arrays: Mapping[str, Array]) -> Self: ...

    def to_bytes(self) -> bytes:
        """A NumPy archive of the arrays, with the rest as JSON in `header`."""
        header, arrays = self.stored()
        header |= {"format": FORMAT, "kind": self.kind}
        text = np.frombuffer(json.dumps(header, separators=(",", ":")).encode(), np.uint8)
        np.savez_compressed(archive := io.BytesIO(), header=text, **arrays)
        return archive.getvalue()

    def save(self, path: StrPath) -> None:
        write_atomically(path, self.to_bytes())


@dataclass(eq=False, repr=False)
class Policy(SavedPolicy):
    """`policy(observation)` gives the action.

    It follows the plan's progress from what it is shown, so show it each observation of an episode
    in turn, and `reset()` it between episodes. Where the atoms do not follow from the observation,
    pass them too. Where training has never been, it takes the first action on offer.
    """

    kind: ClassVar[str] = "table"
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
    ) -> Any:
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

    def knows(self, observation: Any) -> bool:
        return self.find(observation) is not None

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

    def stored(self) -> Stored:
        header = {name: getattr(self, name) for name in ("observations", "labels", "first_action")}
        header["signature"] = self.signature and signature_to_json(self.signature)
        return header, {name: getattr(self, name).astype(np.int32) for name in _COLUMNS}

    @classmethod
    def from_stored(cls, header: dict[str, Any], arrays: Mapping[str, Array]) -> Self:
        tables = {name: arrays[name] for name in _COLUMNS}
        if header["format"] == 1:
            header |= {"first_action": 0, "signature": None}
            tables["states"] = _with_first_choices(tables["states"], tables["choices"])
        return cls(
            header["observations"],
            header["labels"],
            **{name: tables[name].reshape(-1, columns) for name, columns in _COLUMNS.items()},
            first_action=header["first_action"],
            signature=header["signature"] and signature_from_json(header["signature"]),
        )


def load_policy(path: StrPath) -> Any:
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
            kind: type[SavedPolicy] = resolve_name(_CLASSES[header.get("kind", "table")])
            return kind.from_stored(header, archive)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a saved policy, or is damaged", str(path)) from error


def _with_first_choices(states: Array, choices: Array) -> Array:
    """Format 1 fell back on the first action that it listed for an observation."""
    _, firsts = np.unique(choices[:, 0], return_index=True)
    return np.column_stack([states, choices[firsts, 2]])


def signature_to_json(signature: Signature) -> list[Any]:
    return [dict(signature.predicates), dict(signature.functions), signature.scale.to_dict()]


def signature_from_json(stored: list[Any]) -> Signature:
    predicates, functions, scale = stored
    return Signature(predicates, (), functions, Scale.from_dict(scale))
