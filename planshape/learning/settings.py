"""What a run does with its task: the learner, its parameters, the shaping and the budget."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.options import MOST_STEPS, Allowed, between, check_choice, checked, whole
from planshape.shaping.potential import KINDS, default_base
from planshape.toml_file import TEXT

if TYPE_CHECKING:
    from planshape.learning.learner_code import LearnerCode


class LearnerParameter(NamedTuple):
    default: float | str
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
    "ppo": {
        "envs": LearnerParameter(32, whole(1, 4096)),
        "n_steps": LearnerParameter(32, whole(2, 1 << 20)),
        "batch_size": LearnerParameter(256, whole(2, 1 << 20)),
        "n_epochs": LearnerParameter(4, whole(1, 100)),
        "learning_rate": LearnerParameter(0.002),
        "gae_lambda": LearnerParameter(0.9),
        "ent_coef": LearnerParameter(0.01),
        "tensorboard_log": LearnerParameter("", TEXT),
        "width": LearnerParameter(128, whole(2, 4096)),
    },
}
AGENTS = ("explorer", "q", "sarsa", "paper", "asgrl")
"""The tabular learners. Any other is given the plan as a shaped reward, through a Gymnasium env."""
HEAD_START = "head-start"
SHAPINGS = (*KINDS, HEAD_START)

GENTLE_RISE = 8
"""For `q` and `sarsa`, the last potential over the first. Any steeper, and step costs drown the
first subgoals."""

PAID_STEPS = 2
"""However long the plan, their base exceeds γ to the minus this, so that each subgoal pays."""


@dataclass(frozen=True)
class Settings:
    agent: str = "explorer"
    """A key of `PARAMETERS`, or the "module:name" of a user's learner."""
    shaping: str = ""
    """By default exponential for a tabular learner, and the head start for any other."""
    base: float | None = None
    steps: int | None = None
    episodes: int | None = None
    """With neither `steps` nor `episodes`, a run has its task's budget."""
    revise: bool = False
    confidence: float = 0.999
    """How sure revision must be that a fact is false before it retracts the fact."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The learner's parameters that differ from their defaults in `PARAMETERS`."""
    regret: bool = True
    """Whether to compare with the optimum, where the world is small enough to find it."""
    memory_limit: float = 6.0
    """In GB. A run that grows its process by more stops, and keeps what it has."""
    restore: bool = False
    """Whether the explorer may go back to saved states of the env."""
    learner: "LearnerCode | None" = field(default=None, compare=False)

    @classmethod
    def of(cls, directory: StrPath = ".", agent: Any = "explorer", **options: Any) -> "Settings":
        """As `Settings`, but `agent` may name a user's class, which is loaded, or be one."""
        if not isinstance(agent, type) and ":" not in str(agent):
            return cls(agent.lower() if isinstance(agent, str) else agent, **options)
        from planshape.learning.learner_code import LearnerCode

        learner = LearnerCode(agent, directory)
        return cls(learner.name, learner=learner, **options)

    def __post_init__(self) -> None:
        if not self.learner:
            check_choice("agent", self.agent, PARAMETERS)
        if self.shaping == "":
            object.__setattr__(self, "shaping", "exponential" if self.is_tabular else HEAD_START)
        check_choice("shaping", self.shaping, SHAPINGS)
        if self.is_tabular and self.shaping == HEAD_START:
            raise InputError(f"the head start is for networks; give {self.agent} a potential")
        if self.restore and self.agent != "explorer":
            raise InputError(f"only the explorer can restore states, and not {self.agent}")
        if self.steps is not None and self.episodes is not None:
            raise InputError("give a budget in steps or in episodes, not both")
        if self.revise and self.agent == "asgrl":
            raise InputError("asgrl cannot revise, as a revision may leave it no plan to follow")
        for name in ("steps", "episodes", "base", "confidence", "memory_limit"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked(name, value))
        known, parameters = PARAMETERS.get(self.agent), dict(self.parameters)
        for name, value in parameters.items():
            check_choice(f"parameter of {self.agent}", name, self.settable(parameters))
            parameters[name] = checked(name, value, known[name].allowed) if known else value
        object.__setattr__(self, "parameters", parameters)

    @property
    def is_tabular(self) -> bool:
        return self.agent in AGENTS

    @property
    def potential(self) -> str:
        """The kind of potential that the shaping is worked out from."""
        return "linear" if self.shaping == HEAD_START else self.shaping

    def settable(self, given: Collection[str]) -> Collection[str]:
        """The names of the learner's parameters: all those `given`, if it takes any keyword."""
        if not self.learner:
            return PARAMETERS[self.agent]
        return given if self.learner.keywords is None else sorted(self.learner.keywords)

    def all_parameters(self) -> dict[str, Any]:
        specs = PARAMETERS.get(self.agent, {}).items()
        return {name: spec.default for name, spec in specs} | dict(self.parameters)

    def base_for(self, size: int, goal_reward: float, gamma: float) -> float:
        """The exponential potential's base on a plan of `size` subgoals.

        >>> Settings("paper").base_for(2, 1, 0.99), round(Settings("q").base_for(2, 1, 0.99), 2)
        (32.0, 2.83)
        """
        base = default_base(size, goal_reward, "float64" if self.is_tabular else "float32")
        if self.agent in ("q", "sarsa"):
            base = min(base, max(GENTLE_RISE ** (1 / max(1, size)), gamma**-PAID_STEPS))
        return self.base or base
