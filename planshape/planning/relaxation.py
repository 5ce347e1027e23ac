"""The delete relaxation of a task, as an AND/OR graph of literals and operators."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.numeric import Fluent, Values
from planshape.planning.grounding.ground_task import ALWAYS, Action, Condition, GroundTask, Update
from planshape.planning.quantities import Quantities

FREE = -1
"""The action of an operator that stands for a rule, an option or the goal."""


class Operator(NamedTuple):
    """Once all its input nodes are reached, so are its outputs."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    action: int


class Relaxation:
    """A node is a literal or a disjunction. A derived atom's negation counts as always true.

    A comparison is reached by any one update that moves it the right way, however little.
    """

    TRUE, GOAL = 0, 1

    def __init__(self, task: GroundTask) -> None:
        self.task = task
        self.nodes: dict[Literal | tuple[Condition, ...], int] = {"true": 0, "goal": 1}
        self.operators: list[Operator] = []
        self.raisers: defaultdict[Fluent, list[int]] = defaultdict(list)
        """The operators that can raise each fluent."""
        self._readers: defaultdict[Fluent, list[Literal]] = defaultdict(list)
        for atom, comparison in task.comparisons.items():
            for fluent in comparison.fluents:
                self._readers[fluent] += atom, negate(atom)
        self._achieved: dict[tuple[object, ...], tuple[int, ...]] = {}
        self._add(self._inputs(task.goal), (self.GOAL,))
        for atom, bodies in task.definitions.items():
            for body in bodies:
                head = self._node(atom)
                self._add(self._inputs(body), (head,))
        for number, action in enumerate(task.actions):
            self._add_action(number, action)
        self.literals = {node: key for key, node in self.nodes.items() if isinstance(key, str)}
        self.input_counts = [len(operator.inputs) for operator in self.operators]
        self.users: list[list[int]] = [[] for _ in self.nodes]
        self.achievers: list[list[int]] = [[] for _ in self.nodes]
        for number, operator in enumerate(self.operators):
            for node in operator.inputs:
                self.users[node].append(number)
            for node in operator.outputs:
                self.achievers[node].append(number)
        self._negatives = {
            atom_of(literal): node
            for node, literal in self.literals.items()
            if is_negative(literal) and self.users[node]
        }

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.task)

    def _node(self, key: Literal | tuple[Condition, ...]) -> int:
        node = self.nodes.get(key)
        if node is None:
            node = self.nodes[key] = len(self.nodes)
            if not isinstance(key, str):
                for option in key:
                    self._add(self._inputs(option), (node,))
        return node

    def _inputs(self, condition: Condition) -> list[int]:
        return [*map(self._node, condition.literals), *map(self._node, condition.choices)]

    def _add(self, inputs: list[int], outputs: tuple[int, ...], action: int = FREE) -> None:
        distinct = tuple(dict.fromkeys(inputs)) or (self.TRUE,)
        self.operators.append(Operator(distinct, outputs, action))

    def _add_action(self, number: int, action: Action) -> None:
        needs = self._inputs(action.precondition)
        for condition, adds, deletes in action.effects:
            inputs = needs if condition is ALWAYS else needs + self._inputs(condition)
            made = [*adds, *(negate(atom) for atom in deletes if atom not in adds)]
            self._add(inputs, tuple(dict.fromkeys(map(self._node, made))), number)
        for update in action.updates:
            inputs = needs + self._inputs(update.condition)
            if update.increment is None or update.increment > 0:
                self.raisers[update.fluent].append(len(self.operators))
            self._add(inputs, self._achieved_by(update), number)

    def _achieved_by(self, update: Update) -> tuple[int, ...]:
        """The nodes of the comparisons that it can help to make true."""
        if (change := update[1:]) not in self._achieved:
            readers = self._readers[update.fluent]
            helped = (each for each in readers if self.quantities.may_achieve(update, each))
            self._achieved[change] = tuple(map(self._node, helped))
        return self._achieved[change]

    def holding(self, atoms: Iterable[Atom], values: Values | None = None) -> list[int]:
        """The nodes that hold in a state. Its `values` are the initial ones, unless given."""
        present = dict.fromkeys(atoms)
        for atom, comparison in self.task.comparisons.items():
            if comparison.holds(self.task.values if values is None else values):
                present[atom] = None
        absent = [node for atom, node in self._negatives.items() if atom not in present]
        return [self.TRUE, *sorted(self.nodes[a] for a in present if a in self.nodes), *absent]

    def unavoidable(
        self, on_nodes: Mapping[int, int], on_operators: Mapping[int, int], deadline: Deadline
    ) -> dict[int, int]:
        """For each reachable node, the marks that every relaxed plan for it passes.

        Marks are bits, put on nodes and on operators. This is the label propagation of Zhu and
        Givan (2003).
        """
        labels = dict.fromkeys(self.holding(self.task.init), 0)
        missing = self.input_counts.copy()
        changed = deque((node, True) for node in labels)
        queued = set(labels)
        while changed:
            node, is_new = changed.popleft()
            queued.discard(node)
            deadline.check("analysing the model")
            for number in self.users[node]:
                missing[number] -= is_new
                if missing[number]:
                    continue
                passed = on_operators.get(number, 0)
                for each in self.operators[number].inputs:
                    passed |= labels[each]
                for output in self.operators[number].outputs:
                    before = labels.get(output)
                    label = passed | on_nodes.get(output, 0)
                    labels[output] = label if before is None else label & before
                    if labels[output] != before and output not in queued:
                        queued.add(output)
                        changed.append((output, before is None))
        return labels
