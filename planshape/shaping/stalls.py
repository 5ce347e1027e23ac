"""Find the subgoals at which episodes stop, so that a learner can explore more there."""

from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device

from planshape.errors import InputError
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.plan import CompiledPlan

MEMORY = 30
"""About this many of the latest episodes in which a subgoal was due make up its stop rate."""
PATIENCE = 500
"""A stall's weight has halved when this many episodes have stopped at it."""


class Stalls(NamedTuple):
    """Where episodes stop. Its methods are pure, and take arrays of NumPy, JAX or PyTorch.

    A subgoal is *due* when all that it waits for is achieved, and it is not. After the last
    subgoal, success is due. Here 100 episodes achieve the first of two subgoals, and fail:

    >>> stalls = Stalls.start(2).update(np.tile([1, 0], (100, 1)), ended=True, success=False)
    >>> [round(float(stalls.weight(achieved)), 2) for achieved in ([0, 0], [1, 0], [1, 1])]
    [0.0, 0.73, 0.0]
    """

    waits_for: Any
    """For each subgoal, the ids of its predecessors, padded with the number of subgoals."""
    stop_rate: Any
    """For each subgoal and for success: the share of episodes that got that far and no further."""
    stops: Any
    """For each of those, the episodes that have stopped at it since most last got through."""

    @classmethod
    def start(cls, plan: CompiledPlan | int) -> "Stalls":
        """No stalls yet, in a plan, or in a chain of so many subgoals."""
        size = plan.size if isinstance(plan, CompiledPlan) else plan
        if isinstance(plan, CompiledPlan) and isinstance(plan.measure, PlanProgress):
            parents = plan.measure.rules.parents
        elif isinstance(size, int | np.integer) and size >= 0:
            parents = [(n - 1,) if n else () for n in range(size)]
        else:
            raise InputError(f"expected a compiled plan or a number of subgoals, not {plan!r:.80}")
        waits_for = np.full((len(parents), max(map(len, parents), default=0)), len(parents))
        for row, ids in zip(waits_for, parents, strict=True):
            row[: len(ids)] = ids
        return cls(waits_for, *np.zeros((2, len(parents) + 1), np.float32))

    def update(self, achieved: Any, ended: Any, success: Any) -> "Stalls":
        """Count the episodes that `ended`, with what they `achieved`, and their `success`.

        The batch may have any shape, such as a whole rollout's. `achieved` has one more axis,
        with a truth value for each subgoal.
        """
        xp, achieved, own = self._beside(achieved)
        ended, success = (xp.asarray(x, device=device(achieved)) != 0 for x in (ended, success))
        batch = tuple(achieved.shape[:-1])
        for name, shape in ("ended", tuple(ended.shape)), ("success", tuple(success.shape)):
            if shape not in (batch, ()):
                raise InputError(f"achieved is for a batch of shape {batch}, and {name} {shape}")

        def count(episodes: Any) -> Any:
            rows = xp.reshape(episodes & ended[..., None], (-1, len(own.stops)))
            return xp.sum(xp.astype(rows, own.stops.dtype), axis=0)

        # A success passes every subgoal, for the env's goal may not need the whole plan.
        success = xp.broadcast_to(success, batch)[..., None]
        stopped = count(own._due(xp, achieved) & ~success)
        reached = stopped + count(xp.concat([achieved, success], axis=-1) | success)
        share = 1 - (1 - 1 / MEMORY) ** reached
        stop_rate = own.stop_rate + share * (stopped / xp.clip(reached, min=1) - own.stop_rate)
        return Stalls(own.waits_for, stop_rate, (own.stops + stopped) * (stop_rate > 0.5))

    def weight(self, achieved: Any) -> Any:
        """How much more to explore in each state, from 0 to 1: the most for any subgoal due.

        The fourth power leaves out subgoals that are often passed. The weight fades while a stall
        lasts, because a subgoal that exploring does not bring is hard for some other reason.
        """
        xp, achieved, own = self._beside(achieved)
        weights = own.stop_rate**4 * PATIENCE / (PATIENCE + own.stops)
        return xp.max(own._due(xp, achieved) * weights, axis=-1)

    def _due(self, xp: Any, achieved: Any) -> Any:
        finished = xp.all(achieved, axis=-1, keepdims=True)
        met = xp.concat([achieved, xp.ones_like(finished)], axis=-1)[..., self.waits_for]
        return xp.concat([xp.all(met, axis=-1) & ~achieved, finished], axis=-1)

    def _beside(self, achieved: Any) -> tuple[Any, Any, "Stalls"]:
        """The library of `achieved`, its checked truth values, and this state on its device."""
        achieved = achieved if hasattr(achieved, "dtype") else np.asarray(achieved)
        if achieved.shape[-1:] != (size := len(self.waits_for),):
            raise InputError(
                f"achieved needs a last axis with a truth value for each of the {size} subgoals, "
                f"but has the shape {tuple(achieved.shape)}"
            )
        xp = array_namespace(achieved)
        return xp, achieved != 0, Stalls(*(xp.asarray(x, device=device(achieved)) for x in self))
