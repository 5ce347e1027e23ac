"""Progress as how much nearer the goal is, in the model, than it was at the model's start."""

import math
from collections.abc import Sequence
from itertools import product
from threading import Lock
from typing import NamedTuple

from planshape.atoms import Atom, Label, to_atom, words
from planshape.pddl.literals import predicate_of
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.planning.search.distances import Distances

FEW_ATOMS = 200


class Nearness(NamedTuple):
    step: int
    assumed: Label
    """Initial facts that the labeller seems not to report, and that are taken to hold."""


class DistanceProgress:
    def __init__(self, domain: str, problem: str, shortest: Sequence[str]) -> None:
        self._arguments = domain, problem, shortest
        self.size = len(shortest)
        self.names = tuple(f"within {left} of the goal" for left in reversed(range(self.size)))
        self._model = read_model(Source("<domain>", domain), Source("<problem>", problem))
        self._seen: set[Atom] = set()
        self._strays: list[Atom] = []
        self._distances = Distances(self._model, (), shortest)
        self._lock = Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return DistanceProgress, self._arguments

    def distance(self, label: Label) -> float:
        with self._lock:
            if not label <= self._seen:
                self._meet(label - self._seen)
            return self._distances(label)

    def _meet(self, atoms: Label) -> None:
        """A world may reach facts that the model cannot. Actions that need them now count too."""
        strays = filter(self._is_changeable, sorted(atoms - self._distances.atoms))
        if more := [each for stray in strays for each in (stray, *self._siblings(stray))]:
            self._strays += more
            self._distances = Distances(self._model, self._strays, self._arguments[2])
        self._seen |= atoms

    def _is_changeable(self, atom: Atom) -> bool:
        predicate, *objects = words(atom)
        return (
            predicate in self._model.changeable
            and len(objects) == len(self._model.predicates[predicate])
            and all(name in self._model.objects for name in objects)
        )

    def _siblings(self, atom: Atom) -> list[Atom]:
        """Its predicate's other atoms, if they are few: each new stray would cost a new search."""
        predicate = predicate_of(atom)
        domains = [self._model.objects_of(each.types) for each in self._model.predicates[predicate]]
        rows = product(*domains) if math.prod(map(len, domains)) <= FEW_ATOMS else ()
        return [to_atom((predicate, *row)) for row in rows]

    def start(self, label: Label) -> Nearness:
        assumed: Label = frozenset()
        if self.distance(label) == math.inf:
            silent = self._model.changeable - set(map(predicate_of, label))
            assumed = frozenset(atom for atom in self._model.init if predicate_of(atom) in silent)
        return self.advance(Nearness(0, assumed), label)

    def advance(self, state: Nearness, label: Label) -> Nearness:
        left = self.distance(label | state.assumed)
        return state if left == math.inf else state._replace(step=max(0, self.size - int(left)))

    def step(self, state: Nearness) -> int:
        return state.step

    def achieved(self, state: Nearness) -> frozenset[int]:
        return frozenset(range(state.step))

    def undone(self, state: Nearness, label: Label) -> int:
        """The step falls by itself, except where it is held at a dead end."""
        return int(self.distance(label | state.assumed) == math.inf)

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
