"""Find landmarks: what every plan must make true, in the order on which all plans agree."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from graphlib import TopologicalSorter
from operator import and_, or_
from typing import NamedTuple

from planshape.bitsets import mask_of, members
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, is_negative, predicate_of
from planshape.pddl.numeric import is_comparison
from planshape.planning.deordering.bounds import Amounts
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.heuristics import relaxed_plan

MOST_OPTIONS = 12
"""Past this many options, "either of these" says little."""
DEEPEST = 8
"""How far to look behind disjunctions and derived atoms, which may be recursive."""

NodeSet = frozenset[int]


class FoundLandmark(NamedTuple):
    options: tuple[Literal, ...]
    """One of them is true at some time in every plan, and none is at the start."""
    before: int
    """A bit for each landmark, earlier in the list, that is always reached sooner."""
    gathers: Amounts = ()
    """A total that stands in place of the `options`. rungs.py fills in this and `consumes`."""
    consumes: Amounts = ()


def find_landmarks(graph: Relaxation, deadline: Deadline) -> list[FoundLandmark] | None:
    """The task's landmarks, earliest first; None if the goal is out of reach."""
    guide = relaxed_plan(graph, graph.holding(graph.task.init))
    return None if guide is None else _Finder(graph, guide, deadline).ordered()


class _Finder:
    """Finds single literals by label propagation, then sets of which one literal is needed.

    The sets come from chaining back over the ways of first achieving each landmark (Richter,
    Helmert and Westphal 2008).
    """

    def __init__(self, graph: Relaxation, guide: set[int], deadline: Deadline) -> None:
        self.graph = graph
        self.start = set(graph.holding(graph.task.init))
        # A landmark is in every relaxed plan, so one such plan lists all the candidates.
        made = {node for each in graph.operators if each.action in guide for node in each.outputs}
        # In the order reached, a node comes after all that it cannot do without.
        reached = graph.unavoidable({}, {}, deadline)
        self.candidates = [node for node in reached if node in made and node not in self.start]
        self.bits = {node: 1 << place for place, node in enumerate(self.candidates)}
        self.labels = graph.unavoidable(self.bits, {}, deadline)
        self.single = self.labels[graph.GOAL]
        self.earlier: dict[NodeSet, set[NodeSet]] = {}
        self._chain_back(deadline)

    def _chain_back(self, deadline: Deadline) -> None:
        """Fill `earlier`. A literal joins one landmark at most, so it is not paid for twice."""
        singles = [self.candidates[place] for place in members(self.single)]
        owners = {node: frozenset([node]) for node in singles}
        waiting = [frozenset([self.graph.GOAL]), *owners.values()]
        for landmark in waiting:
            deadline.check("finding landmarks")
            self.earlier[landmark] = set(self._singles_just_before(landmark))
            for options in self._needed_first(landmark):
                if owners.keys().isdisjoint(options):
                    owners |= dict.fromkeys(options, options)
                    waiting.append(options)
                if owners.get(min(options)) == options:
                    self.earlier[landmark].add(options)
        del self.earlier[waiting[0]]

    def _singles_just_before(self, landmark: NodeSet) -> Iterator[NodeSet]:
        labels = (self.labels[node] & ~self.bits.get(node, 0) for node in landmark)
        remaining = reduce(and_, labels, self.single)
        while remaining:
            latest = self.candidates[remaining.bit_length() - 1]
            yield frozenset([latest])
            remaining &= ~self.labels[latest]

    def _ways(self, landmark: NodeSet) -> list[set[int]]:
        """For each operator that can achieve the landmark first, its inputs not true at first."""
        own = reduce(or_, (self.bits.get(node, 0) for node in landmark))
        ways = []
        for number in sorted({each for node in landmark for each in self.graph.achievers[node]}):
            inputs = self.graph.operators[number].inputs
            if landmark.isdisjoint(inputs) and all(
                node in self.labels and not self.labels[node] & own for node in inputs
            ):
                ways.append(set(inputs) - self.start)
        return ways

    def _needed_first(self, landmark: NodeSet, depth: int = 0) -> Iterator[NodeSet]:
        """Sets of literals of one predicate, of which every way to the landmark needs one."""
        ways = self._ways(landmark)
        shared = set.intersection(*ways) if ways else set()
        for node in sorted(shared) if depth < DEEPEST else ():
            if not self._is_observable(node):  # A disjunction, or a derived atom: look behind it.
                yield from self._needed_first(frozenset([node]), depth + 1)
        groups = [self._by_predicate(way - shared) for way in ways]
        if len(groups) > 1 and all(groups):
            alike = sorted(set.intersection(*map(set, groups)))
            picks = [[group[predicate] for group in groups] for predicate in alike]
            for pick in picks or [[group[min(group)] for group in groups]]:
                if len(options := frozenset().union(*pick)) <= MOST_OPTIONS:
                    yield options

    def _is_observable(self, node: int) -> bool:
        return node in self.graph.literals and not self.graph.task.is_derived(
            self.graph.literals[node]
        )

    def _by_predicate(self, nodes: set[int]) -> dict[tuple[bool, str], set[int]]:
        groups = defaultdict(set)
        for node in filter(self._is_observable, nodes):
            literal = self.graph.literals[node]
            if not self.bits.get(node, 0) & self.single and not is_comparison(atom_of(literal)):
                groups[is_negative(literal), predicate_of(literal)].add(node)
        return groups

    def ordered(self) -> list[FoundLandmark]:
        names = {each: tuple(sorted(self.graph.literals[n] for n in each)) for each in self.earlier}
        sorter = TopologicalSorter(self.earlier)
        sorter.prepare()
        order: list[NodeSet] = []
        while sorter.is_active():
            layer = sorted(sorter.get_ready(), key=names.__getitem__)
            order += layer
            sorter.done(*layer)
        places = {landmark: place for place, landmark in enumerate(order)}
        return [
            FoundLandmark(names[each], mask_of(map(places.__getitem__, self.earlier[each])))
            for each in order
        ]
