"""Follow and pay a batch of episodes with pure functions of arrays, in any array library."""

from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from planshape.envs.wrappers.followers import Standing
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.lazy_report import computed
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import paid


class Episodes(NamedTuple):
    """What is remembered of each env's episode."""

    tracker: Any
    flagged: Any
    """Whether the env's flag, the `success` function or the reward has told of success."""


class ArrayFollower:
    """`Follower`, for labels that are a mapping to arrays. The caller keeps the `Episodes`."""

    def __init__(self, plan: CompiledPlan, rule: RewardRule) -> None:
        if rule.problem is not None:
            raise InputError(
                "a problem for each episode needs separate envs, and a labeller of one env"
            )
        self._levels = np.array(rule.levels(plan))
        self._tracker = plan.array_tracker()
        self._success, self._by_flags = rule.success, rule.success not in (None, "goal")

    def start(self, labels: Any) -> tuple[Episodes, Standing]:
        labels = self._tracker.read(labels)
        state = self._tracker.reset(labels)
        return self._standing(state, self._tracker.step(state) < 0, labels)

    def step(
        self,
        episodes: Episodes,
        labels: Any,
        told: Any,
        reward: Any,
        terminated: Any,
        starting: Any = None,
    ) -> tuple[Episodes, Standing]:
        """See a step, and what the env or the `success` function `told` of it, if anything.

        Where `starting` is true, the labels begin a new episode.
        """
        state, flagged = episodes
        if self._success == "reward":
            flagged = flagged | paid(reward, terminated)
        elif told is not None and self._success != "goal":
            # Flags decide from now on, as many envs give one only when an episode ends.
            self._by_flags, flagged = True, flagged | (told != 0)
        if self._by_flags and starting is not None:
            flagged = flagged & ~starting
        labels = self._tracker.read(labels)
        return self._standing(self._tracker.update(state, labels, starting), flagged, labels)

    def _standing(self, state: Any, flagged: Any, labels: Any) -> tuple[Episodes, Standing]:
        tracker = self._tracker
        return Episodes(state, flagged), Standing(
            tracker.step(state),
            tracker.size or 1,
            tracker.potential(state, self._levels),
            lambda: tracker.achieved(state),
            lambda: tracker.undone(state, labels),
            flagged if self._by_flags else tracker.goal_held(state),
        )


def pay_batch(
    rule: RewardRule,
    head_start: HeadStart,
    before: Any,
    standing: Standing,
    reward: Any,
    terminated: Any,
    truncated: Any,
    stepped: Any = True,
) -> tuple[Any, Any, dict[str, Any]]:
    """The shaped rewards, the next `before` and the report. The `head_start` is moved on.

    `stepped` is false for an env that spent this step on its reset.
    """
    potential = rule.potential_after(standing.level, terminated, truncated)
    weight = head_start.weight
    extra, before = rule.pay(before, potential, weight)
    if rule.head_start:
        ended = terminated | truncated
        head_start.elapsed = head_start.elapsed + ((ended | True) & stepped).sum()
        head_start.count(ended.sum(), (ended & standing.success).sum())
    report = standing.report(potential, reward, lambda: 0 * potential + weight)
    return reward + extra * stepped, before, report


def progress_of(standing: Standing, bits: int) -> Any:
    """The vectors that `ProgressView` adds to a batch of observations."""
    xp = array_namespace(standing.step)
    parts = (standing.step / standing.size)[..., None], computed(standing.achieved)[..., :bits]
    return xp.concat([xp.astype(part, xp.float32) for part in parts], axis=-1)


def where(mask: Any, chosen: Any, other: Any) -> Any:
    """Choose env by env between two arrays, or between two named tuples of them."""
    if isinstance(chosen, tuple):
        return type(chosen)(*(where(mask, *pair) for pair in zip(chosen, other, strict=True)))
    if callable(chosen):
        return lambda: where(mask, chosen(), other())
    if isinstance(chosen, int):
        return chosen
    mask = mask[(..., *[None] * (chosen.ndim - mask.ndim))]
    return array_namespace(chosen).where(mask, chosen, other)
