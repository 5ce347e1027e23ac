"""Turn a plan into its subgoal graph."""

from collections import defaultdict
from collections.abc import Sequence

from planshape.planning.deorder import Deordered, deorder
from planshape.planning.limits import Deadline
from planshape.planning.relaxation import Relaxation
from planshape.planning.task import Action, GroundTask
from planshape.planning.trace import Trace
from planshape.shaping.subgoals import Subgoal


def subgoal_graph(
    task: GroundTask, plan: Sequence[Action], trace: Trace, deadline: Deadline
) -> tuple[Subgoal, ...]:
    order = deorder(trace, task.init)
    implies = _implied_predecessors(Relaxation(task), order, deadline)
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
    """Mark each operator with the subgoals whose new literals it makes, and see which are passed."""
    marks: defaultdict[int, int] = defaultdict(int)
    nodes = [
        [graph.nodes.get(literal, graph.TRUE) for literal in each] for each in order.conditions
    ]
    for number, condition in enumerate(nodes):
        for node in condition if order.is_new[number] else ():
            for operator in graph.achievers[node]:
                marks[operator] |= 1 << number
    passed = graph.unavoidable({}, marks, deadline)
    implies = [0] * len(nodes)
    for number, condition in enumerate(nodes):
        for node in condition if order.is_new[number] else ():
            implies[number] |= passed.get(node, 0) & order.ancestors[number]
    return implies
