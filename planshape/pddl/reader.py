"""Read a domain and a problem into a checked model, or say all that is wrong with them."""

from collections.abc import Iterable
from difflib import get_close_matches

from planshape.atoms import Atom
from planshape.files import StrPath
from planshape.pddl.domain import (
    declare_objects,
    declare_symbols,
    declare_types,
    read_schemas,
    read_strata,
)
from planshape.pddl.formulas import join, operands, read_condition, read_expression, read_function
from planshape.pddl.loose_types import settle_misfits
from planshape.pddl.model import TOTAL_TIME, And, Formula, Model, Schema, term_of
from planshape.pddl.numeric import Fluent, Number, Values, evaluate, linear, substitute, times
from planshape.pddl.sections import PddlDocument, find_documents
from planshape.pddl.source import Faults, Source, open_source
from planshape.pddl.syntax import Group, Node, Word
from planshape.pddl.vocabulary import MisreadError, Vocabulary, as_group, refusal


def read_model(domain: StrPath | Source, problem: StrPath | Source) -> Model:
    """Read a domain and a problem, each a path or PDDL text, given in either order."""
    sources = open_source(domain, "domain"), open_source(problem, "problem")
    faults = Faults(*sources)
    model = _read(*find_documents(*sources, faults), faults)
    faults.raise_any()
    return model


def _read(domain: PddlDocument, problem: PddlDocument, faults: Faults) -> Model:
    _check_pairing(domain, problem, faults)
    names = Vocabulary(domain.source, faults)
    implied_types = declare_types(names, domain)
    declare_objects(names, domain.sections[":constants"])
    declare_symbols(names, domain)
    # Domains often name objects that only their problems declare.
    names.source = problem.source
    declare_objects(names, problem.sections[":objects"])
    names.source = domain.source
    schemas, strata = read_schemas(names, domain), read_strata(names, domain)
    names.source = problem.source
    start = _InitReader(names, problem.entries(":init"))
    sections = {keyword: found[0] for keyword, found in problem.sections.items() if found}
    goal = _read_goal(names, problem)
    functions = dict(names.functions)
    metric = _read_metric(names, problem, schemas.values(), start.values)
    is_length = metric == {TOTAL_TIME: 1} and "total-time" not in functions
    model = Model(
        domain=domain.source,
        problem=problem.source,
        types=names.types,
        implied_types=implied_types,
        objects=names.objects,
        predicates=names.predicates,
        functions=functions,
        schemas=schemas,
        strata=strata,
        init=start.facts,
        values=start.values,
        value_places=start.value_places,
        goal=goal,
        metric=None if is_length else metric,
        ignores_metric=metric is None and bool(problem.entries(":metric")),
        sections={"define": problem.whole, **sections},
    )
    if names.misfits:
        settle_misfits(names, model)
    for update in (update for schema in schemas.values() for update in schema.updates):
        if (name := update.fluent.predicate) in model.predicates and name in model.fluents:
            message = f"'{name}' is a predicate and a function, which labels cannot tell apart"
            faults.add(domain.source, update.node, f"{message}; rename one")
    return model


def _check_pairing(domain: PddlDocument, problem: PddlDocument, faults: Faults) -> None:
    """Stop at a problem for another domain, of which every line would be an error.

    A similar name passes: competition files pair `sailing_ln` with `sailing-ln`.
    """
    for name in problem.entries(":domain"):
        if not isinstance(name, Word) or name.text == domain.name:
            continue
        if not get_close_matches(name.text, [domain.name]):
            found = f"{domain.source.name} defines '{domain.name}'"
            message = f"this problem is for domain '{name.text}', but {found}"
            faults.add(problem.source, name, f"{message}; pair it with that domain's file")
            raise faults.error()


class _InitReader:
    def __init__(self, names: Vocabulary, entries: list[Node]) -> None:
        self._names = names
        self.facts: dict[Atom, Group] = {}
        self.values: dict[Fluent, Number] = {}
        self.value_places: dict[Fluent, Node] = {}
        self._denied: dict[Atom, Group] = {}
        self._read_all(entries)
        for atom, group in self._denied.items():
            if atom in self.facts:
                names.fault(group, f"{atom} is both true and false at the start; remove one")

    def _read_all(self, entries: list[Node]) -> None:
        for entry in entries:
            with self._names.recovering:
                self._read(as_group(entry, "a fact"))

    def _read(self, group: Group) -> None:
        head = group.head
        if head == "and" or not group.items:
            self._read_all(group.rest)
        elif head == "not":
            atom = self._names.literal(as_group(operands(group)[0], "an atom"), {}).atom({})
            self._denied[atom] = group
        elif head == "=":
            self._read_value(*operands(group))
        elif head == "at" and len(group.rest) == 2 and isinstance(group.rest[1], Group):
            raise refusal(group, "temporal", "a timed initial literal")
        elif head in self._names.derived:
            raise MisreadError(group, f"'{head}' is derived, so :init cannot set it")
        else:
            self.facts.setdefault(self._names.literal(group, {}).atom({}), group)

    def _read_value(self, function: Node, number: Node) -> None:
        if isinstance(function, Group) and self._is_foreign(function.head):
            return  # Nothing can read it. Competition problems keep such values from older domains.
        term = read_function(self._names, function, {}).atom({})
        value = evaluate(read_expression(self._names, number, {}), {})
        if value is None:
            raise MisreadError(number, "expected a number")
        self.value_places.setdefault(term, number)
        if self.values.setdefault(term, value) != value:
            raise MisreadError(function, f"{term} is given two values; remove one")

    def _is_foreign(self, name: str) -> bool:
        """Whether the domain has no such function, and nothing that it could be a typo of."""
        names = self._names
        if not name or name in names.functions:
            return False
        return not get_close_matches(name, [*names.functions, *names.predicates], 1, 0.7)


def _read_goal(names: Vocabulary, problem: PddlDocument) -> Formula:
    if not problem.sections[":goal"]:
        names.fault(problem.whole.items[1], "the problem has no goal; add (:goal CONDITION)")
    return join(And, [read_condition(names, part, {}) for part in problem.entries(":goal")])


def _read_metric(
    names: Vocabulary, problem: PddlDocument, schemas: Iterable[Schema], values: Values
) -> dict[Fluent, Number] | None:
    """The metric as weights to minimise, if it is a sum of what the plan's actions add to it."""
    if not (entries := problem.entries(":metric")):
        return None
    updates = [update for schema in schemas for update in schema.updates]
    changed = {update.fluent.predicate for update in updates}
    names.functions.setdefault("total-time", ())

    def fold_static(fluent: Fluent) -> Fluent | Number:
        return fluent if term_of(fluent).predicate in changed else values.get(fluent, fluent)

    with names.recovering:
        sign = {"minimize": 1, "maximize": -1}.get(getattr(entries[0], "text", ""))
        if sign is None or len(entries) != 2:
            raise MisreadError(entries[0], "expected (:metric minimize EXPRESSION), or maximize")
        expression = substitute(times(sign, read_expression(names, entries[1], {})), fold_static)
        if expression is not None and (metric := linear(expression)):
            reset = {each.fluent.predicate for each in updates if each.operator != "increase"}
            if reset.isdisjoint(term_of(fluent).predicate for fluent in metric.weights):
                return metric.weights
    return None
