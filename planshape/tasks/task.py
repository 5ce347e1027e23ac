"""A task: a plan, the world that it is about, and settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from planshape.shaping.plan import CompiledPlan
from planshape.worlds.world import World

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox

EPISODE_STEPS = 2000
"""Where an episode is cut off, if neither the task nor its env says."""


@dataclass(frozen=True)
class Task:
    """Everything that a run needs. Pickled, it carries the user's code to a worker."""

    name: str
    plan: CompiledPlan
    open: "Callable[[int], World[Any] | BlackBox]"
    """Make the world for a run's seed. Most worlds are the same for every seed."""
    fingerprint: str
    """A digest of what `open` is made from: PDDL, maps, code and parameters."""
    gamma: float = 0.99
    goal_reward: float = 1.0
    episode_steps: int = EPISODE_STEPS
    slip: float = 0.0
    steps: int = 500_000
    """The default budget of a run."""
    varies_with_seed: bool = False
    """Whether `open` gives a different world for each seed."""
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The keywords that the world is made with."""
    has_user_code: bool = True
    """Whether the world or its labeller comes from outside planshape."""
    success_rule: str = "goal"
    """`flag`, `goal`, `reward` or `function`. A stepped env may show its flag only in a run."""
    has_model: bool = True
    """False if no PDDL was given. The plan is then empty."""

    def open_box(self, seed: int) -> "BlackBox":
        """The world as an env to step, even if it has a table."""
        opener: Any = self.open
        box: BlackBox = opener.box(seed)
        return box

    def with_exact_numbers(self) -> Self:
        """The task with labels that keep each number, and not only what matters to the plan."""
        opener: Any = self.open
        return replace(self, open=replace(opener, exact=True), fingerprint=f"{self.fingerprint}+")
