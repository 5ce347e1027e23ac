"""PDDL in, a compiled plan out."""

from planshape.planning.limits import Deadline
from planshape.planning.reader import read_model
from planshape.planning.solve import solve
from planshape.planning.trace import run
from planshape.shaping.graph import subgoal_graph
from planshape.shaping.plan import CompiledPlan


def compile(domain, problem, *, planner=None, plan=None, progress="plan", time_limit=60):
    deadline = Deadline(time_limit)
    model = read_model(domain, problem)
    task, steps, optimal, planner = solve(model, planner, deadline)
    return CompiledPlan(
        plan=tuple(action.name for action in steps),
        cost=sum(action.cost for action in steps),
        optimal=optimal,
        subgoals=subgoal_graph(task, steps, run(task, steps), deadline),
        domain=model.domain.text,
        problem=model.problem.text,
        arities=tuple(sorted((name, len(each)) for name, each in model.predicates.items())),
        objects=frozenset(model.objects),
        planner=planner,
    )
