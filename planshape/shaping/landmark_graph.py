"""Build a task's graph of landmarks."""

from planshape.bitsets import close_and_reduce
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import Literal, negate
from planshape.pddl.model import Model
from planshape.planning.explaining.no_plan import why_no_plan
from planshape.planning.grounding.grounder import ground
from planshape.planning.landmarks.finder import FoundLandmark, find_landmarks
from planshape.planning.landmarks.rungs import with_amounts
from planshape.planning.relaxation import Relaxation
from planshape.shaping.subgoals import Landmark


def landmark_graph(
    model: Model, graph: Relaxation | None, deadline: Deadline
) -> tuple[Landmark, ...]:
    """The task's landmarks. If part of the goal can be undone, the whole goal is a last one."""
    graph = graph or Relaxation(ground(model, Allowance(deadline)))
    task = graph.task
    goal = tuple(sorted({each for each in task.goal.literals if not task.is_derived(each)}))
    if (found := find_landmarks(graph, deadline)) is None:
        raise why_no_plan(model, graph)
    if task.is_numeric:
        found = with_amounts(graph, found)
    options: list[tuple[tuple[Literal, ...], ...]]
    options = [tuple(zip(landmark.options)) or ((),) for landmark in found]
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
