"""Collect all that a plan asks about numbers, as a `Scale`."""

from collections import defaultdict
from collections.abc import Sequence

from planshape.pddl.model import Model
from planshape.pddl.numeric import Fluent, Number
from planshape.planning.grounding.grounder import ground
from planshape.shaping.goal import Goal
from planshape.shaping.measures.ledger import Ledger
from planshape.shaping.scale import EVERYWHERE, Extent, Scale, common_unit
from planshape.shaping.subgoals import Landmark, Subgoal


def plan_scale(
    model: Model, subgoals: Sequence[Subgoal], landmarks: Sequence[Landmark], is_searched: bool
) -> Scale:
    """What the goal, the subgoals and the landmarks tell apart. If the model `is_searched` from
    each label, as for the `distance` measure, also what the model does."""
    if not model.fluents:
        return Scale()
    literals = [*Goal(model, subgoals).atoms]
    for subgoal in subgoals:
        literals += *subgoal.condition, *(literal for literal, _ in subgoal.supplies)
    literals += (literal for each in landmarks for option in each.options for literal in option)
    counted = _search_grid(model) if is_searched else _resources(subgoals, landmarks)
    return Scale.of(literals, counted)


def search_scale(model: Model) -> Scale:
    """What a search of the model tells apart."""
    return Scale.of((), _search_grid(model) if model.fluents else {})


def _resources(
    subgoals: Sequence[Subgoal], landmarks: Sequence[Landmark]
) -> dict[Fluent, tuple[Number, Extent]]:
    """A resource is compared with a total less what has been consumed, which spans a range."""
    totals: defaultdict[Fluent, list[Number]] = defaultdict(list)
    uses: defaultdict[Fluent, list[Number]] = defaultdict(list)
    if any(each.raises for each in subgoals):
        totals |= Ledger(subgoals).marks()
    nodes: list[Subgoal | Landmark] = [*subgoals, *landmarks]
    for node in nodes:
        for resource, total in node.gathers:
            totals[resource].append(total)
        for resource, amount in node.consumes:
            uses[resource].append(amount)
    return {
        name: (common_unit([*own, *uses[name]]), (min(own) - sum(uses[name]), max(own)))
        for name, own in totals.items()
    }


def _search_grid(model: Model) -> dict[Fluent, tuple[Number, Extent]]:
    """If actions change fluents by constants, values between two multiples of one unit are alike.
    If not, every value matters."""
    task = ground(model)
    updates = [update for action in task.actions for update in action.updates]
    numbers = [*task.values.values(), *(each.right for each in task.comparisons.values())]
    numbers += (each.amount for each in updates)
    constants = [each for each in numbers if isinstance(each, Number)]
    has_grid = len(constants) == len(numbers) and all(each.operator != "scale" for each in updates)
    return dict.fromkeys(task.fluents, (common_unit(constants) if has_grid else 0, EVERYWHERE))
