"""Add the tracker's progress to an observation, in spaces that Stable-Baselines3 accepts."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace
from gymnasium import spaces

from planshape.envs.wrappers.env_tracker import Status
from planshape.errors import InputError

KEY = "progress"


class ProgressView:
    """Progress is a vector: the fraction of the plan done, then a bit for each of `bits` subgoals.

    It is appended to a vector of floats, and is one more entry in a Dict. Any other observation
    goes into a new Dict, flat, as Stable-Baselines3 takes neither tuples nor nested spaces.
    """

    def __init__(self, inner: Any, bits: int) -> None:
        self._inner, self.bits = inner, bits
        self._shown: object = None
        self._progress = np.zeros(1 + bits, np.float32)
        self._appends = (
            isinstance(inner, spaces.Box) and inner.low.ndim == 1 and inner.low.dtype.kind == "f"
        )
        own = spaces.Box(0, 1, (1 + bits,), np.float32)
        self.space: spaces.Space[Any]
        if self._appends:
            low, high = np.append(inner.low, own.low), np.append(inner.high, own.high)
            self.space = spaces.Box(low, high, dtype=low.dtype.type)
        elif KEY in self._entries(inner):
            raise InputError(f"the observation already has an entry '{KEY}'; rename it")
        else:
            self.space = spaces.Dict({**self._entries(inner), KEY: own})

    def _entries(self, whole: Any) -> dict[str, Any]:
        """Name the parts of the env's space, or of an observation in it."""
        if isinstance(self._inner, spaces.Dict):
            return dict(whole.items())
        if isinstance(self._inner, spaces.Tuple):
            return {f"observation_{index}": part for index, part in enumerate(whole)}
        return {"observation": whole}

    def of_one(self, observation: Any, status: Status, size: int) -> Any:
        """One env's observation, with its progress through a plan of this `size`."""
        if (shown := (status["step"], size, status["achieved"])) != self._shown:
            self._shown = shown
            self._progress[:] = 0
            self._progress[0] = status["step"] / (size or 1)
            if self.bits:
                self._progress[1:][list(status["achieved"])] = 1
        return self.joined(observation, self._progress if self._appends else self._progress.copy())

    def joined(self, observation: Any, progress: Any) -> Any:
        """An observation, or a batch of them, with its progress vector."""
        if not self._appends:
            return {**self._entries(observation), KEY: progress}
        if isinstance(progress, np.ndarray):
            return np.concatenate((observation, progress), axis=-1, dtype=self.space.dtype)
        return array_namespace(progress).concat((observation, progress), axis=-1)
