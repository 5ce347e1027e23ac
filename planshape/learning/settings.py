"""What a run does with its task: the learner, its parameters, the shaping and the budget."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import NamedTuple

from planshape.errors import InputError, did_you_mean
from planshape.shaping.potential import KINDS

MOST_STEPS = 10**15


class Parameter(NamedTuple):
    """It is a whole number if its default is."""

    default: float
    lowest: float = 0.0
    highest: float = 1.0


_ANNEALING = {
    "decay": Parameter(0.95),
    "final_epsilon": Parameter(0.05),
    "final_learning_rate": Parameter(0.1),
    "replay_updates": Parameter(64, 1, 1024),
    "probe_every": Parameter(5, 0, MOST_STEPS),
}

PARAMETERS: Mapping[str, Mapping[str, Parameter]] = {
    "explorer": {},
    "q": {
        "epsilon": Parameter(0.1),
        "final_learning_rate": Parameter(0.05),
        "initial_value": Parameter(0.0, -1e12, 1e12),
    },
    "sarsa": {
        "epsilon": Parameter(0.1),
        "learning_rate": Parameter(0.1),
        "trace_decay": Parameter(0.4),
    },
    "paper": _ANNEALING,
    "asgrl": {
        **_ANNEALING,
        "skills": Parameter(3, 1, 64),
        "skill_steps": Parameter(700, 1, MOST_STEPS),
        "diversity": Parameter(0.2, 0.0, 1e3),
    },
}
AGENTS = tuple(PARAMETERS)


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
    """That a fact is false, before revision retracts it."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The learner's own, from `PARAMETERS`."""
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
        for name in ("steps", "episodes"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), Parameter(1, 1, MOST_STEPS))
        if self.base is not None:
            check_number("base", self.base, Parameter(32.0, 1e-3, 1e300))
        check_number("confidence", self.confidence, Parameter(0.999, 0.5, 1 - 1e-12))
        check_number("memory_limit", self.memory_limit, Parameter(6.0, 1e-3, math.inf))
        for name, value in self.parameters.items():
            check_choice(f"parameter of {self.agent}", name, PARAMETERS[self.agent])
            check_number(name, value, PARAMETERS[self.agent][name])

    def all_parameters(self) -> dict[str, float]:
        specs = PARAMETERS[self.agent].items()
        return {name: self.parameters.get(name, spec.default) for name, spec in specs}


def check_choice(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        hint = did_you_mean(str(name), known) or f"; the choices are: {', '.join(known) or 'none'}"
        raise InputError(f"unknown {what} {name!r}{hint}")


def check_number(name: str, value: object, spec: Parameter) -> None:
    whole = isinstance(spec.default, int)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (
        is_number
        and spec.lowest <= value <= spec.highest  # type: ignore[operator]
        and (isinstance(value, Integral) or not whole)
    ):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"{name} must be {kind} from {spec.lowest:g} to {spec.highest:g}, not {value!r}"
        )
