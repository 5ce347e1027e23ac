"""Plan a task with numbers, by the cheapest method that gives a proof, or else as well as may be.

Each attempt is limited in work and not in time, so a task gets the same plan on every machine.
Only Kairos is stopped by the clock.
"""

import math
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec

from planshape import limits
from planshape.errors import LimitError, PlanshapeError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.ordering import Ordering, follow, follow_all, next_stage
from planshape.planning.counting.recipes import Cookbook, Counts, PlanStage, Shortage
from planshape.planning.grounding.ground_task import GroundTask
from planshape.planning.search.builtin import (
    NO_PLAN,
    SMALL_SEARCH,
    BuiltinPlanner,
    PlannerResult,
)
from planshape.planning.search.descent import descend
from planshape.planning.search.space import State

# Shares of the time limit. Numeric tasks seldom repay a longer attempt at a proof.
FINDING_SHARE = 0.05
PROVING_SHARE = 0.02
KAIROS_SHARE = 0.06
LONG_SEARCH = 10 * SMALL_SEARCH
"""Moves for a last blind search, which gets further than A* where estimates help little."""
LONGEST_SEARCHED = 100
"""Actions. A longer plan that counting found is beyond what a search would improve on."""
MOST_STAGES = 16
"""Stages that the integer program may get. Each one adds a copy of the task."""
_ENDLESS = (
    "there may be no plan: {} has no known bound, so a search may never run out of states. "
    "A bound in a precondition lets it end"
)


def solve_numeric(task: GroundTask, planner: str, deadline: Deadline) -> PlannerResult:
    solver = _NumericPlanner(task)
    proven = (
        solver.by_demand(deadline)
        or solver.blind(deadline)
        or solver.by_detours(deadline.attempt(FINDING_SHARE))
        or solver.by_program(deadline.attempt(PROVING_SHARE))
    )
    if proven:
        return proven
    if solver.best and len(solver.best) > LONGEST_SEARCHED:
        return solver.unproven(deadline)
    may_leave = planner == "auto" and find_spec("kairos") is not None
    return (
        solver.by_descent(deadline.attempt(FINDING_SHARE))
        or solver.by_astar(deadline.attempt(PROVING_SHARE))
        or (may_leave and solver.by_kairos(deadline))
        or solver.blind(deadline, LONG_SEARCH)
        or solver.unproven(deadline)
    )


class _NumericPlanner(BuiltinPlanner):
    """Each `by_` method returns an answer if it has the last word. The best plan so far is kept."""

    def __init__(self, whole: GroundTask) -> None:
        super().__init__(whole)
        self.book = Cookbook(self.space, self.graph.quantities)
        self._prices = [self.costs[recipe.action] for recipe in self.book.recipes]
        self.best: list[int] | None = None
        self.least = Counts()
        """Counts that every plan reaches."""

    @property
    def _best_cost(self) -> float | Number:
        return math.inf if self.best is None else self.cost(self.best)

    def _price(self, counts: Counts) -> int:
        return sum(self._prices[number] * uses for number, uses in counts.items())

    def _offer(self, found: Ordering, bound: Counts) -> PlannerResult | None:
        """Keep it if it is the best plan yet. That is the answer if it is as cheap as `bound`."""
        if self.space.is_goal(found.state) and self.cost(found.actions) < self._best_cost:
            self.best = found.actions
        return self.result(self.best) if self._best_cost <= self._price(bound) else None

    def by_demand(self, deadline: Deadline) -> PlannerResult | None:
        """Order the counts that the goal demands."""
        demand = self.book.demand(self.space.initial)
        if isinstance(demand, Shortage):
            return NO_PLAN
        self.least = demand
        if demand.total() > limits.PLAN_STEPS:
            return None
        return self._offer(follow(self.book, self.space.initial, demand, deadline), demand)

    def by_detours(self, deadline: Deadline) -> PlannerResult | None:
        """Follow the cheapest counts, with whatever walks and rests they turn out to need.

        Where that gets stuck, count again from there, for as long as the counts get smaller.
        """
        if self.least.total() > limits.PLAN_STEPS:
            most = f"{limits.PLAN_STEPS:,} actions"
            raise LimitError(f"a plan, if there is one, is longer than the limit of {most}")
        found, before = Ordering([], self.space.initial, []), math.inf
        with suppress(LimitError):
            while not self.space.is_goal(found.state):
                counts = self._recount(found.state, deadline)
                if not isinstance(counts, Counter) or counts.total() >= before:
                    break
                more = follow(self.book, found.state, counts, deadline, detours=True)
                found, before = more._replace(actions=found.actions + more.actions), counts.total()
        return self._offer(found, self.least)

    def _recount(self, state: State, deadline: Deadline) -> Counts | Shortage | None:
        """The cheapest counts from a state, if the solver finds them, or else its demand."""
        from planshape.planning.counting.program import cheapest_counts  # Late: it loads SciPy.

        with suppress(LimitError):
            counts = cheapest_counts(self.book, state, self._prices, deadline, Counts())
            return counts[-1] if counts else None
        return self.book.demand(state)

    def by_program(self, deadline: Deadline) -> PlannerResult | None:
        """Look for cheaper counts. Where they cannot be ordered, stage a recipe that got stuck."""
        from planshape.planning.counting.program import cheapest_counts, is_impossible

        book, start, stages = self.book, self.space.initial, list[PlanStage]()
        with suppress(LimitError):
            while len(stages) <= MOST_STAGES:
                below = float(self._best_cost)
                counts = cheapest_counts(
                    book, start, self._prices, deadline, self.least, stages, below
                )
                if counts is None and self.best is None:
                    return NO_PLAN if is_impossible(book, self.least, deadline) else None
                if counts is None:
                    return self.result(self.best)
                found = follow_all(book, counts, deadline)
                proven = self._offer(found, counts[-1])
                if proven or not (stage := next_stage(book, found, counts[-1], stages)):
                    return proven
                stages.append(stage)
        return None

    def by_descent(self, deadline: Deadline) -> PlannerResult | None:
        """Find any plan if there is none yet, or run out of states."""
        with suppress(LimitError):
            self.best = self._any_plan(deadline)
            return NO_PLAN if self.best is None else None
        return None

    def _any_plan(self, deadline: Deadline) -> list[int] | None:
        most = {each: max(gains.values(), default=0) for each, gains in self.book.gains.items()}
        strides = {quantity: gain for quantity, gain in most.items() if gain > 0}
        return self.best or descend(self.space, self.graph, strides, deadline)

    def by_astar(self, deadline: Deadline) -> PlannerResult | None:
        """A*, bounding the actions that all plans need by their counts, and others by LM-cut."""
        if self.best is None:
            return None
        counted = {self.book.recipes[number].action for number in self.least}

        def demanded(state: State) -> float:
            deadline.spend(self.space.work)
            demand = self.book.demand(state)
            if isinstance(demand, Shortage):
                return math.inf
            return self._price(Counts({number: demand[number] for number in self.least}))

        costs = [0 if number in counted else cost for number, cost in enumerate(self.costs)]
        return self.cheapest(self.best, deadline, costs, demanded)

    def by_kairos(self, deadline: Deadline) -> PlannerResult | None:
        """Its answer, or our best plan if that is as good. None if neither has a valid plan."""
        from planshape.planning.outside import process

        patience = deadline.share(KAIROS_SHARE)
        allowed = deadline if self.best is None else patience
        with (
            suppress(PlanshapeError),
            process.started("kairos", self.task, allowed, patience) as job,
        ):
            result = job.result(self.task)
            if self.best is None if result.plan is None else self._is_gain(result):
                return result._replace(optimal=result.optimal and self.can_prove)
        return None if self.best is None else self.unproven(deadline)

    def _is_gain(self, result: PlannerResult) -> bool:
        """Whether an outside plan is valid in exact arithmetic, and cheaper than ours or proven."""
        plan, state = [self.space.index[name] for name in result.plan or ()], self.space.initial
        for action in plan:
            if action not in self.space.applicable(state):
                return False
            state = self.space.apply(state, action)
        is_better = (self.cost(plan), not result.optimal) < (self._best_cost, True)
        return is_better and self.space.is_goal(state)

    def unproven(self, deadline: Deadline) -> PlannerResult:
        """The best plan so far, or else any that can be found in all the time that is left."""
        try:
            return self.result(self._any_plan(deadline), optimal=False)
        except LimitError as error:
            for fluent in self.task.fluents:
                if None in (self.graph.quantities.range_of(fluent) or ()):
                    raise LimitError(f"{error}\n  {_ENDLESS.format(fluent)}") from None
            raise
