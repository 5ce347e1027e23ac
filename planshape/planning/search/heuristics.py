"""Estimates of the cost to the goal, from the delete relaxation."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from planshape.limits import Deadline
from planshape.planning.relaxation import FREE, Relaxation

Queue = list[tuple[float, int]]


def relaxed_plan(graph: Relaxation, holding: Iterable[int]) -> set[int] | None:
    """The actions of a plan that ignores deletions (Hoffmann and Nebel 2001), if there is one."""
    missing = graph.input_counts.copy()
    achiever: dict[int, int | None] = dict.fromkeys(holding)
    layers = list(achiever)
    for node in layers:
        for number in graph.users[node]:
            missing[number] -= 1
            if not missing[number]:
                for output in graph.operators[number].outputs:
                    if output not in achiever:
                        achiever[output] = number
                        layers.append(output)
        if graph.GOAL in achiever:
            break
    else:
        return None
    actions, needed = set(), [graph.GOAL]
    for node in needed:
        if (chosen := achiever.pop(node, None)) is not None:
            actions.add(graph.operators[chosen].action)
            needed += graph.operators[chosen].inputs
    return actions - {FREE}


class LandmarkCut:
    """The LM-cut lower bound (Helmert and Domshlak 2009). An action's effects share its cost."""

    def __init__(self, graph: Relaxation, costs: Sequence[int]) -> None:
        self._graph = graph
        self._full_costs = [*costs, 0]  # The last is for FREE.
        self._operators_of = defaultdict(list)
        for number, operator in enumerate(graph.operators):
            self._operators_of[operator.action].append(number)

    def __call__(self, holding: Iterable[int], deadline: Deadline) -> float:
        self._costs = self._full_costs.copy()
        work = len(self._graph.operators) + len(self._graph.nodes)
        deadline.spend(work)
        self._explore(holding)
        total = 0
        while 0 < self._depth[Relaxation.GOAL] < math.inf:
            deadline.spend(work / 2)
            deadline.check("searching")
            cut = self._cut()
            cheapest = min(self._costs[action] for action in cut)
            total += cheapest
            self._discount(cut, cheapest)
        return total + self._depth[Relaxation.GOAL]

    def _explore(self, holding: Iterable[int]) -> None:
        """Compute each node's h-max, as its depth, and each operator's deepest input."""
        graph = self._graph
        depth = self._depth = [math.inf] * len(graph.nodes)
        self._deepest = [-1] * len(graph.operators)
        missing = graph.input_counts.copy()
        queue: Queue = [(0, node) for node in sorted(holding)]
        for _, node in queue:
            depth[node] = 0
        while queue:
            value, node = heappop(queue)
            if value == depth[node]:
                for number in graph.users[node]:
                    missing[number] -= 1
                    if not missing[number]:
                        self._fire(number, node, queue)

    def _fire(self, number: int, deepest: int, queue: Queue) -> None:
        _, outputs, action = self._graph.operators[number]
        self._deepest[number] = deepest
        depth = self._depth
        value = depth[deepest] + self._costs[action]
        for output in outputs:
            if value < depth[output]:
                depth[output] = value
                heappush(queue, (value, output))

    def _cut(self) -> set[int]:
        """The actions that enter the goal zone: the nodes from which the goal costs nothing."""
        graph = self._graph
        zone, waiting, entries = {graph.GOAL}, [graph.GOAL], []
        for node in waiting:
            for number in graph.achievers[node]:
                if (source := self._deepest[number]) < 0:
                    continue
                action = graph.operators[number].action
                if self._costs[action]:
                    entries.append((source, action))
                elif source not in zone:
                    zone.add(source)
                    waiting.append(source)
        return {action for source, action in entries if source not in zone}

    def _discount(self, cut: set[int], amount: int) -> None:
        graph, depth, deepest = self._graph, self._depth, self._deepest
        queue: Queue = []

        def fire_again(number: int) -> None:
            self._fire(number, max(graph.operators[number].inputs, key=depth.__getitem__), queue)

        for action in cut:
            self._costs[action] -= amount
            for number in self._operators_of[action]:
                if deepest[number] >= 0:
                    fire_again(number)
        while queue:
            value, node = heappop(queue)
            if value == depth[node]:
                for number in graph.users[node]:
                    if deepest[number] == node:
                        fire_again(number)
