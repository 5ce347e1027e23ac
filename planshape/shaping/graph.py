"""Build the graphs that progress is counted on: a plan's subgoals, and a task's landmarks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_

from planshape.bitsets import close_and_reduce
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import negate
from planshape.pddl.model import Model
from planshape.pddl.numeric import is_comparison
from planshape.planning.deordering.partial_order import PartialOrder
from planshape.planning.deordering.roles import Roles
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.grounder import ground
from planshape.planning.landmarks.finder import FoundLandmark, find_landmarks
from planshape.planning.relaxation import Relaxation
from planshape.shaping.measures.rules import Options
from planshape.shaping.subgoals import Ids, Landmark, Subgoal, shortened


def subgoal_graph(
    graph: Relaxation, plan: Sequence[Action], roles: Roles, deadline: Deadline
) -> tuple[Subgoal, ...]:
    order = PartialOrder(roles)
    waits_for, implied = order.for_tracker(_implied_predecessors(graph, order, deadline))
    totals = order.gathering.totals
    consumes, raises = order.gathering.consumes(), order.gathering.raises()
    shared: dict[Ids, Ids] = {}  # Equal lists of predecessors are held once.
    return tuple(
        Subgoal(
            id=number,
            action=plan[roles.kept[number]].name,
            condition=order.conditions[number],
            after=shared.setdefault(order.parents[number], order.parents[number]),
            supplies=tuple(order.supplies[number]),
            skippable=order.is_new[number],
            implies=implies,
            except_for=except_for,
            gathers=(totals[number],) if number in totals else (),
            consumes=consumes.get(number, ()),
            waits_for=shared.setdefault(waits_for[number], waits_for[number]),
            raises=raises.get(number, ()),
        )
        for number, (implies, except_for) in enumerate(shortened(implied))
    )


def _implied_predecessors(graph: Relaxation, order: PartialOrder, deadline: Deadline) -> list[int]:
    """For each subgoal, the predecessors whose new literals every way to its own must make.

    The relaxation knows no amounts, so a total stands for the resource's having risen at all.
    """
    nodes = [
        [graph.nodes[each] for each in condition if each in graph.nodes and not is_comparison(each)]
        if is_new
        else []
        for condition, is_new in zip(order.conditions, order.is_new, strict=True)
    ]
    marks: defaultdict[int, int] = defaultdict(int)
    for number, condition in enumerate(nodes):
        for operator in (each for node in condition for each in graph.achievers[node]):
            marks[operator] |= 1 << number
    totals = order.gathering.totals
    first_gatherers = {fluent: number for number, (fluent, _) in reversed(totals.items())}
    for fluent in first_gatherers.keys() - order.gathering.mixed:
        for operator in graph.raisers.get(fluent, ()):
            marks[operator] |= 1 << first_gatherers[fluent]
    passed = graph.unavoidable({}, marks, deadline)

    def passed_by(condition: Iterable[int]) -> int:
        return reduce(or_, (passed.get(node, 0) for node in condition), 0)

    implied, rising = list(map(passed_by, nodes)), {}
    for fluent in first_gatherers:
        ways = [graph.operators[each].inputs for each in graph.raisers.get(fluent, ())]
        usable = [passed_by(way) for way in ways if all(node in passed for node in way)]
        rising[fluent] = reduce(and_, usable or [0])
    for number, (fluent, _) in totals.items():
        implied[number] = rising[fluent]
    return list(map(and_, implied, order.ancestors))


def landmark_graph(
    model: Model, graph: Relaxation | None, deadline: Deadline
) -> tuple[Landmark, ...]:
    """The task's landmarks. If part of the goal can be undone, the whole goal is a last one."""
    graph = graph or Relaxation(ground(model, Allowance(deadline)))
    task = graph.task
    goal = tuple(sorted({each for each in task.goal.literals if not task.is_derived(each)}))
    if (found := find_landmarks(graph, deadline)) is None:
        from planshape.planning.no_plan import why_no_plan

        raise why_no_plan(model, graph)
    if task.is_numeric:
        from planshape.planning.landmarks.rungs import with_amounts

        found = with_amounts(graph, found)
    options: list[Options] = [tuple(zip(landmark.options)) or ((),) for landmark in found]
    undoable = (graph.nodes.get(negate(literal)) for literal in goal)
    is_whole = len(goal) > 1 and set(goal) == set(task.goal.literals) and not task.goal.choices
    if found and is_whole and any(node and graph.achievers[node] for node in undoable):
        options.append((goal,))
        found.append(FoundLandmark(goal, (1 << len(found)) - 1))
    _, parents = close_and_reduce([landmark.before for landmark in found])
    goals = {((literal,),) for literal in goal}
    return tuple(
        Landmark(number, each, parents[number], each in goals, *found[number][2:])
        for number, each in enumerate(options)
    )
