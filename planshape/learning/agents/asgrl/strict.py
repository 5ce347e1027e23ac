"""Progress as ASGRL counts it: a subgoal needs its own condition and all those before it."""

from collections.abc import Sequence

import networkx as nx

from planshape.atoms import Label
from planshape.shaping.subgoals import Subgoal

AchievedIds = frozenset[int]


class StrictProgress:
    def __init__(self, subgoals: Sequence[Subgoal]) -> None:
        self._subgoals = subgoals
        self.size = len(subgoals)
        self.names = [subgoal.action for subgoal in subgoals]
        self.graph: nx.DiGraph[int] = nx.DiGraph()
        self.graph.add_nodes_from(range(self.size))
        self.graph.add_edges_from((first, each.id) for each in subgoals for first in each.after)

    def start(self, label: Label) -> AchievedIds:
        return self.advance(frozenset(), label)

    def advance(self, state: AchievedIds, label: Label) -> AchievedIds:
        achieved = set(state)
        for subgoal in self._subgoals:  # Predecessors come first.
            if achieved.issuperset(subgoal.after) and subgoal.holds(label):
                achieved.add(subgoal.id)
        return frozenset(achieved)

    def step(self, state: AchievedIds) -> int:
        return len(state)

    def achieved(self, state: AchievedIds) -> AchievedIds:
        return state

    def undone(self, state: AchievedIds, label: Label) -> int:
        return 0

    def explain(self, state: AchievedIds, label: Label) -> list[str]:
        return [f"achieved {self.names[subgoal]}" for subgoal in sorted(state)]
