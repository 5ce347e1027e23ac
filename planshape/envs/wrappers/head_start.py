"""The weight of the bonus that a head start pays for progress. docs/deep-rl.md explains it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from planshape.errors import InputError
from planshape.options import MOST_STEPS, between, checked, whole

SUCCESS_MEMORY = 10
"""About this many of the latest episodes make up the success rate."""
SOLVED = 0.9
"""The success rate at which a head start with no step count is gone."""

# With no step count, the mean progress of episodes is reviewed at growing intervals.
FIRST_REVIEW, REVIEW_GROWTH = 20_000, 1.5
"""In steps of each env. The next review is due when the clock has grown by this factor."""
FEWEST_EPISODES = 20
"""A review waits for these, so that luck does not set a record."""
LEAST_GAIN = 0.01
"""The share of the plan by which a review must beat the record. Otherwise it is stale."""
FADES_AFTER, GONE_AFTER = 2, 4
"""Stale reviews in a row."""

_COUNT = between(0, MOST_STEPS)
_SAVED = {
    "elapsed": whole(0, MOST_STEPS),
    "success_rate": between(0, 1),
    "reviewed_at": _COUNT,
    "episodes": _COUNT,
    "progress": _COUNT,
    "record": _COUNT,
    "stale": _COUNT,
}


@dataclass
class HeadStart:
    """A weight that falls as success rises, and as time runs out or progress stalls.

    Its rules never branch on a value, so its state may also be traced by JAX.

    >>> head_start = HeadStart(100)
    >>> head_start.elapsed += 50
    >>> head_start.count(episodes=1, successes=1, progress=1.0)
    >>> head_start.weight
    0.45
    """

    steps: int
    """After which it is gone. True for no step count, and 0 for no head start."""
    elapsed: Any = 0
    success_rate: Any = 0.0
    reviewed_at: Any = 0.0
    episodes: Any = 0.0
    """Since the last review."""
    progress: Any = 0.0
    """The shares of the plan that those episodes achieved, added up."""
    record: Any = 0.0
    stale: Any = 0.0

    @property
    def state(self) -> tuple[Any, ...]:
        """`HeadStart(steps, *state)` is a copy."""
        return tuple(getattr(self, name) for name in _SAVED)

    @property
    def weight(self) -> Any:
        if not self.steps:
            return 0.0
        if self.steps is not True:
            return (1 - self.success_rate) * _above_zero(1 - self.elapsed / float(self.steps))
        faded = _above_zero(self.stale - FADES_AFTER) / (GONE_AFTER - FADES_AFTER)
        return _above_zero(1 - self.success_rate / SOLVED) * _above_zero(1 - faded)

    def tick(self, envs: Any) -> None:
        """Count a step of so many envs. Only a step count depends on how many there are."""
        self.elapsed = self.elapsed + (1 if self.steps is True else envs)

    def count(self, episodes: Any, successes: Any, progress: Any) -> None:
        """Add the episodes that have ended, if there are any."""
        share = 1 - (1 - 1 / SUCCESS_MEMORY) ** episodes
        latest_rate = successes / (episodes + (episodes == 0))
        self.success_rate = self.success_rate + share * (latest_rate - self.success_rate)
        if self.steps is True:
            self.episodes, self.progress = self.episodes + episodes, self.progress + progress
            self._review()

    def _review(self) -> None:
        is_time = (self.elapsed >= FIRST_REVIEW) & (
            self.elapsed >= REVIEW_GROWTH * self.reviewed_at
        )
        is_due = 1.0 * (is_time & (self.episodes >= FEWEST_EPISODES))
        gain = self.progress / (self.episodes + (self.episodes == 0)) - self.record
        is_record = is_due * (gain >= LEAST_GAIN)
        self.record = self.record + is_record * gain
        self.stale = (self.stale + is_due) * (1 - is_record)
        self.reviewed_at = self.reviewed_at + is_due * (self.elapsed - self.reviewed_at)
        self.episodes, self.progress = self.episodes * (1 - is_due), self.progress * (1 - is_due)

    def state_dict(self, episodes: Any, successes: Any, progress: Any) -> dict[str, Any]:
        """The state in plain numbers, as it would be if the `episodes` under way ended now."""
        ended = replace(self)
        ended.count(episodes, successes, progress)
        return {name: _SAVED[name].convert(getattr(ended, name)) for name in self._saved()}

    def load_state_dict(self, state: object) -> None:
        if not isinstance(state, Mapping) or state.keys() != set(self._saved()):
            raise InputError(
                f"expected what state_dict() returns with this head_start, not {state!r:.80}"
            )
        vars(self).update({name: checked(name, state[name], _SAVED[name]) for name in state})

    def _saved(self) -> list[str]:
        return [*_SAVED] if self.steps is True else ["elapsed", "success_rate"]


def _above_zero(number: Any) -> Any:
    return abs(number) * (number > 0)
