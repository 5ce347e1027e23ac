"""Plan a task with numbers, by the cheapest method that gives a proof. Failing that, do well.

In turn: work back from the goal to the actions' counts; search blindly for a moment; find counts by
integer programming; and then run Kairos if it is installed, or else a greedy search and A*.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, partial
from importlib.util import find_spec

from planshape import limits
from planshape.errors import LimitError, PlanshapeError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.ordering import Ordering, complete, culprits, follow_all
from planshape.planning.counting.recipes import Cookbook, Counts, PlanStage, Shortage
from planshape.planning.grounding.ground_task import GroundTask
from planshape.planning.quantities import Quantity, level
from planshape.planning.search.best_first import greedy
from planshape.planning.search.builtin import BLIND_SHARE, NO_PLAN, BuiltinPlanner, PlannerResult
from planshape.planning.search.space import State

PROOF_SHARE = 0.06
"""The share of the time limit for each attempt at a proof. Numeric tasks seldom repay more."""
LAST_TRY_SHARE = 0.02
"""The share for A* before Kairos is started. Counting has often left it little to do."""
DETOUR_SHARE = 0.15
"""The share for making some plan out of counts that cannot be ordered as they are."""
MOST_STAGES = 16
"""Stages that the integer program may get. Each one adds a copy of the task."""


def solve_numeric(task: GroundTask, planner: str, deadline: Deadline) -> PlannerResult:
    solver = _NumericPlanner(task)
    may_leave = planner == "auto" and find_spec("kairos") is not None
    return (
        solver.by_demand(deadline)
        or solver.blind(deadline.share(BLIND_SHARE))
        or solver.by_program(deadline.share(PROOF_SHARE))
        or solver.by_search(may_leave, deadline)
    )


class _NumericPlanner(BuiltinPlanner):
    """Each method returns its answer if that is proven. The best plan so far is kept."""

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

    def _offer(self, found: Ordering, bound: int) -> PlannerResult | None:
        """Keep it if it is the best plan yet. That is the answer if it meets the `bound`."""
        if self.space.is_goal(found.state) and self.cost(found.actions) < self._best_cost:
            self.best = found.actions
        return self.result(self.best) if self._best_cost <= bound else None

    def by_demand(self, deadline: Deadline) -> PlannerResult | None:
        """Order the counts that the goal demands."""
        demand = self.book.demand(self.space.initial)
        if isinstance(demand, Shortage):
            return NO_PLAN
        self.least = demand
        if demand.total() > limits.PLAN_STEPS:
            return None
        found = follow_all(self.book, [demand], deadline)
        found = complete(self.book, found, self.book.demand, deadline)
        return self._offer(found, self._price(demand))

    def _recount(self, state: State, deadline: Deadline) -> Counts | Shortage | None:
        """The cheapest counts from a state, if the solver finds them soon, or else its demand."""
        from planshape.planning.counting.program import cheapest_counts

        with suppress(LimitError):
            soon = deadline.share(0.5)  # The other half is for following the counts.
            counts = cheapest_counts(self.book, state, self._prices, Counts(), [], math.inf, soon)
            return counts[-1] if counts else None
        return self.book.demand(state)

    def by_program(self, deadline: Deadline) -> PlannerResult | None:
        """Where counts cannot be ordered, stage a recipe that got stuck, and count again."""
        if self.least.total() > limits.PLAN_STEPS:
            most = f"{limits.PLAN_STEPS:,} actions"
            raise LimitError(f"a plan, if there is one, is longer than the limit of {most}")
        # Imported late, as it loads SciPy.
        from planshape.planning.counting.program import cheapest_counts, is_impossible

        book, start, stages = self.book, self.space.initial, list[PlanStage]()
        recount = partial(self._recount, deadline=deadline)
        with suppress(LimitError):
            while len(stages) <= MOST_STAGES:
                below = float(self._best_cost)
                counts = cheapest_counts(
                    book, start, self._prices, self.least, stages, below, deadline
                )
                if counts is None and self.best is None:
                    return NO_PLAN if is_impossible(book, self.least, deadline) else None
                if counts is None:
                    return self.result(self.best)
                bound, found = self._price(counts[-1]), follow_all(book, counts, deadline)
                proven = self._offer(found, bound)
                if not proven and self.best is None:  # Any plan makes later programs smaller.
                    proven = self._offer(complete(book, found, recount, deadline), bound)
                if proven or not (stage := self._next_stage(found, counts[-1], stages)):
                    return proven
                stages.append(stage)
        return None

    def _next_stage(
        self, stuck: Ordering, counts: Counts, stages: list[PlanStage]
    ) -> PlanStage | None:
        """The stage that is likeliest to rule out counts on which ordering got stuck."""
        for number in culprits(self.book, stuck):
            was_used = self.book.recipes[number].action in stuck.actions
            for is_last in (was_used, not was_used) if counts[number] > 1 else (False,):
                if (number, is_last) not in stages:
                    return PlanStage(number, is_last)
        return None

    def by_search(self, may_leave: bool, deadline: Deadline) -> PlannerResult:
        """Find some plan, proven or not. `may_leave` allows Kairos."""
        if self.best is None:
            self._by_detours(deadline.share(DETOUR_SHARE))
        if may_leave and self.best is not None:
            result = self._improved(self.best, deadline.share(LAST_TRY_SHARE))
            if result.optimal:
                return result
        try:
            if may_leave and (answer := self._by_kairos(deadline)):
                return answer
            if self.best is None:
                self.best = greedy(self.space, self.graph, deadline, self._distance)
        except LimitError as error:
            raise LimitError(f"{error}{self._why_endless()}") from None
        if self.best is None:
            return NO_PLAN
        result = self._improved(self.best, deadline.share(PROOF_SHARE))
        if result.optimal:
            return result
        # Where the estimate helps little, a search without one gets much further.
        return self.blind(deadline.share(PROOF_SHARE), math.inf) or result

    def _by_detours(self, deadline: Deadline) -> None:
        """Follow the counts, with whatever walks and rests they turn out to need."""
        start = Ordering([], self.space.initial, [])
        recount = partial(self._recount, deadline=deadline)
        with suppress(LimitError):
            self._offer(complete(self.book, start, recount, deadline, detours=True), 0)

    def _improved(self, rough: list[int], deadline: Deadline) -> PlannerResult:
        """A*, bounding the actions that all plans need by their counts, and others by LM-cut."""
        counted = {self.book.recipes[number].action for number in self.least}

        def demanded(state: State) -> float:
            demand = self.book.demand(state)
            if isinstance(demand, Shortage):
                return math.inf
            return self._price(Counts({number: demand[number] for number in self.least}))

        costs = [0 if number in counted else cost for number, cost in enumerate(self.costs)]
        return self.improve(rough, deadline, costs, demanded)

    def _by_kairos(self, deadline: Deadline) -> PlannerResult | None:
        """Its answer, or our best plan if that is as good. None if neither has a valid plan."""
        from planshape.planning.outside import process

        patience = deadline.share(PROOF_SHARE)
        allowed = deadline if self.best is None else patience
        result: PlannerResult | None
        try:
            with process.started("kairos", self.task, allowed, patience) as job:
                result = job.result(self.task)
        except PlanshapeError:
            result = None
        if result and (self.best is None if result.plan is None else self._is_gain(result)):
            return result
        if self.best is None:
            deadline.check("searching")
            return None
        return self.result(self.best, optimal=False)

    def _is_gain(self, result: PlannerResult) -> bool:
        """Whether an outside plan is valid in exact arithmetic, and cheaper than ours or proven."""
        plan, state = [self.space.index[name] for name in result.plan or ()], self.space.initial
        for action in plan:
            if action not in self.space.applicable(state):
                return False
            state = self.space.apply(state, action)
        is_better = (self.cost(plan), not result.optimal) < (self._best_cost, True)
        return is_better and self.space.is_goal(state)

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
        for fluent in self.task.fluents:
            if None in (self.graph.quantities.range_of(fluent) or ()):
                return (
                    f"\n  there may be no plan: {fluent} has no known bound, so a search may never "
                    "run out of states. A bound in a precondition lets it end"
                )
        return ""
