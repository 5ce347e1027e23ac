"""Choose a planner for a task: the built-in one if the task is small, otherwise an outside one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from planshape import limits
from planshape.errors import LimitError
from planshape.limits import Allowance, Deadline
from planshape.pddl.model import Model
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.grounder import ground
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.builtin import (
    NO_PLAN,
    BuiltinPlanner,
    PlannerResult,
    plan_cost,
)
from planshape.planning.search.heuristics import relaxed_plan

__all__ = ["Solution", "plan_cost", "solve"]

SMALL_TASK = 40_000
"""Literals that are grounded before Fast Downward is started, which takes about as long."""


class Solution(NamedTuple):
    graph: Relaxation
    """The ground task, as `graph.task`, and its relaxation."""
    plan: Sequence[Action] | None
    """None if it is proven that there is none."""
    optimal: bool
    planner: str


def solve(model: Model, planner: str, deadline: Deadline) -> Solution:
    graph, (names, optimal, planner) = _solve(model, planner, deadline)
    plan = None if names is None else [graph.task.by_name[name] for name in names]
    return Solution(graph, plan, optimal and not model.ignores_metric, planner)


def _solve(model: Model, planner: str, deadline: Deadline) -> tuple[Relaxation, PlannerResult]:
    is_ours = planner in ("auto", "builtin")
    graph = None
    if planner == "builtin" or model.has_arithmetic:
        graph = _ground(model, deadline)
    elif planner == "auto":
        with suppress(LimitError):
            graph = _ground(model, deadline, SMALL_TASK)
    if is_ours and graph and (result := _in_process(graph, planner, deadline)):
        return graph, result
    # Imported late, as that takes longer than solving a small task.
    from planshape.planning.outside import process

    if planner == "builtin" or (planner == "auto" and not process.fast_downward_binary()):
        if not graph:
            return _solve(model, "builtin", deadline)
        return graph, BuiltinPlanner(graph.task).search(deadline)
    name = "fast-downward" if planner == "auto" else planner
    source = graph.task if graph and model.has_arithmetic else model
    with process.started(name, source, deadline) as job:
        if not graph:  # A large task is grounded while the planner works.
            graph = _ground(model, deadline)
            if is_ours and (result := _in_process(graph, planner, deadline)):
                return graph, result
        if name in process.PLANNERS and _is_hopeless(graph):
            return graph, PlannerResult(None, True, name)
        try:
            return graph, job.result(graph.task)
        except process.GaveUpError:
            if _is_hopeless(graph) or BuiltinPlanner(graph.task).blind(deadline) == NO_PLAN:
                return graph, NO_PLAN
            raise


def _ground(model: Model, deadline: Deadline, size: int = limits.GROUND_SIZE) -> Relaxation:
    return Relaxation(ground(model, Allowance(deadline, size)))


def _is_hopeless(graph: Relaxation) -> bool:
    return relaxed_plan(graph, graph.holding(graph.task.init)) is None


def _in_process(graph: Relaxation, planner: str, deadline: Deadline) -> PlannerResult | None:
    """The answer for a task with numbers, or for a classical one that a short search settles."""
    if _is_hopeless(graph):
        return NO_PLAN
    if graph.task.is_numeric or graph.task.has_extra_costs:
        from planshape.planning.counting.numeric_planner import solve_numeric

        return solve_numeric(graph.task, planner, deadline)
    return BuiltinPlanner(graph.task).blind(deadline)
