"""The rule that says whether an episode has succeeded."""

from collections.abc import Mapping
from typing import Any


def is_success(reward: float, terminated: bool, info: Mapping[str, Any] | None = None) -> bool:
    """The env's `info["is_success"]` if it gives one; otherwise termination on a positive reward.

    >>> is_success(1.0, True), is_success(1.0, True, {"is_success": False})
    (True, False)
    """
    return bool((info or {}).get("is_success", terminated and reward > 0))
