"""The built-in planner's three searches: a short blind one, a greedy one, and A*."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import NamedTuple

from planshape.errors import LimitError
from planshape.limits import SEARCH_SHARE, Deadline
from planshape.pddl.numeric import Number
from planshape.planning.grounding.ground_task import Action, GroundTask
from planshape.planning.quantities import Quantities
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.best_first import astar, greedy
from planshape.planning.search.heuristics import LandmarkCut
from planshape.planning.search.relevance import relevant_part
from planshape.planning.search.space import State, StateSpace

SMALL_SEARCH = 40_000
"""Moves that the blind search tries. Counting them gives a task the same plan on every machine."""
BLIND_SHARE = 0.3
"""The most of the time limit that the blind search may take."""


class PlannerResult(NamedTuple):
    plan: Sequence[str] | None
    """The actions' names, or None if it is proven that there is no plan."""
    optimal: bool
    planner: str = "builtin"


NO_PLAN = PlannerResult(None, True)


def plan_cost(task: GroundTask, plan: Sequence[Action]) -> Number:
    """What the actions cost when they are taken in turn, whether or not they apply."""
    if not any(action.extra_costs for action in plan):
        return sum(action.cost for action in plan)
    space = StateSpace(replace(task, actions=tuple(plan)))
    states = accumulate(range(len(plan) - 1), space.apply, initial=space.initial)
    return sum(space.cost(state, action) for action, state in enumerate(states))


class BuiltinPlanner:
    """Searches the part of a task that matters to its goal. Plans are lists of action numbers."""

    def __init__(self, whole: GroundTask) -> None:
        self._whole = whole
        self.task = task = relevant_part(whole)
        self.space = StateSpace(task)
        self.scale = math.lcm(*{action.cost.denominator for action in task.actions})
        """Costs are multiplied by this, to make them whole."""
        self.costs = [max(0, int(action.cost * self.scale)) for action in task.actions]
        """An action that improves the metric counts as free: a search cannot seek it out."""
        self._astar = partial(astar, self.space, self.space.initial, self.costs, scale=self.scale)

    @cached_property
    def graph(self) -> Relaxation:
        return Relaxation(self.task)

    def cost(self, plan: Sequence[int]) -> Number:
        return self.scale * plan_cost(self.task, [self.task.actions[number] for number in plan])

    @cached_property
    def can_prove(self) -> bool:
        """A search proves a plan cheapest only if no action, in any state, has a negative cost."""
        actions = self._whole.actions
        amounts = [amount for action in actions for _, amount in action.extra_costs]
        return all(action.cost >= 0 for action in actions) and (
            not amounts or all(map(Quantities(self._whole).is_never_negative, amounts))
        )

    def result(self, plan: Sequence[int] | None, optimal: bool = True) -> PlannerResult:
        if plan is None:
            return NO_PLAN
        names = [self.task.actions[number].name for number in plan]
        return PlannerResult(names, optimal and self.can_prove)

    def blind(self, deadline: Deadline, moves: float | None = None) -> PlannerResult | None:
        """Solve the task by a search with no heuristic, or return None. By default it is short."""
        task = self.task
        # A move takes longer where there are effects to test, rules to apply or numbers to compare.
        effects = sum(len(action.effects) for action in task.actions) // max(1, len(task.actions))
        effort = 1 + effects // 8 + sum(map(len, task.strata)) // 16 + len(task.comparisons) // 32
        dearest = max([1, *self.costs])

        def patience(cost: Number) -> float:
            """Allow more moves at depth: a search that gets deep has few states to choose from."""
            depth = 0 if task.is_numeric else cost / dearest
            return (moves or SMALL_SEARCH) * (1 + depth / 100) / effort

        with suppress(LimitError):
            return self.result(self._astar(lambda _: 0, deadline.share(BLIND_SHARE), patience))
        return None

    def cheapest(
        self,
        rough: list[int],
        deadline: Deadline,
        costs: Sequence[int] | None = None,
        counted: Callable[[State], float] = lambda state: 0,
    ) -> PlannerResult | None:
        """A cheapest plan by A*, which may be `rough` itself. None if the deadline comes first.

        The estimate is LM-cut on `costs`, plus `counted`, a bound on the cost that they leave out.
        """
        space, graph = self.space, self.graph
        cut = LandmarkCut(graph, costs or self.costs)

        @cache
        def estimate(state: State) -> float:
            holding = graph.holding(space.atoms(state), space.values(state))
            return counted(state) + cut(holding, deadline)

        with suppress(LimitError):
            cheaper = self._astar(estimate, deadline, below=self.cost(rough))
            return self.result(rough if cheaper is None else cheaper)
        return None

    def search(self, deadline: Deadline) -> PlannerResult:
        """Find any plan, then spend the remaining time on a cheaper one."""
        if (rough := greedy(self.space, self.graph, deadline)) is None:
            return NO_PLAN
        return self.cheapest(rough, deadline.share(SEARCH_SHARE)) or self.result(rough, False)
