"""Refuse a wrapper that changes the shaped steps of a batch of envs, and warn of a monitor.

As in `outer`, each wrapper is judged by what its `step` returns. A batch has no correction:
rewards and the ends of episodes must pass unchanged, one step for one step.
"""

import warnings
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import Any

import gymnasium as gym
import numpy as np

from planshape.envs.wrappers.env_kinds import wrapper_for
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.order.outer import is_unchanged
from planshape.errors import InputError

MONITORS = {
    "Monitor": " Stable-Baselines3 adds a Monitor outside unless the env already has one.",
    "VecMonitor": "",
    "LogWrapper": "",
    "RecordEpisodeStatistics": "",
}
"""Episode loggers, with any further advice. They change nothing, so they are known by name."""


def check_batch_wrappers(callers: list[Any], name: str, truncation: str) -> None:
    """Put the check on each batch of envs among those that are calling the shaping's `reset`."""
    batches = list(dropwhile(lambda caller: isinstance(caller, gym.Env), callers))
    for inner, outer in pairwise(batches):
        check = _check_on(outer)
        check.inner, check.name, check.truncation = _check_on(inner), name, truncation


def warn_of_monitor(callers: list[Any], name: str) -> bool:
    """Warn if one of these would log the shaped return. Returns whether it did."""
    for caller in callers:
        kind: Any = type(caller)
        if monitor := _monitor_kind(kind):
            warnings.warn(
                f"{monitor} is outside {name}, so it logs the shaped return. To log the true "
                f"return, put it inside: {_order(caller, name)}.{MONITORS[monitor]}",
                stacklevel=1,
            )
            return True
    return False


@lru_cache
def _monitor_kind(wrapper: type) -> str | None:
    return next((kind.__name__ for kind in wrapper.__mro__ if kind.__name__ in MONITORS), None)


def _order(wrapper: object, name: str) -> str:
    """How to write the wrapper inside the shaping."""
    shaping = wrapper_for(wrapper) or name
    env, instead = "envs" if "Vec" in shaping else "env", f" in place of {name}"
    return f"{shaping}({type(wrapper).__name__}({env}), ...){'' if shaping == name else instead}"


class ReportFromReset(dict[str, Any]):
    """A dict that checks the wrappers again where it is unpickled, and arrives as a plain one.

    An async vector env resets in a worker process, and the wrappers around it are on the stack
    of the parent, which unpickles the info.
    """

    truncation = "keep"

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (dict(self), self.truncation)


def _arrive(report: dict[str, Any], truncation: str) -> dict[str, Any]:
    batches = [caller for caller in callers("reset") if not isinstance(caller, gym.Env)]
    check_batch_wrappers(batches, "PlanShaping", truncation)
    warn_of_monitor(batches, "PlanShaping")
    return report


def _check_on(batch: Any) -> "_CheckedBatchStep":
    # Stable-Baselines3's wrappers call one another's `step_wait`, unless they replace `step`.
    method = "step_wait" if type(batch).step.__qualname__ == "VecEnv.step" else "step"
    if not isinstance(vars(batch).get(method), _CheckedBatchStep):
        vars(batch)[method] = _CheckedBatchStep(batch, method)
    check: _CheckedBatchStep = vars(batch)[method]
    return check


class _CheckedBatchStep:
    """Stands in for the `step` of a batch of envs, and compares it with the step just inside."""

    def __init__(self, batch: Any, method: str) -> None:
        self.batch, self.method, self.__wrapped__ = batch, method, getattr(batch, method)
        self.inner: _CheckedBatchStep | None = None
        self.name = self.truncation = ""
        self.calls = 0
        self.latest: list[Any] = []
        """Copies of the latest step's rewards and flags, which a wrapper may change in place."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, such as a saved `VecNormalize`, gets its own method back until it is reset."""
        return getattr, (self.batch, self.method)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        inner = self.inner
        calls_before = inner.calls if inner else 0
        result = self.__wrapped__(*arguments, **keywords)
        self.calls += 1
        self.latest = [_on_host(part) for part in result[1:-1]]
        if inner and (fault := self._fault(inner.calls - calls_before, inner.latest)):
            wrapper = type(self.batch).__name__
            hint = ", or give it norm_reward=False" if hasattr(self.batch, "ret_rms") else ""
            raise InputError(
                f"{wrapper} is outside {self.name} and {fault}, which can change the best policy. "
                f"Put it inside: {_order(self.batch, self.name)}{hint}"
            )
        return result

    def _fault(self, steps: int, given: list[Any]) -> str | None:
        if steps > 1:
            return f"takes {steps} of its steps as one"
        if not steps or given[0].shape != self.latest[0].shape:
            return None  # It stepped other envs too, so there is nothing to compare.
        (rewards, *ends), (given_rewards, *given_ends) = self.latest, given
        if not is_unchanged(given_rewards, rewards, abs(given_rewards)).all():
            return "changes its rewards"
        if self.truncation == "terminal" or len(ends) != len(given_ends):
            ends, given_ends = [np.any(ends, axis=0)], [np.any(given_ends, axis=0)]
        return "changes where its episodes end" if (ends[0] != given_ends[0]).any() else None


def _on_host(array: Any) -> Any:
    """A flat NumPy copy of an array of any library."""
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array).flatten()
