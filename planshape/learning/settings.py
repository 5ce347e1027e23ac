"""What a run does with its task: the learner, its parameters, the shaping and the budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from planshape.errors import InputError
from planshape.options import MOST_STEPS, Allowed, between, check_choice, checked, whole
from planshape.shaping.potential import KINDS, default_base


class LearnerParameter(NamedTuple):
    default: float
    allowed: Allowed = between(0, 1)


_ANNEALING = {
    "decay": LearnerParameter(0.95),
    "final_epsilon": LearnerParameter(0.05),
    "final_learning_rate": LearnerParameter(0.1),
    "replay_updates": LearnerParameter(64, whole(1, 1024)),
    "probe_every": LearnerParameter(5, whole(0, MOST_STEPS)),
}
PARAMETERS: Mapping[str, Mapping[str, LearnerParameter]] = {
    "explorer": {},
    "q": {
        "epsilon": LearnerParameter(0.1),
        "final_learning_rate": LearnerParameter(0.05),
        "initial_value": LearnerParameter(0.0, between(-1e12, 1e12)),
    },
    "sarsa": {
        "epsilon": LearnerParameter(0.1),
        "learning_rate": LearnerParameter(0.1),
        "trace_decay": LearnerParameter(0.4),
    },
    "paper": _ANNEALING,
    "asgrl": {
        **_ANNEALING,
        "skills": LearnerParameter(3, whole(1, 64)),
        "skill_steps": LearnerParameter(700, whole(1, MOST_STEPS)),
        "diversity": LearnerParameter(0.2, between(0, 1e3)),
    },
}
AGENTS = tuple(PARAMETERS)

GENTLE_RISE = 8
"""For `q` and `sarsa`, the last potential over the first. Any steeper, and step costs drown the
first subgoals."""

PAID_STEPS = 2
"""However long the plan, their base exceeds γ to the minus this, so that each subgoal pays."""


@dataclass(frozen=True)
class Settings:
    agent: str = "explorer"
    shaping: str = "exponential"
    base: float | None = None
    steps: int | None = None
    episodes: int | None = None
    """With neither `steps` nor `episodes`, a run has its task's budget."""
    revise: bool = False
    confidence: float = 0.999
    """How sure revision must be that a fact is false before it retracts the fact."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The learner's parameters that differ from their defaults in `PARAMETERS`."""
    regret: bool = True
    """Whether to compare with the optimum, where the world is small enough to find it."""
    memory_limit: float = 6.0
    """In GB. A run that grows its process by more stops, and keeps what it has."""

    def __post_init__(self) -> None:
        check_choice("agent", self.agent, AGENTS)
        check_choice("shaping", self.shaping, KINDS)
        if self.steps is not None and self.episodes is not None:
            raise InputError("give a budget in steps or in episodes, not both")
        if self.revise and self.agent == "asgrl":
            raise InputError("asgrl cannot revise, as a revision may leave it no plan to follow")
        for name in ("steps", "episodes", "base", "confidence", "memory_limit"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked(name, value))
        known, parameters = PARAMETERS[self.agent], {}
        for name, value in self.parameters.items():
            check_choice(f"parameter of {self.agent}", name, known)
            parameters[name] = checked(name, value, known[name].allowed)
        object.__setattr__(self, "parameters", parameters)

    def all_parameters(self) -> dict[str, float]:
        specs = PARAMETERS[self.agent].items()
        return {name: self.parameters.get(name, spec.default) for name, spec in specs}

    def base_for(self, size: int, goal_reward: float, gamma: float) -> float:
        """The exponential potential's base on a plan of `size` subgoals.

        >>> Settings("paper").base_for(2, 1, 0.99), round(Settings("q").base_for(2, 1, 0.99), 2)
        (32.0, 2.83)
        """
        base = default_base(size, goal_reward)
        if self.agent in ("q", "sarsa"):
            base = min(base, max(GENTLE_RISE ** (1 / max(1, size)), gamma**-PAID_STEPS))
        return self.base or base
