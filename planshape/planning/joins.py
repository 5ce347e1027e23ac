"""Find the bindings under which some atoms are all among the known facts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from planshape.atoms import Atom, words
from planshape.planning.limits import Allowance
from planshape.planning.model import Binding, Literal, Model, Parameter

Row = tuple[str, ...]
Index = dict[Row, list[Row]]


class Facts:
    """A growing set of facts, indexed by whichever arguments a join knows."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self.rows: defaultdict[str, list[Row]] = defaultdict(list)
        self._indexes: defaultdict[str, dict[tuple[int, ...], Index]] = defaultdict(dict)
        for predicate, *row in map(words, atoms):
            self.add(predicate, tuple(row))

    def add(self, predicate: str, row: Row) -> None:
        self.rows[predicate].append(row)
        for known, index in self._indexes[predicate].items():
            index.setdefault(tuple([row[place] for place in known]), []).append(row)

    def index(self, predicate: str, known: tuple[int, ...]) -> Index:
        if known not in self._indexes[predicate]:
            index = self._indexes[predicate][known] = {}
            for row in self.rows[predicate]:
                index.setdefault(tuple([row[place] for place in known]), []).append(row)
        return self._indexes[predicate][known]


def unify(
    model: Model, parameters: Iterable[Parameter], atom: Literal, row: Sequence[str]
) -> Binding | None:
    """The binding under which the atom's arguments are `row`, if types allow one."""
    binding: dict[str, str] = {}
    for term, name in zip(atom.arguments, row, strict=True):
        if (binding.setdefault(term, name) if term[0] == "?" else term) != name:
            return None
    for variable, types in parameters:
        if variable in binding and binding[variable] not in model.objects_of(types):
            return None
    return binding


class _Lookup(NamedTuple):
    index: Index
    key: Row
    """The terms whose values select rows."""
    binds: tuple[tuple[int, str], ...]
    """The places in a row that give values to variables."""
    repeats: tuple[tuple[int, str], ...]
    """Further places of those variables, which must agree."""


class Join:
    """Binds `parameters` so that the `atoms` are facts. Other variables are bound beforehand."""

    def __init__(
        self, model: Model, facts: Facts, parameters: Iterable[Parameter], atoms: Sequence[Literal]
    ) -> None:
        self._domains = {each.name: model.objects_of(each.types) for each in parameters}
        self._lookups: list[_Lookup] = []
        free = dict(self._domains)
        waiting = list(atoms)
        while waiting:
            atom = min(waiting, key=lambda atom: _fan_out(facts, atom, free))
            waiting.remove(atom)
            self._lookups.append(_look_up(facts, atom, free))
            for term in atom.arguments:
                free.pop(term, None)
        self._free = free

    def bindings(self, given: Binding, allowance: Allowance) -> Iterator[Binding]:
        """Each is valid until the next is asked for."""
        binding = dict(given)
        if not self._lookups:
            yield from self._complete(binding, allowance)
            return
        stack = [self._matches(self._lookups[0], binding)]
        while stack:
            allowance.tick()
            if not next(stack[-1], False):
                stack.pop()
            elif len(stack) < len(self._lookups):
                stack.append(self._matches(self._lookups[len(stack)], binding))
            elif self._free:
                yield from self._complete(binding, allowance)
            else:
                yield binding

    def _matches(self, lookup: _Lookup, binding: dict[str, str]) -> Iterator[bool]:
        index, key, binds, repeats = lookup
        for row in index.get(tuple(map(binding.get, key, key)), ()):
            for place, variable in binds:
                if row[place] not in self._domains[variable]:
                    break
                binding[variable] = row[place]
            else:
                if not repeats or all(row[place] == binding[name] for place, name in repeats):
                    yield True

    def _complete(self, binding: dict[str, str], allowance: Allowance) -> Iterator[Binding]:
        """Variables that no atom names range over their types."""
        allowance.foresee(prod(map(len, self._free.values())))
        for values in product(*self._free.values()):
            allowance.tick()
            binding.update(zip(self._free, values, strict=True))
            yield binding


def _fan_out(facts: Facts, atom: Literal, free: Collection[str]) -> tuple[bool, bool, float]:
    """Tests come first, then atoms tied to what is bound, and of those the most selective."""
    unbound = sum(term in free for term in atom.arguments)
    if not unbound:
        return False, False, 0
    rows = max(2, len(facts.rows[atom.predicate]))
    return True, unbound == len(atom.arguments), rows ** (unbound / len(atom.arguments))


def _look_up(facts: Facts, atom: Literal, free: Collection[str]) -> _Lookup:
    terms = atom.arguments
    known = tuple(place for place, term in enumerate(terms) if term not in free)
    unknown = [(place, term) for place, term in enumerate(terms) if term in free]
    return _Lookup(
        facts.index(atom.predicate, known),
        tuple(terms[place] for place in known),
        tuple((place, term) for place, term in unknown if terms.index(term) == place),
        tuple((place, term) for place, term in unknown if terms.index(term) != place),
    )
