"""The options that all the wrappers take, and what they add to a reward."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from planshape.envs.labelling import check_function
from planshape.envs.wrappers.episode_plans import ProblemWriter
from planshape.errors import InputError
from planshape.options import check_choice, checked
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.potential import potentials, shaping_term
from planshape.shaping.success import check_success

HINDSIGHT_REFUSAL = (
    "hindsight replay (HER) cannot be used with {}: it recomputes rewards for other goals, and "
    "those would lack the shaping that the real ones have. Use one or the other"
)


@dataclass(kw_only=True)
class RewardRule:
    """`PlanShaping`'s options, checked. The methods take numbers, or arrays of any library."""

    gamma: float
    potential: str = "linear"
    base: float | None = None
    goal_reward: float = 1.0
    truncation: str = "keep"
    head_start: int = 0
    observe_progress: bool = False
    problem: ProblemWriter | None = None
    success: Any = None

    def __post_init__(self) -> None:
        self.gamma = checked("gamma", self.gamma)
        if not isinstance(self.head_start, bool):
            self.head_start = checked("head_start", self.head_start)
        check_choice("potential", self.potential, ("linear", "exponential"))
        check_choice("truncation", self.truncation, ("keep", "terminal"))
        check_function("problem", self.problem)
        check_success(self.success)
        if self.base is not None and self.potential == "linear":
            warnings.warn("base has no effect unless potential='exponential'", stacklevel=4)

    def levels(self, plan: CompiledPlan) -> tuple[float, ...]:
        """Φ for each plan step."""
        if not isinstance(plan, CompiledPlan):
            raise InputError(
                f"the plan must come from planshape.compile or planshape.load, not be {plan!r:.80}"
            )
        kind = "linear" if self.head_start else self.potential
        # Deep learners keep rewards in float32, so the default base must fit it.
        return potentials(kind, plan.size, self.goal_reward, self.base, "float32")

    def subgoal_names(self, plan: CompiledPlan) -> Sequence[str]:
        """The subgoals that all episodes share: none, if each has its own problem."""
        return () if self.problem else plan.measure.names

    def bits(self, plan: CompiledPlan) -> int:
        """How many subgoals are observed one by one."""
        return len(self.subgoal_names(plan))

    def is_final(self, terminated: Any, truncated: Any) -> Any:
        """Whether the learner looks no further than this step, so that Φ(s′) is 0."""
        return terminated | truncated if self.truncation == "terminal" else terminated

    def pay(self, before: Any, after: Any, weight: Any) -> tuple[Any, Any]:
        """What a step adds to the reward, and the next step's `before`.

        `before` is the last potential. With a head start it is the episode's best so far, and
        each rise above it is paid for at the head start's `weight`.
        """
        if not self.head_start:
            return shaping_term(before, after, self.gamma), after
        best = after * (after > before) + before * (after <= before)
        return weight * (best - before), best
