"""Plan a task with numbers, by the cheapest method that gives a proof. Failing that, do well.

In turn: work back from the goal to the actions' counts; search blindly for a moment; find counts by
integer programming; and then run Kairos if it is installed, or else a greedy search and A*.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec

from planshape import limits
from planshape.errors import LimitError, PlanshapeError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.ordering import Ordering, follow, follow_stages
from planshape.planning.counting.recipes import Cookbook, Counts, Shortage
from planshape.planning.grounding.ground_task import GroundTask
from planshape.planning.quantities import Quantity, level
from planshape.planning.search.best_first import greedy
from planshape.planning.search.builtin import NO_PLAN, BuiltinPlanner, PlannerResult
from planshape.planning.search.space import State

PROOF_SHARE = 0.06
"""The share of the time limit for each attempt at a proof. Numeric tasks seldom repay more."""
MOST_STAGES = 12
"""Recipes whose first use the integer program may model. Each one adds a copy of the task."""


def solve_numeric(task: GroundTask, planner: str, deadline: Deadline) -> PlannerResult:
    solver = _NumericPlanner(task)
    may_leave = planner == "auto" and find_spec("kairos") is not None
    return (
        solver.by_demand(deadline)
        or solver.blind(deadline)
        or solver.by_program(deadline.share(PROOF_SHARE))
        or solver.by_search(may_leave, deadline)
    )


class _NumericPlanner(BuiltinPlanner):
    """Each method returns its answer if that is proven. The best plan so far is kept."""

    def __init__(self, whole: GroundTask) -> None:
        super().__init__(whole)
        self.book = Cookbook(self.space, self.graph.quantities)
        self.best: list[int] | None = None
        self.least = Counts()
        """Counts that every plan reaches."""

    @property
    def _best_cost(self) -> float | Number:
        return math.inf if self.best is None else self.cost(self.best)

    def _price(self, counts: Counts) -> int:
        return sum(self.costs[self.book.recipes[n].action] * uses for n, uses in counts.items())

    def _offer(self, found: Ordering, bound: int) -> PlannerResult | None:
        if self.space.is_goal(found.state) and self.cost(found.actions) < self._best_cost:
            self.best = found.actions
        return self.result(self.best) if self._best_cost <= bound else None

    def by_demand(self, deadline: Deadline) -> PlannerResult | None:
        demand = self.book.demand(self.space.initial)
        if isinstance(demand, Shortage):
            return NO_PLAN
        self.least = demand
        if demand.total() > limits.PLAN_STEPS:
            return None
        return self._offer(follow_stages(self.book, [demand], deadline), self._price(demand))

    def by_program(self, deadline: Deadline) -> PlannerResult | None:
        """Where counts cannot be ordered, stage a recipe that got stuck, and count again."""
        if self.least.total() > limits.PLAN_STEPS:
            most = f"{limits.PLAN_STEPS:,} actions"
            raise LimitError(f"a plan, if there is one, is longer than the limit of {most}")
        # Imported late, as it loads SciPy.
        from planshape.planning.counting.program import cheapest_counts

        staged: list[int] = []
        with suppress(LimitError):
            while len(staged) <= MOST_STAGES:
                below = float(self._best_cost)
                stages = cheapest_counts(self.book, self.costs, self.least, staged, below, deadline)
                if stages is None:
                    return None if self.best is None else self.result(self.best)
                bound, found = self._price(stages[-1]), follow_stages(self.book, stages, deadline)
                if proven := self._offer(found, bound):
                    return proven
                rough = follow(self.book, self.space.initial, stages[-1], deadline, detours=True)
                if proven := self._offer(rough, bound):
                    return proven
                if not (stuck := [number for number in found.unused if number not in staged]):
                    break
                staged.append(stuck[0])
        return None

    def by_search(self, may_leave: bool, deadline: Deadline) -> PlannerResult:
        try:
            if may_leave and (result := self._by_kairos(deadline)):
                return result
            if self.best is None:
                self.best = greedy(self.space, self.graph, deadline, self._distance)
        except LimitError as error:
            raise LimitError(f"{error}{self._why_endless()}") from None
        if self.best is None:
            return NO_PLAN
        counted = {self.book.recipes[number].action for number in self.least}

        def demanded(state: State) -> float:
            demand = self.book.demand(state)
            if isinstance(demand, Shortage):
                return math.inf
            return self._price(Counts({number: demand[number] for number in self.least}))

        costs = [0 if number in counted else cost for number, cost in enumerate(self.costs)]
        return self.improve(self.best, deadline.share(PROOF_SHARE), costs, demanded)

    def _by_kairos(self, deadline: Deadline) -> PlannerResult | None:
        """None if it fails, or gives a plan that only holds in floating point, or a worse one."""
        from planshape.planning.outside import process

        patience = deadline.share(PROOF_SHARE)
        allowed = deadline if self.best is None else patience
        try:
            with process.started("kairos", self.task, allowed, patience) as job:
                result = job.result(self.task)
        except PlanshapeError:
            if self.best is None:
                deadline.check("searching")
            return None
        if result.plan is None:
            return result if self.best is None else None
        plan, state = [self.space.index[name] for name in result.plan], self.space.initial
        for action in plan:
            if action not in self.space.applicable(state):
                return None
            state = self.space.apply(state, action)
        return result if self.space.is_goal(state) and self.cost(plan) <= self._best_cost else None

    def _distance(self, state: State, actions: Collection[int]) -> float:
        """Roughly how many actions it takes to reach the numbers that goal and `actions` need."""
        literals = [*self.task.goal.mentioned()]
        literals += [each for n in actions for each in self.task.actions[n].precondition.literals]
        values = self.space.values(state)
        return sum(
            float(min(limits.PLAN_STEPS, missing / self._strides.get(quantity, 1)))
            for quantity, least in self.graph.quantities.needs_of(literals).items()
            if (missing := least - level(quantity, values)) > 0
        )

    @cached_property
    def _strides(self) -> dict[Quantity, Number]:
        """The most that one action adds to each quantity."""
        most = {each: max(gains.values(), default=0) for each, gains in self.book.gains.items()}
        return {quantity: gain for quantity, gain in most.items() if gain > 0}

    def _why_endless(self) -> str:
        bounds = self.graph.quantities.floor, self.graph.quantities.ceiling
        for fluent in self.task.fluents:
            if any(bound(((fluent, 1),)) is None for bound in bounds):
                return (
                    f"\n  there may be no plan: {fluent} has no known bound, so a search may never "
                    "run out of states. A bound in a precondition lets it end"
                )
        return ""
