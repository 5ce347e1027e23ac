"""Progress as how much nearer the goal is, in the model, than it was at the model's start."""

import math
from collections.abc import Sequence
from itertools import product
from threading import Lock
from typing import NamedTuple

from planshape.atoms import Atom, Label, to_atom
from planshape.pddl.literals import atom_of, numbers_of, predicate_of
from planshape.pddl.model import Model
from planshape.pddl.numeric import is_comparison
from planshape.planning.search.distances import Distances
from planshape.shaping.labels import Signature
from planshape.shaping.plan_numbers import search_scale

FEW_ATOMS = 200
"""A predicate with at most this many atoms is added to the model whole, to ground it only once."""


class Nearness(NamedTuple):
    """The state of a `DistanceProgress`."""

    step: int
    assumed: Label
    """Initial facts that the labeller seems not to report, and that are taken to hold."""


class DistanceProgress:
    def __init__(self, model: Model, shortest: Sequence[str]) -> None:
        """`shortest` is a plan with the fewest actions from the model's start."""
        self._model, self._shortest = model, shortest
        self.size = len(shortest)
        self.names = tuple(f"within {left} of the goal" for left in reversed(range(self.size)))
        self._signature = Signature.of(model)
        self.scale = search_scale(model)
        self.assumable = sorted(filter(self.can_change, model.init))
        """The initial facts that a labeller might leave out."""
        self._seen: set[Atom] = set()
        self._unforeseen: list[Atom] = []
        self.distances = Distances(model, (), shortest)
        self._lock = Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return DistanceProgress, (self._model, self._shortest)

    def distance(self, label: Label) -> float:
        """The fewest actions from `label` to the goal; infinite where the model sees no way."""
        numbers = []
        if self.scale.rulers:
            numbers = self.scale.reduce(numbers_of(label)).atoms()
            label = frozenset(atom for atom in label if not is_comparison(atom_of(atom)))
        with self._lock:
            if not label <= self._seen:
                self._admit(label - self._seen)
            return self.distances([*label, *numbers])

    def _admit(self, atoms: Label) -> None:
        """A world may reach facts that the model cannot. Ground the actions that need them too."""
        known = len(self._unforeseen)
        for atom in sorted(atoms - self.distances.atoms):
            if self.can_change(atom):
                self._unforeseen += atom, *self._few_atoms_of(predicate_of(atom))
        if len(self._unforeseen) > known:
            self.distances = Distances(self._model, self._unforeseen, self._shortest)
        self._seen |= atoms

    def can_change(self, atom: Atom) -> bool:
        """Whether the atom is in the model, and of a predicate that actions change."""
        return atom in self._signature and predicate_of(atom) in self._model.changeable

    def _few_atoms_of(self, predicate: str) -> list[Atom]:
        domains = [self._model.objects_of(each.types) for each in self._model.predicates[predicate]]
        rows = product(*domains) if math.prod(map(len, domains)) <= FEW_ATOMS else ()
        return [to_atom((predicate, *row)) for row in rows]

    def start(self, label: Label) -> Nearness:
        assumed: Label = frozenset()
        if self.distance(label) == math.inf:
            silent = self._model.changeable - set(map(predicate_of, label))
            assumed = frozenset(atom for atom in self.assumable if predicate_of(atom) in silent)
        return self.advance(Nearness(0, assumed), label)

    def advance(self, state: Nearness, label: Label) -> Nearness:
        left = self.distance(label | state.assumed)
        return state if left == math.inf else state._replace(step=max(0, self.size - int(left)))

    def step(self, state: Nearness) -> int:
        return state.step

    def achieved(self, state: Nearness) -> frozenset[int]:
        return frozenset(range(state.step))

    def undone(self, state: Nearness, label: Label) -> frozenset[int]:
        """At a dead end the plan step is held, and its last action is undone. Else it falls."""
        is_stuck = state.step and self.distance(label | state.assumed) == math.inf
        return frozenset([state.step - 1] if is_stuck else [])

    def explain(self, state: Nearness, label: Label) -> list[str]:
        left = self.distance(label | state.assumed)
        lines = [
            "the model sees no way to the goal from here, so the step is held"
            if left == math.inf
            else f"the goal is {left} action{'s' * (left != 1)} away in the model"
        ]
        if state.assumed:
            lines.append(f"never reported, and taken to hold: {' '.join(sorted(state.assumed))}")
        return lines
