"""Find the bindings under which some atoms are all among the known facts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from math import prod

from planshape.atoms import Atom, words
from planshape.limits import Allowance
from planshape.pddl.model import Binding, LiftedLiteral, Model, Parameter

Row = tuple[str, ...]
Domains = Mapping[str, Collection[str]]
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
    model: Model, parameters: Iterable[Parameter], atom: LiftedLiteral, row: Sequence[str]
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


class Lookup:
    """How to find the facts that match an atom, while its `free` variables are unbound."""

    def __init__(self, facts: Facts, atom: LiftedLiteral, free: Collection[str]) -> None:
        terms = atom.arguments
        known = tuple(place for place, term in enumerate(terms) if term not in free)
        unknown = [(place, term) for place, term in enumerate(terms) if term in free]
        self.rows = facts.index(atom.predicate, known)
        self.key = tuple(terms[place] for place in known)
        self.binds = [(place, term) for place, term in unknown if terms.index(term) == place]
        self.repeats = [each for each in unknown if each not in self.binds]


class _Part:
    """A connected part of a join: atoms that share variables, matched one after another."""

    def __init__(self, facts: Facts, domains: Domains, atoms: list[LiftedLiteral]) -> None:
        self.domains = domains
        self._lookups: list[Lookup] = []
        free = set(domains)
        while atoms:
            atom = min(atoms, key=lambda atom: fan_out(facts, atom, free))
            atoms.remove(atom)
            self._lookups.append(Lookup(facts, atom, free))
            free -= set(atom.arguments)

    def rows(self, binding: dict[str, str], allowance: Allowance) -> Iterator[Row]:
        if not self._lookups:
            yield from product(*self.domains.values())
            return
        stack = [self._matches(self._lookups[0], binding)]
        while stack:
            allowance.tick()
            if not next(stack[-1], False):
                stack.pop()
            elif len(stack) < len(self._lookups):
                stack.append(self._matches(self._lookups[len(stack)], binding))
            else:
                yield tuple(map(binding.__getitem__, self.domains))

    def _matches(self, lookup: Lookup, binding: dict[str, str]) -> Iterator[bool]:
        key, binds, repeats = lookup.key, lookup.binds, lookup.repeats
        for row in lookup.rows.get(tuple(map(binding.get, key, key)), ()):
            for place, variable in binds:
                if row[place] not in self.domains[variable]:
                    break
                binding[variable] = row[place]
            else:
                if not repeats or all(row[place] == binding[name] for place, name in repeats):
                    yield True


class Join:
    """Binds the `unbound` variables so that the `atoms` are facts. The others are given.

    Independent parts are solved apart, so the size of their product is known before it is made.
    """

    def __init__(
        self,
        model: Model,
        facts: Facts,
        unbound: Iterable[Parameter],
        atoms: Sequence[LiftedLiteral],
    ) -> None:
        domains = {each.name: model.objects_of(each.types) for each in unbound}
        groups: list[tuple[list[str], list[LiftedLiteral]]] = [([name], []) for name in domains]
        for atom in atoms:
            tied = [group for group in groups if not set(atom.arguments).isdisjoint(group[0])]
            names = [name for group in tied for name in group[0]]
            merged = names, [*(each for group in tied for each in group[1]), atom]
            groups = [*(group for group in groups if group not in tied), merged]
        groups.sort(key=lambda group: (not group[1], len(group[0])))
        self._parts = [_Part(facts, {n: domains[n] for n in names}, own) for names, own in groups]
        self._variables = [name for part in self._parts for name in part.domains]

    def bindings(
        self, given: Binding, allowance: Allowance, sample: int | None = None
    ) -> Iterator[Binding]:
        """Every binding, or only the first `sample`. One dict is reused: copy it to keep it."""
        binding = dict(given)
        tables = []
        for part in self._parts:
            found = part.rows(binding, allowance)
            tables.append(list(islice(found, sample or allowance.bindings + 1)))
            if not tables[-1]:
                return
        if not sample:
            allowance.foresee(prod(map(len, tables)))
        for rows in islice(product(*tables), sample):
            allowance.tick()
            binding.update(zip(self._variables, chain.from_iterable(rows), strict=True))
            yield binding


def fan_out(facts: Facts, atom: LiftedLiteral, free: Collection[str]) -> tuple[bool, bool, float]:
    """Sort key for joining: bound atoms first, then partly bound ones with the fewest matches."""
    unbound = sum(term in free for term in atom.arguments)
    if not unbound:
        return False, False, 0
    rows = max(2, len(facts.rows[atom.predicate]))
    return True, unbound == len(atom.arguments), rows ** (unbound / len(atom.arguments))
