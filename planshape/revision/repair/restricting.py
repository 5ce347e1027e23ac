"""Edits that rule out what was refuted: fewer facts, more conditions, or no such action."""

from collections.abc import Iterator

from planshape.atoms import words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.model import Schema, conjuncts
from planshape.revision.constants import COSTS, MOST_OPTIONS
from planshape.revision.evidence import first
from planshape.revision.repair.edits import Edit, fact_edit, part_edit
from planshape.revision.repair.explaining import Edits
from planshape.revision.repair.fit import Fit, labels_by
from planshape.revision.repair.matching import Case
from planshape.revision.repair.preconditions import Draft, examples_of
from planshape.revision.repair.support import Support


def restrictions(fit: Fit, action: str, boldly: bool) -> Iterator[Edits]:
    """`boldly`, it also offers a fact that a change seems to need: another may explain that."""
    schema, refuted = fit.model.schemas[action], fit.refuted[action]
    rests_on = [facts_behind(fit, case) for case in refuted[: MOST_OPTIONS**2]]
    used = _facts_used(fit, {fact for facts in rests_on for fact in facts})
    unused = [[fact for fact in facts if fact not in used] for facts in rests_on]
    for choice in range(2):  # The second shows whether another fact would do as well.
        chosen = (facts[min(choice, len(facts) - 1)] for facts in unused if facts)
        yield tuple(fact_edit(negate(fact)) for fact in dict.fromkeys(chosen))
    if boldly:
        yield from ((fact_edit(negate(fact)),) for fact in rests_on[0][:2] if fact in used)
    draft = Draft(fit.truth, schema, examples_of(done_only_by(fit, action)), examples_of(refuted))
    yield _additions(schema, (best := draft.best(most_links=1)).schema)
    any_object = best.cost > COSTS.object
    for _, rival in draft.ranked(draft.conditions(any_object))[:3] if boldly else ():
        yield (part_edit("precondition", True, rival, action),)
    if not draft.done:
        yield (Edit("action", False, action, action, schema),)


def done_only_by(fit: Fit, action: str) -> list[Case]:
    """Where the action happened, and no other could have made the same change."""
    others = (case for name, cases in fit.done.items() if name != action for case in cases)
    shared = labels_by(((case.made, case.change), case.labels) for case in others)
    own = (
        (case, case.labels & ~shared.get((case.made, case.change), 0)) for case in fit.done[action]
    )
    return [case._replace(labels=labels) for case, labels in own if labels] or fit.done[action]


def _additions(old: Schema, new: Schema) -> Edits:
    parameters = new.parameters[len(old.parameters) :]
    conditions = conjuncts(new.precondition)[len(conjuncts(old.precondition)) :]
    return (
        *(part_edit("parameter", True, each, old.name) for each in parameters),
        *(part_edit("precondition", True, each, old.name) for each in conditions),
    )


def facts_behind(fit: Fit, case: Case) -> list[Literal]:
    """The facts that a case needs. The most suspect come first: stated ones, about most objects."""
    schema = fit.model.schemas[case.action]
    support = Support(fit.model, case.truth, first(case.labels))
    facts = set(support.of(schema.precondition, case.binding) or ())
    for literal in case.made if any(conjuncts(each.condition) for each in schema.effects) else ():
        facts.update(support.of_effect(schema, case.binding, literal) or ())
    return sorted(facts, key=lambda x: (is_negative(x), -len(words(atom_of(x))), x))


def _facts_used(fit: Fit, suspects: set[Literal]) -> set[Literal]:
    """Those of the suspects that an action needed when it happened."""
    predicates = {words(atom_of(each))[0] for each in suspects} | fit.model.derived
    actions = (name for name, own in fit.actions.items() if own.predicates & predicates)
    cases = (case for name in actions for case in fit.done[name])
    return suspects.intersection(fact for case in cases for fact in facts_behind(fit, case))
