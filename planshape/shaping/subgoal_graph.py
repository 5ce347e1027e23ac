"""Build a plan's graph of subgoals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_

from planshape.limits import Deadline
from planshape.pddl.numeric import is_comparison
from planshape.planning.deordering.partial_order import PartialOrder
from planshape.planning.deordering.roles import Roles
from planshape.planning.grounding.ground_task import Action
from planshape.planning.relaxation import Relaxation
from planshape.shaping.subgoals import Ids, Subgoal, shortened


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
