"""Noticing an episode logger outside the wrapper, where it would log the shaped return.

A wrapper holds no reference to those around it, but their `reset` calls are on the stack.
"""

import inspect
import warnings
from typing import Any

_ADVICE = {
    "Monitor": (
        "PlanShaping(Monitor(env), ...). Stable-Baselines3 adds a Monitor outside unless the "
        "env already has one"
    ),
    "VecMonitor": "PlanShaping(Monitor(env), ...) for each env, and no VecMonitor",
    "RecordEpisodeStatistics": "PlanShaping(RecordEpisodeStatistics(env), ...) for each env",
}


def warn_of_outer_monitor() -> bool:
    """Returns whether there is one."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name != "reset":
            continue
        name = frame.f_code.co_qualname.partition(".")[0]
        if name in _ADVICE:
            warnings.warn(
                f"{name} is outside PlanShaping, so it logs the shaped return. To log the true "
                f"return, put it inside: {_ADVICE[name]}.",
                stacklevel=1,
            )
            return True
    return False


class MonitorCheckingDict(dict[str, Any]):
    """A dict that repeats the check where it is unpickled, and arrives as a plain one.

    An async vector env resets in a worker, and its logger's `reset` is on the parent's stack.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (dict(self),)


def _arrive(entries: dict[str, Any]) -> dict[str, Any]:
    warn_of_outer_monitor()
    return entries
