"""The result of training one learner with one seed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypedDict

from planshape.learning.engine.arrays import Array
from planshape.learning.policy import SavedPolicy

SOLVED = 0.9
"""The success rate at which a task counts as solved, by a policy that need not be optimal."""
EXACT_TOLERANCE = 1e-6
SAMPLED_TOLERANCE = 0.01
"""The regret, as a share of the optimal value, up to which a policy counts as optimal."""


class Checkpoint(NamedTuple):
    """The greedy policy after `step` steps of training: means over `evaluations` episodes."""

    step: int
    episode: int
    evaluations: int
    success: float
    return_: float
    discounted_return: float
    length: float
    regret: float
    """The optimal value less the policy's. NaN where the optimum is not known."""


class Takeover(TypedDict):
    """Another learner went on with the run, from this step."""

    agent: str
    step: int
    reason: str


class RevisionReport(Protocol):
    """What a run needs of `revision.record.Revised`, which is built above this package."""

    @property
    def revisions(self) -> Sequence[Any]: ...

    def summary(self) -> dict[str, Any]: ...

    def lines(self) -> list[str]: ...

    def files(self) -> dict[str, str]: ...


@dataclass(frozen=True, eq=False)
class Run:
    """One run. `run["return"]` and the like give what `train --json` prints."""

    seed: int
    seconds: float
    first_goal: int | None
    states: int
    """How many world states training visited."""
    optimal_value: float | None
    curve: Sequence[Checkpoint] = field(repr=False)
    history: Array = field(repr=False)
    """A record for each training episode: step, reward, discounted, length, success, probe."""
    first_reached: Mapping[str, int | None] = field(repr=False)
    """For each subgoal, the step of training at which it was first achieved."""
    subgoal_rates: Mapping[str, Array] = field(repr=False)
    """For each subgoal, the share of episodes that achieved it, at each checkpoint."""
    cell_visits: Mapping[tuple[int, int], int] = field(repr=False)
    policy: SavedPolicy | None = field(repr=False)
    success_rule: str
    goal_only: int
    """Training episodes that reached the goal, and did not end on a positive reward."""
    reward_only: int
    """Those that ended on a positive reward without the goal."""
    restores: int = 0
    """How often training went back to a saved state of the env."""
    policy_kind: str = "reacts"
    """Whether the policy `reacts` to observations, or `replays` a route."""
    took_over: Takeover | None = None
    stopped: str | None = None
    """Why the run ended short of its budget, if it did."""
    revised: RevisionReport | None = field(default=None, repr=False)
    """With `revise`: the corrected problem, its diff, and the evidence for each change."""

    @property
    def revisions(self) -> Sequence[Any]:
        """The changes that revision made to the initial facts."""
        return self.revised.revisions if self.revised else ()

    @property
    def steps(self) -> int:
        return self.curve[-1].step

    @property
    def episodes(self) -> int:
        return self.curve[-1].episode

    @property
    def success(self) -> float:
        return self.curve[-1].success

    @property
    def return_(self) -> float:
        return self.curve[-1].return_

    @property
    def discounted_return(self) -> float:
        return self.curve[-1].discounted_return

    @property
    def length(self) -> float:
        return self.curve[-1].length

    @property
    def regret(self) -> float | None:
        return None if self.optimal_value is None else self.curve[-1].regret

    @property
    def training_return(self) -> float | None:
        """The mean true return of the last tenth of training episodes."""
        last_tenth = self.history["reward"][-math.ceil(len(self.history) / 10) :]
        return float(last_tenth.mean()) if len(last_tenth) else None

    @property
    def solved_at(self) -> int | None:
        """From when the policy mostly succeeds, or is optimal and does sometimes succeed."""
        return self.holds_from(
            lambda point: point.success >= SOLVED or (self.success > 0 and self._is_optimal(point))
        )

    @property
    def optimal_at(self) -> int | None:
        return self.holds_from(self._is_optimal)

    def _is_optimal(self, point: Checkpoint) -> bool:
        tolerance = EXACT_TOLERANCE if point.evaluations == 1 else SAMPLED_TOLERANCE
        return point.regret <= tolerance * abs(self.optimal_value or 0.0)

    def holds_from(self, test: Callable[[Checkpoint], bool]) -> int | None:
        """The step of the first checkpoint from which `test` holds to the end."""
        step = None
        for point in reversed(self.curve):
            if not test(point):
                break
            step = point.step
        return step

    def to_dict(self) -> dict[str, Any]:
        summary = {name.rstrip("_"): getattr(self, name) for name in _SUMMARY}
        return summary | (self.revised.summary() if self.revised else {})

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]


_SUMMARY = (
    *("seed", "steps", "episodes", "seconds", "first_goal", "solved_at", "optimal_at"),
    *("training_return", "success", "return_", "discounted_return", "length", "regret"),
    *("optimal_value", "states", "success_rule", "goal_only", "reward_only", "restores"),
    *("policy_kind", "took_over", "stopped"),
)
