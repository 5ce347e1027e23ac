"""Progress as ASGRL counts it: in order, and never by skipping."""

from collections.abc import Sequence

import networkx as nx

from planshape.atoms import Label
from planshape.shaping.subgoals import Subgoal

Achieved = frozenset[int]


class StrictProgress:
    def __init__(self, subgoals: Sequence[Subgoal]) -> None:
        self._subgoals = subgoals
        self.size = len(subgoals)
        self.names = [subgoal.action for subgoal in subgoals]
        self.graph: nx.DiGraph[int] = nx.DiGraph()
        self.graph.add_nodes_from(range(self.size))
        self.graph.add_edges_from((first, each.id) for each in subgoals for first in each.after)

    def start(self, label: Label) -> Achieved:
        return self.advance(frozenset(), label)

    def advance(self, state: Achieved, label: Label) -> Achieved:
        achieved = set(state)
        for subgoal in self._subgoals:  # Predecessors come first.
            if achieved.issuperset(subgoal.after) and subgoal.holds(label):
                achieved.add(subgoal.id)
        return frozenset(achieved)

    def step(self, state: Achieved) -> int:
        return len(state)

    def achieved(self, state: Achieved) -> Achieved:
        return state

    def undone(self, state: Achieved, label: Label) -> int:
        return 0

    def explain(self, state: Achieved, label: Label) -> list[str]:
        return [f"achieved {self.names[subgoal]}" for subgoal in sorted(state)]
