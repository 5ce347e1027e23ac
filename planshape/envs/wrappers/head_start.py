"""The weight of the bonus that a head start pays for progress. docs/deep-rl.md explains it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from planshape.errors import InputError
from planshape.options import MOST_STEPS, between, checked, whole

SUCCESS_MEMORY = 10
"""About this many of the latest episodes make up the success rate."""

_SAVED = {"elapsed": whole(0, MOST_STEPS), "success_rate": between(0, 1)}


@dataclass
class HeadStart:
    """A weight that falls as success rises, and is 0 after `steps` whatever happens.

    Its rules never branch on a value, so its state may also be traced by JAX.

    >>> head_start = HeadStart(100)
    >>> head_start.elapsed += 50
    >>> head_start.count(episodes=1, successes=1)
    >>> head_start.weight
    0.45
    """

    steps: int
    """0 for no head start."""
    elapsed: Any = 0
    success_rate: Any = 0.0

    @property
    def weight(self) -> Any:
        if not self.steps:
            return 0.0
        time_left = 1 - self.elapsed / float(self.steps)
        return (1 - self.success_rate) * abs(time_left) * (time_left > 0)

    def count(self, episodes: Any, successes: Any) -> None:
        """Add episodes that have ended, if there are any, to the success rate."""
        share = 1 - (1 - 1 / SUCCESS_MEMORY) ** episodes
        latest_rate = successes / (episodes + (episodes == 0))
        self.success_rate = self.success_rate + share * (latest_rate - self.success_rate)

    def state_dict(self, episodes: Any, successes: Any) -> dict[str, Any]:
        """The state in plain numbers, as it would be if the `episodes` under way ended now."""
        ended = replace(self)
        ended.count(episodes, successes)
        return {"elapsed": int(ended.elapsed), "success_rate": float(ended.success_rate)}

    def load_state_dict(self, state: object) -> None:
        if not isinstance(state, Mapping) or state.keys() != _SAVED.keys():
            raise InputError(f"expected what state_dict() returns, not {state!r:.80}")
        vars(self).update({name: checked(name, state[name], _SAVED[name]) for name in _SAVED})
