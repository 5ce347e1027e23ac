"""Say why a task has no plan."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from itertools import chain, combinations, islice

from planshape.atoms import Label
from planshape.errors import InputError, LimitError, NoPlanError, PlanshapeError
from planshape.limits import Deadline
from planshape.pddl.literals import holds, is_negative, negate
from planshape.pddl.model import Model
from planshape.planning.blame import SHOWN, Blame, ReachableAtoms, spell, unmet
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.best_first import reachable
from planshape.planning.search.relevance import relevant_part
from planshape.planning.search.space import StateSpace

MOVES = 100_000
SECONDS = 3.0
"""The verdict is known. Its explanation is cut short rather than waited for."""
LONGEST_TRAIL = 40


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
    """A supertype needs no declaration, so only here can its misspelling show."""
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
    """Ignoring deletions often shows the cause. If not, look at every state, if they are few."""
    reached = {graph.literals.get(node, "") for node in graph.unavoidable({}, {}, deadline)}
    atoms = frozenset(each for each in reached if each.startswith("(") and not is_negative(each))
    init = graph.task.init
    reach = ReachableAtoms(
        atoms | init, frozenset(a for a in init if negate(a) not in reached), exact=False
    )
    if not unmet(model, model.goal, {}, reach.allows):
        space = StateSpace(relevant_part(graph.task))
        if not (states := reachable(space, space.initial, MOVES, deadline)):
            return
        labels = [frozenset([*space.atoms(state), *space.derived(state)]) for state in states]
        reach = ReachableAtoms(
            frozenset().union(*labels), frozenset.intersection(*labels), exact=True
        )
        if not unmet(model, model.goal, {}, reach.allows):
            yield _conflict(model, labels, deadline)
    yield from _lost_goals(model, reach, deadline)


def _lost_goals(model: Model, reach: ReachableAtoms, deadline: Deadline) -> Iterator[str]:
    blame = Blame(model, reach, deadline)
    goals = unmet(model, model.goal, {}, reach.allows)
    for goal in goals[:SHOWN]:
        yield f"the goal {goal} is out of reach"
        trail = list(islice(blame.trail(goal), LONGEST_TRAIL))
        shown = trail if len(trail) <= 6 else [*trail[:3], "...", *trail[-2:]]
        yield from (f"  {line}" for line in shown)
    if len(goals) > SHOWN:
        yield f"so are {spell(goals[SHOWN:])}"


def _conflict(model: Model, labels: Sequence[Label], deadline: Deadline) -> str:
    """Name two goals that exclude each other, or else those that the best state lacks."""
    lacking: set[tuple[str, ...]] = set()
    for label in labels:
        deadline.check("explaining")
        lacking.add(tuple(unmet(model, model.goal, {}, partial(holds, atoms=label))))
    for first, second in combinations(sorted(set().union(*lacking)), 2):
        deadline.check("explaining")
        if all(first in each or second in each for each in lacking):
            return f"the goals {first} and {second} can each be reached, but never together"
    nearest = min(sorted(lacking), key=len)
    return f"no state meets the whole goal; the nearest lacks {spell(nearest)}"
