"""Random actions, in discrete and continuous spaces."""

from random import Random
from typing import Any

import gymnasium as gym
import numpy as np

from planshape.envs.blackbox import BlackBox
from planshape.errors import InputError


class Actions:
    """A discrete action is a number from 0, and any other is a tuple of numbers."""

    def __init__(self, box: BlackBox, random: Random) -> None:
        self._box, self._random, space = box, random, box.space
        if space.shape is None:
            raise InputError(f"the explorer cannot act in {space}; make the actions one array")
        self.palette: dict[Any, int] = {}
        """Numbers the few actions that a table of values has."""
        self._axes: list[tuple[float, float]] = []
        """The middle and the reach of each axis, if they are continuous."""
        if isinstance(space, gym.spaces.Box) and np.issubdtype(space.low.dtype, np.floating):
            low = np.where(space.bounded_below, space.low, np.minimum(space.high, 1) - 2)
            high = np.where(space.bounded_above, space.high, low + 2)
            self._axes = [
                ((a + b) / 2, (b - a) / 2) for a, b in np.c_[low.flat, high.flat].tolist()
            ]

    def is_offered(self, action: Any) -> bool:
        return not self._box.action_count or action in self._box.percept.actions

    def number(self, action: Any) -> int:
        """Its place in the palette, once each continuous axis is at its middle or at a bound."""
        if self._axes:
            action = tuple(
                middle + reach * round((value - middle) / (reach or 1))
                for value, (middle, reach) in zip(action, self._axes, strict=True)
            )
        return self.palette.setdefault(action, len(self.palette))

    def sample(self) -> Any:
        if self._box.action_count:
            return self._random.choice(self._box.percept.actions)
        if not self._axes:
            return tuple(np.ravel(self._box.sample()).tolist())
        # A third of the draws lie at a bound, as the quickest way is often at full force.
        draws = (min(1.0, max(-1.0, self._random.uniform(-1.5, 1.5))) for _ in self._axes)
        return tuple(
            middle + reach * x for (middle, reach), x in zip(self._axes, draws, strict=True)
        )
