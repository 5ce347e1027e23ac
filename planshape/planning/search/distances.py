"""The fewest actions from any state to the goal. Every answer is exact, and is remembered."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush
from itertools import count, islice, starmap

from planshape.atoms import Atom, Label
from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.pddl.model import Model
from planshape.pddl.numeric import value_atom
from planshape.planning.explaining.no_plan import why_no_plan
from planshape.planning.grounding.grounder import ground
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.best_first import astar
from planshape.planning.search.heuristics import LandmarkCut
from planshape.planning.search.relevance import relevant_part
from planshape.planning.search.space import State, StateSpace
from planshape.planning.solve import Solution, solve
from planshape.traversal import breadth_first

SWEEP = 1_500_000
"""A space with at most this many moves is solved whole, which is far cheaper for each state."""
NUMERIC_SWEEP = 300_000
"""The same where every number is bounded, as moves are slower."""
TRIAL_SWEEP = 10_000
"""The same where a number may grow without end, so that the sweep will probably not finish."""
SEARCH_WORK = 1_000_000
"""The built-in search hands a state to the planner after this many moves times operators."""


class Distances:
    """Call it with the atoms of a state, to get the distance; infinite where no plan exists.

    A state may hold `known` atoms that the model never reaches. `shortest` is a shortest plan.
    """

    def __init__(self, model: Model, known: Iterable[Atom], shortest: Sequence[str]) -> None:
        self._model = model.without_costs()
        place = model.sections["define"]
        whole = ground(replace(model, init=dict.fromkeys(known, place) | dict(model.init)))
        self.atoms = whole.init.union(*(c.adds for each in whole.actions for c in each.effects))
        self._space = StateSpace(relevant_part(whole))
        values = starmap(value_atom, model.values.items())
        self._start = self._space.state([*model.init, *values])
        self._exact: dict[State, float] = {}
        self._bounds: dict[State, float] = {}
        self._sweep_moves = self._moves_worth_sweeping()
        if all(name in self._space.index for name in shortest):
            self._learn(self._start, [self._space.index[name] for name in shortest])

    def __call__(self, atoms: Collection[Atom]) -> float:
        state = self._space.state(atoms)
        if state not in self._exact and self._sweep_moves:
            self._sweep(state)
        if state not in self._exact:
            self._search(state)
        return self._exact[state]

    def reachable_labels(self, limit: int) -> list[Label] | None:
        """The label of each state that the start leads to; None if there are more than `limit`."""
        space = self._space
        walk = breadth_first(
            [self._start], lambda state: [space.apply(state, n) for n in space.applicable(state)]
        )
        states = [state for state, _ in islice(walk, limit + 1)]
        return None if len(states) > limit else [frozenset(space.label(each)) for each in states]

    def _moves_worth_sweeping(self) -> int:
        if not (fluents := self._space.task.fluents):
            return SWEEP
        floor = self._graph.quantities.floor
        ends = [floor(((fluent, sign),)) for fluent in fluents for sign in (1, -1)]
        return TRIAL_SWEEP if None in ends else NUMERIC_SWEEP

    def _learn(self, state: State, path: Sequence[int] | None) -> None:
        """Record the distance of each state on a shortest path."""
        if path is None:
            self._exact[state] = math.inf
            return
        states = [state]
        for action in path:
            states.append(self._space.apply(states[-1], action))
        beyond = self._exact.get(states[-1], 0)
        self._exact |= {each: beyond + left for left, each in enumerate(reversed(states))}

    def _sweep(self, start: State) -> None:
        """Solve all the states reachable from `start`, backwards from the goal."""
        exact = self._exact
        sources = self._space.explore(start, self._sweep_moves, Deadline(math.inf), exact)
        if sources is None:
            self._sweep_moves = 0
            return
        ends = (state for state in sources if state in exact or self._space.is_goal(state))
        # The numbers break ties, as states with undefined values cannot be compared.
        order = count()
        queue = sorted((exact.get(state, 0), next(order), state) for state in ends)
        while queue:
            distance, _, state = heappop(queue)
            if state in sources:
                exact[state] = distance
                for source in sources.pop(state):
                    if source in sources:
                        heappush(queue, (distance + 1, next(order), source))
        exact |= dict.fromkeys(sources, math.inf)

    @cached_property
    def _graph(self) -> Relaxation:
        return Relaxation(self._space.task)

    @cached_property
    def _cut(self) -> LandmarkCut:
        return LandmarkCut(self._graph, [1] * len(self._space.task.actions))

    def _search(self, start: State) -> None:
        space, deadline = self._space, Deadline()
        if space.task.is_numeric:  # The planner's own heuristic knows amounts, and LM-cut does not.
            self._learn(start, self._plan_from(start, deadline))
            return

        def estimate(state: State) -> float:
            if state in self._exact:
                return self._exact[state]
            if state not in self._bounds:
                self._bounds[state] = self._cut(self._graph.holding(space.atoms(state)), deadline)
            return self._bounds[state]

        costs, moves = [1] * len(space.task.actions), SEARCH_WORK / len(self._graph.operators)
        try:
            path = astar(
                space, start, costs, estimate, deadline, lambda _: moves, settled=self._exact
            )
        except LimitError:
            path = self._plan_from(start, deadline)
        self._learn(start, path)

    def _plan_from(self, state: State, deadline: Deadline) -> list[int] | None:
        model, place = self._model, self._model.sections["define"]
        static = {atom: place for atom in model.init if atom not in self.atoms}
        init = static | dict.fromkeys(self._space.atoms(state), place)
        moved = replace(model, init=init, values={**model.values, **self._space.values(state)})
        plan = _solve_shortest(moved, deadline).plan
        return None if plan is None else [self._space.index[action.name] for action in plan]


def _solve_shortest(model: Model, deadline: Deadline) -> Solution:
    solution = solve(model.without_costs(), "auto", deadline)
    if not solution.optimal:
        raise LimitError(
            "the 'distance' measure needs shortest plans, and none was proven in "
            f"{deadline.seconds:g} s; use --progress landmarks for a task this large"
        )
    return solution


def shortest_plan(model: Model, deadline: Deadline) -> tuple[str, ...]:
    graph, plan, _, _ = _solve_shortest(model, deadline)
    if plan is None:
        raise why_no_plan(model, graph)
    return tuple(action.name for action in plan)
