"""Say why a task has no plan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from itertools import chain, combinations, islice

from planshape.errors import InputError, LimitError, NoPlanError, PlanshapeError
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import Literal, is_negative, negate
from planshape.pddl.model import Model
from planshape.pddl.numeric import Comparison, Fluent, is_comparison, spell
from planshape.planning.counting.recipes import Cookbook, Shortage
from planshape.planning.explaining.blame import Blame, ReachableAtoms
from planshape.planning.explaining.unmet import SHOWN, Verbatim, listed
from planshape.planning.grounding.ground_task import Condition
from planshape.planning.quantities import Quantities, Range
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.relevance import relevant_part
from planshape.planning.search.space import State, StateSpace

MOVES = 100_000
"""The largest state space that is listed for the sake of an explanation."""
SECONDS = 3.0
"""Time for the explanation. It is known that there is no plan, so the user should not wait long."""
LONGEST_TRAIL = 40
"""Links followed from a lost goal towards its cause."""


def why_no_plan(model: Model, graph: Relaxation) -> PlanshapeError:
    if typo := _misspelt_supertype(model):
        return typo
    lines: list[str] = []
    with suppress(LimitError):
        for line in _explanation(model, graph, Deadline(SECONDS)):
            lines.append(line)
    lines = lines or [
        "the goal would be in reach if nothing were deleted, "
        "so look for an action that uses up what a later one needs"
    ]
    place = model.problem.line_of(model.sections[":goal"])
    message = "\n  ".join([f"{model.problem.name}:{place}: no plan exists", *lines])
    return NoPlanError(message, model.problem.name, place)


def _misspelt_supertype(model: Model) -> InputError | None:
    """An error for an undeclared supertype that looks like a typo, which reading cannot tell."""
    signatures = chain(model.predicates.values(), (s.parameters for s in model.schemas.values()))
    used = {name for each in signatures for parameter in each for name in parameter.types}
    for name, word in model.implied_types.items():
        related = {kind for own in model.objects.values() if name in own for kind in own}
        for other in get_close_matches(name, sorted(set(model.types) - related), 1, cutoff=0.75):
            idle = name not in used if other in used else not model.objects_of((other,))
            if related and idle:
                message = f"unknown type '{name}', and so no plan; did you mean '{other}'?"
                domain = model.domain
                return InputError(domain.point(word, message), domain.name, domain.line_of(word))
    return None


def _explanation(model: Model, graph: Relaxation, deadline: Deadline) -> Iterator[str]:
    """Lines that explain, from the delete relaxation, or else from a list of all states."""
    verbatim = Verbatim(model, Allowance(deadline))
    goal = verbatim.condition(model.goal, {})
    reach = _relaxed_reach(graph, deadline)
    if not verbatim.unmet(goal, reach.allows):
        space = StateSpace(relevant_part(graph.task))
        if space.task.is_numeric and (shortage := _shortage(space)):
            yield shortage
            return
        if not (states := space.explore(space.initial, MOVES, deadline)):
            return
        reach = _exact_reach(space, list(states))
        if not verbatim.unmet(goal, reach.allows):
            yield _conflict(verbatim, goal, map(space.truth, states))
    yield from _lost_goals(verbatim.unmet(goal, reach.allows), Blame(verbatim, reach))


def _relaxed_reach(graph: Relaxation, deadline: Deadline) -> ReachableAtoms:
    reached = {graph.literals.get(node, "") for node in graph.unavoidable({}, {}, deadline)}
    atoms = (each for each in reached if each.startswith("(") and not is_negative(each))
    init, numbers = graph.task.init, graph.quantities
    sometimes = init.union(atom for atom in atoms if not is_comparison(atom))
    always = frozenset(atom for atom in init if negate(atom) not in reached)

    def may_hold(comparison: Comparison) -> bool:
        if str(comparison) in graph.task.comparisons:
            return str(comparison) in reached
        return numbers.may_hold(comparison)

    return ReachableAtoms(sometimes, always, may_hold, numbers.range_of, exact=False)


def _exact_reach(space: StateSpace, states: Sequence[State]) -> ReachableAtoms:
    labels = [frozenset([*space.atoms(state), *space.derived(state)]) for state in states]

    @cache
    def may_hold(comparison: Comparison) -> bool:
        return any(comparison.holds(space.values(state)) for state in states)

    def range_of(fluent: Fluent) -> Range | None:
        seen = [n for state in states if (n := space.values(state).get(fluent)) is not None]
        return (min(seen), max(seen)) if seen else None

    sometimes, always = frozenset().union(*labels), frozenset.intersection(*labels)
    return ReachableAtoms(sometimes, always, may_hold, range_of, exact=True)


def _shortage(space: StateSpace) -> str | None:
    """Name a number that runs out, or overflows, before the goal's actions are done."""
    book = Cookbook(space, Quantities(space.task))
    if not isinstance(found := book.demand(space.initial), Shortage):
        return None
    (quantity, _, gains), counts = found
    uses = [
        f"{space.task.actions[book.recipes[number].action].name} × {count}"
        for number, count in counts.items()
        if number in gains
    ]
    values = space.task.values
    starts = [f"{name} starts at {spell(values[name])}" for name, _ in quantity if name in values]
    if not uses or not starts:
        return None
    return f"the goal needs at least {listed(uses)}, but {' and '.join(starts)}, which allows fewer"


def _lost_goals(goals: Sequence[str], blame: Blame) -> Iterator[str]:
    for goal in goals[:SHOWN]:
        yield f"the goal {goal} is out of reach"
        trail = list(islice(blame.trail(goal), LONGEST_TRAIL))
        shown = trail if len(trail) <= 6 else [*trail[:3], "...", *trail[-2:]]
        yield from (f"  {line}" for line in shown)
    if len(goals) > SHOWN:
        yield f"so are {listed(goals[SHOWN:])}"


def _conflict(
    verbatim: Verbatim, goal: Condition, states: Iterable[Callable[[Literal], bool]]
) -> str:
    """Name two goals that exclude each other, or else those that the best state lacks."""
    deadline = verbatim.allowance.deadline
    lacking: set[tuple[str, ...]] = set()
    for is_true in states:
        deadline.check("explaining")
        lacking.add(tuple(verbatim.unmet(goal, is_true)))
    for first, second in combinations(sorted(set().union(*lacking)), 2):
        deadline.check("explaining")
        if all(first in each or second in each for each in lacking):
            return f"the goals {first} and {second} can each be reached, but never together"
    nearest = min(sorted(lacking), key=len)
    return f"no state meets the whole goal; the nearest lacks {listed(nearest)}"
