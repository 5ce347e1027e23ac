"""Adding the tracker's progress to an observation, in spaces that Stable-Baselines3 accepts."""

from typing import Any

import numpy as np
from gymnasium import spaces

from planshape.errors import InputError
from planshape.shaping.tracker import Tracker

KEY = "progress"


class ProgressView:
    """Progress is step / |P|, then one bit for each of the first `bits` subgoals.

    It is appended to a vector of floats, and is one more entry in a Dict. Any other observation
    goes into a new Dict, flat, as Stable-Baselines3 takes neither tuples nor nested spaces.
    """

    def __init__(self, inner: spaces.Space[Any], bits: int) -> None:
        self._features = np.zeros(1 + bits, np.float32)
        self._tracker: Tracker | None = None
        self._state: object = None
        self._inner = inner
        self._appends = False
        self.space: spaces.Space[Any]
        own = spaces.Box(0, 1, self._features.shape, np.float32)
        if isinstance(inner, spaces.Box) and len(inner.shape) == 1 and inner.low.dtype.kind == "f":
            self._appends = True
            low, high = np.append(inner.low, own.low), np.append(inner.high, own.high)
            self.space = spaces.Box(low, high, dtype=low.dtype.type)
            self._joined = np.zeros_like(low)
            return
        entries = self._entries(inner)
        if KEY in entries:
            raise InputError(f"the observation already has an entry '{KEY}'; rename it")
        self.space = spaces.Dict({**entries, KEY: own})

    def _entries(self, whole: Any) -> dict[str, Any]:
        """Name the parts of the env's space, or of an observation in it."""
        if isinstance(self._inner, spaces.Dict):
            return dict(whole.items())
        if isinstance(self._inner, spaces.Tuple):
            return {f"observation_{index}": part for index, part in enumerate(whole)}
        return {"observation": whole}

    def __call__(self, observation: Any, tracker: Tracker) -> Any:
        if tracker.state is not self._state or tracker is not self._tracker:
            self._redraw(tracker)
        if self._appends:
            joined = self._joined.copy()
            joined[: -len(self._features)] = observation
            return joined
        return {**self._entries(observation), KEY: self._features.copy()}

    def _redraw(self, tracker: Tracker) -> None:
        self._tracker, self._state = tracker, tracker.state
        self._features[:] = 0
        if len(self._features) > 1:
            self._features[1:][list(tracker.achieved)] = 1
        self._features[0] = tracker.step / (tracker.size or 1)
        if self._appends:
            self._joined[-len(self._features) :] = self._features
