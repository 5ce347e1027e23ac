"""Build the graphs that progress is counted on: a plan's subgoals, and a task's landmarks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

from planshape.bitsets import close_and_reduce
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import negate
from planshape.pddl.model import Model
from planshape.planning.deorder import Deordered, deorder
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.grounder import ground
from planshape.planning.landmarks import find_landmarks
from planshape.planning.no_plan import why_no_plan
from planshape.planning.relaxation import Relaxation
from planshape.planning.trace import Trace
from planshape.shaping.measures.rules import Options
from planshape.shaping.subgoals import Landmark, Subgoal


def subgoal_graph(
    graph: Relaxation, plan: Sequence[Action], trace: Trace, deadline: Deadline
) -> tuple[Subgoal, ...]:
    order = deorder(trace, graph.task.init)
    implies = _implied_predecessors(graph, order, deadline)
    return tuple(
        Subgoal(
            id=number,
            action=plan[position].name,
            condition=order.conditions[number],
            after=order.parents[number],
            supplies=order.links[number],
            skippable=order.is_new[number],
            implies=implies[number],
        )
        for number, position in enumerate(order.positions)
    )


def _implied_predecessors(graph: Relaxation, order: Deordered, deadline: Deadline) -> list[int]:
    """For each subgoal, the predecessors whose new literals every way to its own must make."""
    marks: defaultdict[int, int] = defaultdict(int)
    nodes = [
        [graph.nodes.get(literal, graph.TRUE) for literal in condition] if is_new else []
        for condition, is_new in zip(order.conditions, order.is_new, strict=True)
    ]
    for number, condition in enumerate(nodes):
        for operator in (each for node in condition for each in graph.achievers[node]):
            marks[operator] |= 1 << number
    passed = graph.unavoidable({}, marks, deadline)
    return [
        reduce(or_, (passed.get(node, 0) for node in condition), 0) & ancestors
        for condition, ancestors in zip(nodes, order.ancestors, strict=True)
    ]


def landmark_graph(
    model: Model, graph: Relaxation | None, deadline: Deadline
) -> tuple[Landmark, ...]:
    """The task's landmarks. If part of the goal can be undone, the whole goal is a last one."""
    graph = graph or Relaxation(ground(model, Allowance(deadline)))
    task = graph.task
    goal = tuple(sorted({each for each in task.goal.literals if not task.is_derived(each)}))
    if (found := find_landmarks(graph, deadline)) is None:
        raise why_no_plan(model, graph)
    options: list[Options] = [tuple(zip(landmark.options)) for landmark in found]
    before = [landmark.before for landmark in found]
    undoable = (graph.nodes.get(negate(literal)) for literal in goal)
    is_whole = len(goal) > 1 and set(goal) == set(task.goal.literals) and not task.goal.choices
    if found and is_whole and any(node and graph.achievers[node] for node in undoable):
        options.append((goal,))
        before.append((1 << len(found)) - 1)
    _, parents = close_and_reduce(before)
    goals = {((literal,),) for literal in goal}
    return tuple(
        Landmark(number, each, parents[number], each in goals)
        for number, each in enumerate(options)
    )
