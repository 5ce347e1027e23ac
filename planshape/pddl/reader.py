"""Read a domain and a problem into a checked model, or say all that is wrong with them."""

from planshape.atoms import Atom
from planshape.errors import did_you_mean
from planshape.files import StrPath
from planshape.pddl.domain import (
    declare_objects,
    declare_symbols,
    declare_types,
    read_schemas,
    read_strata,
)
from planshape.pddl.formulas import join, operands, read_condition, read_function, read_number
from planshape.pddl.model import And, Formula, Model, Number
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
    return Model(
        domain=domain.source,
        problem=problem.source,
        types=names.types,
        implied_types=implied_types,
        objects=names.objects,
        predicates=names.predicates,
        schemas=schemas,
        strata=strata,
        init=start.facts,
        values=start.values,
        goal=_read_goal(names, problem),
        has_costs=_minimises_cost(names, problem),
        sections={"define": problem.whole, **sections},
    )


def _check_pairing(domain: PddlDocument, problem: PddlDocument, faults: Faults) -> None:
    """Stop at a problem for another domain, of which every line would be an error."""
    for name in problem.entries(":domain"):
        if isinstance(name, Word) and name.text != domain.name:
            hint = did_you_mean(name.text, [domain.name]) or "; pair it with that domain's file"
            found = f"{domain.source.name} defines '{domain.name}'"
            message = f"this problem is for domain '{name.text}', but {found}{hint}"
            faults.add(problem.source, name, message)
            raise faults.error()


class _InitReader:
    def __init__(self, names: Vocabulary, entries: list[Node]) -> None:
        self._names = names
        self.facts: dict[Atom, Group] = {}
        self.values: dict[str, Number] = {}
        self._denied: dict[Atom, Group] = {}
        self._read_all(entries)
        for atom, group in self._denied.items():
            if atom in self.facts:
                names.fault(group, f"{atom} is both true and false at the start; remove one")

    def _read_all(self, entries: list[Node]) -> None:
        for entry in entries:
            with self._names.recovering():
                self._read(as_group(entry, "a fact"))

    def _read(self, group: Group) -> None:
        if group.head == "and" or not group.items:
            self._read_all(group.rest)
        elif group.head == "not":
            atom = self._names.literal(as_group(operands(group)[0], "an atom"), {}).atom({})
            self._denied[atom] = group
        elif group.head == "=":
            self._read_value(*operands(group))
        elif group.head == "at" and len(group.rest) == 2 and isinstance(group.rest[1], Group):
            raise refusal(group, "temporal", "a timed initial literal")
        elif group.head in self._names.derived:
            raise MisreadError(group, f"'{group.head}' is derived, so :init cannot set it")
        else:
            self.facts.setdefault(self._names.literal(group, {}).atom({}), group)

    def _read_value(self, function: Node, number: Node) -> None:
        term = read_function(self._names, function, {}).atom({})
        if isinstance(number, Group):
            raise MisreadError(number, "expected a number")
        value = read_number(number)
        if self.values.setdefault(term, value) != value:
            raise MisreadError(function, f"{term} is given two values; remove one")


def _read_goal(names: Vocabulary, problem: PddlDocument) -> Formula:
    if not problem.sections[":goal"]:
        names.fault(problem.whole.items[1], "the problem has no goal; add (:goal CONDITION)")
    return join(And, [read_condition(names, part, {}) for part in problem.entries(":goal")])


def _minimises_cost(names: Vocabulary, problem: PddlDocument) -> bool:
    """`total-time`, in a plan without durations, is its length."""
    entries = problem.entries(":metric")
    spelt = [node.head if isinstance(node, Group) else node.text for node in entries]
    if spelt not in ([], ["minimize", "total-cost"], ["minimize", "total-time"]):
        misread = refusal(entries[0], "numeric", "a metric other than 'minimize (total-cost)'")
        names.fault(misread.node, misread.message)
    return "total-cost" in spelt
