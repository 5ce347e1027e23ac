"""`pay_batch` for NumPy with no head start, as one loop.

On a few hundred envs, each NumPy call costs more than its arithmetic.
"""

from contextlib import suppress
from typing import Any

import numba
import numpy as np

from planshape.shaping.potential import shaping_term

_shaping_term: Any = numba.njit(shaping_term)


@numba.njit
def pay_numpy(
    gamma: float, before: Any, reached: Any, rewards: Any, is_final: Any, starting: Any
) -> tuple[Any, Any]:
    """The shaped rewards and Φ(s′). `starting` is true where a step was spent on a reset."""
    shaped, after = rewards.copy(), np.empty(len(rewards))
    for env in range(len(rewards)):
        after[env] = 0.0 if is_final[env] else reached[env]
        if starting is None or not starting[env]:
            shaped[env] += _shaping_term(before[env], after[env], gamma)
    return shaped, after


with suppress(RuntimeError):  # No folder is writable: compile in each process.
    pay_numpy.enable_caching()
