import heapq
from typing import NamedTuple

from planshape.errors import NoPlanError
from planshape.planning.grounding import ground
from planshape.planning.limits import Allowance
from planshape.planning.space import StateSpace


class Solution(NamedTuple):
    task: object
    plan: list
    optimal: bool
    planner: str


def solve(model, planner, deadline):
    task = ground(model, Allowance(deadline))
    space = StateSpace(task)
    best = {space.initial: (0, None, None)}
    heap = [(0, 0, space.initial)]
    tick = 0
    while heap:
        cost, _, state = heapq.heappop(heap)
        deadline.check("searching")
        if space.is_goal(state):
            plan = []
            while best[state][1] is not None:
                _, state, action = best[state]
                plan.append(task.actions[action])
            return Solution(task, plan[::-1], True, "builtin")
        for action, after in space.successors(state):
            total = cost + task.actions[action].cost
            if after not in best or total < best[after][0]:
                best[after] = total, state, action
                tick += 1
                heapq.heappush(heap, (total, tick, after))
    raise NoPlanError("no plan reaches the goal")
