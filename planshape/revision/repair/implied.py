"""Edits that no single change or failure calls for, but that go with a repair."""

from collections.abc import Iterator, Sequence
from itertools import chain

from planshape.atoms import words
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import LiftedLiteral, conjuncts
from planshape.pddl.writing import parts_of
from planshape.planning.grounding.instances import bind
from planshape.revision.repair.edits import Edit, fact_edit, part_edit, value_edit
from planshape.revision.repair.mend import Repair
from planshape.revision.repair.truth import is_atom


def implied_edits(repair: Repair, plan: Sequence[str]) -> Iterator[tuple[Edit, str]]:
    """Each with its evidence. `plan` is the user's."""
    return chain(_guessed_costs(repair), _replaced_facts(repair, plan), _invisible_effects(repair))


def _guessed_costs(repair: Repair) -> Iterator[tuple[Edit, str]]:
    """An action that has happened needs a cost, or no plan could use it."""
    model = repair.fit.model
    for name, cases in repair.fit.done.items() if repair.edits else ():
        for term in model.cost_terms(model.schemas[name]):
            known = (n for each, n in model.values.items() if predicate_of(each) == term.predicate)
            highest = max(known, default=1)
            for case in (each for each in cases if term.atom(each.binding) not in model.values):
                evidence = f"{case.name(model)} was done, and its cost is guessed to be the highest"
                yield value_edit(term.atom(case.binding), highest), evidence


def _replaced_facts(repair: Repair, plan: Sequence[str]) -> Iterator[tuple[Edit, str]]:
    """`(needs n3)` replaces `(needs n4)`, if the plan rests on that and n4 is out of reach."""
    fit, added = repair.fit, [x.text for x in repair.edits if x.section == "init" and x.adds]
    if not (added and fit.evidence.is_complete()):
        return
    for name, *objects in map(words, plan):
        schema = fit.model.schemas.get(name)
        if not schema or len(schema.parameters) != len(objects):
            continue
        binding = bind(schema.parameters, objects)
        if fit.truth.holds(schema.precondition, binding):
            continue
        for part in filter(is_atom, conjuncts(schema.precondition)):
            old = part.atom(binding)
            alike = [each for each in repair.model.init if words(each)[:-1] == words(old)[:-1]]
            new = [case for case in fit.done[name] if part.atom(case.binding) in added]
            if alike == [old] and new and old in fit.model.init:
                evidence = f"its action never became possible, and {new[0].name(fit.model)} did"
                yield fact_edit(old).inverse, evidence


def _invisible_effects(repair: Repair) -> Iterator[tuple[Edit, str]]:
    """Where labels show every step, an effect on atoms that they never show does not exist."""
    fit = repair.fit
    for name, schema in () if fit.evidence.is_rough else repair.model.schemas.items():
        for effect in parts_of(schema)[":effect"].values() if fit.done.get(name) else ():
            if isinstance(effect, LiftedLiteral) and effect.predicate in fit.truth.hidden:
                evidence = f"labels show every step, and never '{effect.predicate}'"
                yield part_edit("effect", False, effect, name), evidence
