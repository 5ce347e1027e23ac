"""Say why a task has no plan, or why a supplied plan fails."""

from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, combinations, islice, product
from typing import NamedTuple

from planshape.atoms import words
from planshape.errors import InputError, NoPlanError, PlanshapeError
from planshape.planning import literals
from planshape.planning.instances import bind
from planshape.planning.joins import Facts, Join, unify
from planshape.planning.limits import Allowance, Deadline
from planshape.planning.literals import atom_of, is_negative, negate, predicate_of
from planshape.planning.model import (
    And,
    Binding,
    Exists,
    Formula,
    Literal,
    Model,
    Or,
    Parameter,
    conjuncts,
    literals_in,
)
from planshape.planning.relaxation import Relaxation
from planshape.planning.search import reachable
from planshape.planning.space import StateSpace

TRIED = 300
"""Bindings looked at for each explanation. More would only pick a better example."""
MOVES = 200_000
SHOWN = 5


def unmet(
    model: Model, formula: Formula, binding: Binding, is_true: Callable[[str], bool]
) -> list[str]:
    """The fewest ground literals that stand between the formula and its holding."""
    if isinstance(formula, Literal):
        literal = formula.ground(binding)
        if formula.predicate == "=":
            _, left, right = words(atom_of(literal))
            return [] if (left == right) == formula.positive else [literal]
        static = formula.predicate not in model.changeable | model.derived
        return (
            []
            if (literals.holds(literal, model.init) if static else is_true(literal))
            else [literal]
        )
    if isinstance(formula, And | Or):
        cases = [unmet(model, part, binding, is_true) for part in formula.parts]
    else:
        rows = product(*(model.objects_of(each.types) for each in formula.parameters))
        bindings = ({**binding, **bind(formula.parameters, row)} for row in islice(rows, 50_000))
        cases = [unmet(model, formula.body, inner, is_true) for inner in bindings]
    if isinstance(formula, Or):
        return min(cases, key=len, default=["(or)"])
    if isinstance(formula, Exists):
        return min(cases, key=len) if cases else _lacking_objects(model, formula.parameters)
    return list(dict.fromkeys(chain.from_iterable(cases)))


def _lacking_objects(model: Model, parameters: Sequence[Parameter]) -> list[str]:
    empty = [each.types for each in parameters if not model.objects_of(each.types)]
    return [f"an object of type {' or '.join(types)}" for types in empty]


def spell(items: Sequence[str]) -> str:
    more = f" and {len(items) - SHOWN} more" if len(items) > SHOWN else ""
    return " ".join(items[:SHOWN]) + more


def why_no_plan(model: Model, graph: Relaxation, deadline: Deadline) -> PlanshapeError:
    if typo := _misspelt_supertype(model):
        return typo
    reached = {graph.literals.get(node, "") for node in graph.unavoidable({}, {}, deadline)}
    blame = _Blame(model, reached)
    lines = blame.goals()
    space = StateSpace(graph.task)
    if not lines and (states := reachable(space, space.initial, MOVES)):
        labels = [{*space.atoms(state), *space.derived(state)} for state in states]
        always = set.intersection(*labels)
        blame = _Blame(model, set().union(*labels, map(negate, graph.task.init - always)), always)
        lines = blame.goals() or _conflict(model, labels)
    if not lines:
        lines = ["the goal could be reached if nothing were ever deleted, so look for an action "
                 "that uses up what a later one needs"]  # fmt: skip
    line = model.problem.line_of(blame.culprit or model.sections[":goal"])
    message = "\n  ".join([f"{model.problem.name}:{line}: no plan exists", *lines])
    return NoPlanError(message, model.problem.name, line)


def _misspelt_supertype(model: Model) -> InputError | None:
    """A supertype needs no declaration, so only here can its misspelling show."""
    signatures = chain(model.predicates.values(), (s.parameters for s in model.schemas.values()))
    used = {name for each in signatures for parameter in each for name in parameter.types}
    for name, word in model.implied_types.items():
        below = {kind for own in model.objects.values() if name in own for kind in own}
        for other in get_close_matches(name, sorted(set(model.types) - below), 1, cutoff=0.75):
            if below and (name not in used if other in used else not model.objects_of((other,))):
                message = (
                    f"type '{name}' is not declared, and no plan exists; did you mean '{other}'?"
                )
                domain = model.domain
                return InputError(domain.point(word, message), domain.name, domain.line_of(word))
    return None


def _conflict(model: Model, labels: Sequence[Collection[str]]) -> list[str]:
    """Name two goals that exclude each other, or else those that the best state lacks."""
    missing = [
        unmet(model, model.goal, {}, lambda each, label=label: literals.holds(each, label))  # type: ignore[misc]
        for label in labels
    ]
    patterns = set(map(frozenset, missing))
    goals = [each.ground({}) for each in conjuncts(model.goal) if isinstance(each, Literal)]
    for first, second in islice(combinations(goals, 2), TRIED):
        if all(first in pattern or second in pattern for pattern in patterns):
            return [f"the goals {first} and {second} can each be reached, but never together"]
    return [f"no state meets the whole goal; the nearest lacks {spell(min(missing, key=len))}"]


class _Way(NamedTuple):
    """An action, or a rule, that would make a literal true."""

    name: str
    missing: list[str]
    needs: list[str]


class _Blame:
    """Follows an unreached literal back to a precondition that nothing provides."""

    def __init__(self, model: Model, reached: set[str], always: Collection[str] | None = None):
        self.model = model
        self.reached = reached
        self.always = model.init if always is None else always
        self.facts = Facts(dict.fromkeys([*model.init, *sorted(filter(_is_atom, reached))]))
        self.culprit = None

    def is_true(self, literal: str) -> bool:
        return literal in self.reached or (
            is_negative(literal) and atom_of(literal) not in self.always
        )

    def goals(self) -> list[str]:
        lines, count = [], 0
        for part in conjuncts(self.model.goal):
            for goal in unmet(self.model, part, {}, self.is_true):
                self.culprit = self.culprit or next((each.node for each in literals_in(part)), None)
                count += 1
                if count <= SHOWN:
                    lines += [f"the goal {goal} is out of reach:", *self._chain(goal)]
        return lines + [f"and so are {count - SHOWN} more goals"] * (count > SHOWN)

    def _chain(self, literal: str) -> list[str]:
        lines, seen = [], [literal]
        while len(seen) < 50:
            way = min(self._ways(literal), key=lambda way: self._rank(way, seen), default=None)
            if way is None:
                lines.append(self._nothing_provides(literal))
                break
            if not way.missing:
                lines.append(f"{way.name} needs {spell(way.needs)}, which never hold together")
                break
            literal = min(way.missing, key=lambda each: (self._has_source(each), each in seen))
            lines.append(f"{way.name} needs {literal}" + ", which is circular" * (literal in seen))
            if literal in seen:
                break
            seen.append(literal)
        shown = lines if len(lines) <= 6 else [*lines[:3], "...", *lines[-2:]]
        return [f"  {line}" for line in shown]

    def _rank(self, way: _Way, seen: Collection[str]) -> tuple[int, ...]:
        """Prefer the way that the author most likely meant."""
        circular = any(
            each in seen or each[:3] == "(= " or "(not (= " in each for each in way.missing
        )
        return circular, sum(not self._has_source(each) for each in way.missing), len(way.missing)

    def _has_source(self, literal: str) -> bool:
        return next(self._sources(literal), None) is not None

    def _nothing_provides(self, literal: str) -> str:
        if literal[0] != "(":
            return "the problem has no such object"
        if predicate_of(literal) in ("=", "or"):
            return f"{literal} is false"
        if is_negative(literal):
            return f"nothing provides {literal}: {atom_of(literal)} is in :init, and no action deletes it"
        return f"nothing provides {literal}: it is not in :init, and no action adds it"

    def _sources(
        self, literal: str
    ) -> Iterator[tuple[Literal, Sequence[Parameter], Formula, Binding]]:
        """Each action or rule that gives it: a name, its variables, and its condition."""
        predicate, *row = words(atom_of(literal))
        effects = [
            (Literal(schema.name, tuple(each.name for each in schema.parameters)),
             schema.parameters + effect.parameters,
             And(conjuncts(schema.precondition) + conjuncts(effect.condition)),
             effect.literals)
            for schema in self.model.schemas.values()
            for effect in schema.effects
        ]  # fmt: skip
        rules = [(r.head, r.parameters, r.body, (r.head,)) for s in self.model.strata for r in s]
        for name, parameters, condition, given in effects + rules:
            for each in given:
                if (each.predicate, each.positive) == (predicate, not is_negative(literal)):
                    binding = unify(self.model, parameters, each, row)
                    if binding is not None:
                        yield name, parameters, condition, binding

    def _ways(self, literal: str) -> Iterator[_Way]:
        for name, parameters, condition, given in self._sources(literal):
            free = [each for each in parameters if each.name not in given]
            if lacking := _lacking_objects(self.model, free):
                yield _Way(name.atom(given), lacking, [])
            parts = [part for part in conjuncts(condition) if isinstance(part, Literal)]
            atoms = [part for part in parts if part.positive and part.predicate != "="]
            fixed = [atom for atom in atoms if atom.predicate not in self.model.changeable]
            for known in [*combinations(atoms, max(0, len(atoms) - 1)), fixed, []]:
                join = Join(self.model, self.facts, free, known)
                for binding in islice(
                    join.bindings(given, Allowance(size=float("inf"))), TRIED // 10
                ):
                    missing = unmet(self.model, condition, binding, self.is_true)
                    needs = [
                        p.ground(binding) for p in parts if p.predicate in self.model.changeable
                    ]
                    yield _Way(name.atom(binding), missing, needs)


def _is_atom(literal: str) -> bool:
    return literal.startswith("(") and not is_negative(literal)
