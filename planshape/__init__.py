"""Turn a rough PDDL description of a task into a shaped reward."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError, LimitError, NoPlanError, PlanshapeError

if TYPE_CHECKING:
    from planshape.envs.ready import ready_made
    from planshape.envs.wrappers.gymnax_style import GymnaxPlanShaping
    from planshape.envs.wrappers.plan_shaping import PlanShaping
    from planshape.envs.wrappers.sb3 import VecPlanShaping as VecPlanShaping
    from planshape.envs.wrappers.subgoal_callback import SubgoalCallback as SubgoalCallback
    from planshape.envs.wrappers.vector import VectorPlanShaping
    from planshape.experiments.execution.run_experiment import run
    from planshape.experiments.execution.train_seeds import train
    from planshape.experiments.reporting.report import report
    from planshape.experiments.storage.study import load_results
    from planshape.inspection.check import check
    from planshape.inspection.play import play
    from planshape.learning.policy import load_policy
    from planshape.revision.standalone import revise
    from planshape.shaping.compiler import compile
    from planshape.shaping.plan import CompiledPlan, load
    from planshape.shaping.stalls import Stalls
    from planshape.tasks.loading import load_task
    from planshape.worlds.world import World

# Names that need Stable-Baselines3 are left out, so that `import *` works without it.
__all__ = [
    "CompiledPlan",
    "GymnaxPlanShaping",
    "InputError",
    "LimitError",
    "NoPlanError",
    "PlanShaping",
    "PlanshapeError",
    "Stalls",
    "VectorPlanShaping",
    "World",
    "check",
    "compile",
    "load",
    "load_policy",
    "load_results",
    "load_task",
    "play",
    "ready_made",
    "report",
    "revise",
    "run",
    "train",
]

# Imported on first use, so that `import planshape` loads neither numpy nor Gymnasium.
_HOMES = {
    "CompiledPlan": "shaping.plan",
    "GymnaxPlanShaping": "envs.wrappers.gymnax_style",
    "PlanShaping": "envs.wrappers.plan_shaping",
    "Stalls": "shaping.stalls",
    "SubgoalCallback": "envs.wrappers.subgoal_callback",
    "VecPlanShaping": "envs.wrappers.sb3",
    "VectorPlanShaping": "envs.wrappers.vector",
    "World": "worlds.world",
    "check": "inspection.check",
    "compile": "shaping.compiler",
    "load": "shaping.plan",
    "load_policy": "learning.policy",
    "load_results": "experiments.storage.study",
    "load_task": "tasks.loading",
    "play": "inspection.play",
    "ready_made": "envs.ready",
    "report": "experiments.reporting.report",
    "revise": "revision.standalone",
    "run": "experiments.execution.run_experiment",
    "train": "experiments.execution.train_seeds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'planshape' has no attribute {name!r}")
    return getattr(import_module(f"planshape.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
