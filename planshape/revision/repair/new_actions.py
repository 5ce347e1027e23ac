"""Write an action for changes that no action of the model comes near.

Its effects are one such change, with parameters for the objects. Its precondition is all that held
wherever a change of that form was seen, and whatever else it takes to rule out its failures.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

from planshape.pddl.model import (
    And,
    Effect,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    Model,
    Parameter,
    Schema,
    conjuncts,
)
from planshape.pddl.writing import written
from planshape.revision import constants
from planshape.revision.changes import Change, parsed, shape
from planshape.revision.constants import COSTS
from planshape.revision.repair.edits import naming_cost, runs_backwards
from planshape.revision.repair.fit import ActionFit, Fit
from planshape.revision.repair.lifting import fits, fresh_name, increase, slots_of
from planshape.revision.repair.matching import Matcher
from planshape.revision.repair.preconditions import Condition, Draft, examples_of, weight
from planshape.revision.repair.truth import TYPE, Truth, is_atom


def new_action(fit: Fit, change: Change) -> Schema | None:
    """An action that makes this change and others like it, and is refuted nowhere."""
    bare = _with_effects(fit.model, change)
    matcher, alike = (
        Matcher(fit.model, bare),
        [c for c in fit.unexplained if shape(c) == shape(change)],
    )
    alike.sort(key=lambda each: each != change)
    cases = (x for each in alike for x in matcher.cases(fit.truth, each, fit.unexplained[each]))
    draft = Draft(fit.truth, bare, examples_of(cases), [], is_new=True)
    for _ in range(constants.MOST_SPLITS if draft.done else 0):
        draft = _with_failures(fit, _saturated(draft))
        best = draft.best(constants.MOST_LINKS)
        if not best.failed and (len(draft.done) == 1 or best.cost < _cost_of_listing(draft)):
            return _priced(fit, _tidied(fit.model, _saturated(_pruned(draft, best))))
        # One form of change may be the work of two actions, such as driving and flying.
        if (part := _best_split(draft)) is None:
            break
        draft = part
    return None


def _with_effects(model: Model, change: Change) -> Schema:
    parameters: dict[str, Parameter] = {}
    for (predicate, _), row in sorted(parsed(change), key=lambda each: each[0][1]):  # From, to.
        for name, slot in zip(row, slots_of(model, predicate.lstrip("+")), strict=True):
            if name not in parameters:
                taken = [each.name for each in parameters.values()]
                parameters[name] = slot._replace(name=fresh_name(slot.name, taken))
            elif not fits(model, parameters[name], slot):
                parameters[name] = parameters[name]._replace(types=slot.types)
    literals = [
        LiftedLiteral(predicate, tuple(parameters[name].name for name in row), positive)
        for (predicate, positive), row in parsed(change)
    ]
    head = literals[0]
    verb = "raise" if head.predicate[0] == "+" else "make" if head.positive else "undo"
    name = fresh_name(f"{verb}-{head.predicate.lstrip('+')}", model.schemas)
    updates = [increase(each) for each in literals if verb == "raise"]
    effects = () if updates else (Effect((), And(), tuple(literals)),)
    return Schema(name, tuple(parameters.values()), And(), effects, tuple(updates))


def _priced(fit: Fit, schema: Schema) -> Schema:
    """Labels show no costs. It gets a function that no other action uses, if one fits, or 1."""
    model, names = fit.model, [each.name for each in schema.parameters]
    # While no action raises the total, the metric counts it as a constant.
    minimised = (each[1:-1] for each in model.metric or ["(total-cost)"] * model.has_costs)
    if not (totals := [each for each in minimised if each in model.functions]):
        return schema
    used = {term.predicate for each in model.schemas.values() for term in model.cost_terms(each)}
    terms = (
        LiftedLiteral(function, row)
        for function, slots in model.functions.items()
        if slots and function not in used | model.fluents
        for row in permutations(names, len(slots))
    )
    done = ActionFit(fit.truth, schema).done
    known = (x.atom({}) for x in terms if all(x.atom(c.binding) in model.values for c in done))
    amount = next(known, 1)
    costs = (increase(LiftedLiteral(each, ()), amount) for each in totals)
    return schema._replace(updates=(*schema.updates, *costs))


def _saturated(draft: Draft) -> Draft:
    """With every atom about its parameters that held wherever it happened.

    A static fact that ties one to a constant mostly holds by chance, and waits until it is needed.
    """
    for condition in replace(draft, failed=[]).conditions():
        is_chance = _is_static(draft.truth, condition) and _named(condition)
        if isinstance(condition, LiftedLiteral) and not is_chance and draft.allows(condition):
            draft = draft.requiring(condition)
    return draft


def _named(condition: Condition) -> set[str]:
    return {term for term in getattr(condition, "arguments", ()) if term[0] != "?"}


def _with_failures(fit: Fit, draft: Draft) -> Draft:
    own = ActionFit(fit.truth, draft.schema)
    return replace(draft, failed=examples_of(fit.failures(own, own.missed, excusing=False)), cost=0)


def _cost_of_listing(draft: Draft) -> float:
    """Of an action for each change. Conditions that cost more would only fit by coincidence."""
    objects = (name for _, cases in draft.done for name in cases[0].binding.values())
    return COSTS.action * len(draft.done) + naming_cost(objects, draft.truth.constants)


def _best_split(draft: Draft) -> Draft | None:
    """The draft that best sets apart the changes like the first, by FOIL's measure of gain.

    It has one condition more, which may be about new parameters, such as where a robot stands.
    """

    def merit(part: Draft) -> tuple[bool, float]:
        done, purity = weight(part.done), _purity(part) / _purity(draft)
        is_general = all(_named(each) <= draft.truth.constants for each in _added(draft, part))
        return is_general, done * math.log2(purity) / part.cost

    parts = (
        start.requiring(condition)
        for start in (draft, *draft.linked)
        for condition in replace(start, failed=[]).conditions(any_object=start is draft)
    )
    return max((x for x in parts if _purity(x) > _purity(draft)), key=merit, default=None)


def _purity(draft: Draft) -> float:
    return weight(draft.done) / (weight(draft.done) + draft.failures)


def _added(start: Draft, draft: Draft) -> list[Condition]:
    added = conjuncts(draft.schema.precondition)[len(conjuncts(start.schema.precondition)) :]
    return [each for each in added if isinstance(each, LiftedLiteral | LiftedComparison)]


def _requiring_all(draft: Draft, conditions: Iterable[Condition], source: Schema) -> Draft:
    """With these conditions, and those of the `source`'s parameters that they name."""
    for each in conditions:
        unbound = (x for x in source.parameters if x not in draft.schema.parameters)
        new = tuple(x for x in unbound if x.name in getattr(each, "arguments", ()))
        draft = draft.requiring(each, new)
    return draft


def _pruned(start: Draft, draft: Draft) -> Draft:
    """Without the added parameters and conditions that the later ones made needless."""
    for condition in _added(start, draft):
        others = (each for each in _added(start, draft) if each != condition)
        trial = _requiring_all(start, others, draft.schema)
        draft = draft if trial.failed else trial
    return draft


def _tidied(model: Model, draft: Draft) -> Schema:
    """The action as a person would write it, with its types and constants in their places."""
    schema = draft.schema
    parameters = {each.name: each for each in schema.parameters}
    fixed, kept = {}, []
    for part in conjuncts(schema.precondition):
        if is_atom(part) and part.predicate[0] == TYPE:
            narrower = Parameter(part.arguments[0], (part.predicate[1:],))
            if fits(model, narrower, parameters[narrower.name]):
                parameters[narrower.name] = narrower
        elif isinstance(part, LiftedLiteral) and part.predicate == "=" and part.positive:
            fixed[part.arguments[0]] = part.arguments[1]
        else:
            kept.append(part)
    typed = schema._replace(parameters=tuple(parameters.values()))
    for part in sorted(kept, key=lambda each: runs_backwards(each, schema))[::-1]:
        if _says_nothing(draft.truth, part, [x for x in kept if x != part], typed):
            kept.remove(part)

    def put(literal: LiftedLiteral) -> LiftedLiteral:
        terms = literal.arguments
        for _ in fixed:
            terms = tuple(map(fixed.get, terms, terms))
        return replace(literal, arguments=terms)

    parts = [put(each) if isinstance(each, LiftedLiteral) else each for each in kept]
    parts = [each for each in parts if "?" in written(each) or not _is_static(draft.truth, each)]
    return Schema(
        schema.name,
        tuple(each for name, each in parameters.items() if name not in fixed),
        And(tuple(dict.fromkeys(parts))),
        tuple(each._replace(literals=tuple(map(put, each.literals))) for each in schema.effects),
        tuple(each._replace(fluent=put(each.fluent)) for each in schema.updates),
    )


def _is_static(truth: Truth, part: Formula) -> bool:
    return isinstance(part, LiftedLiteral) and part.predicate in truth.hidden


def _says_nothing(truth: Truth, part: Formula, others: list[Formula], schema: Schema) -> bool:
    """Whether a static atom holds of any objects, or only repeats another about the same ones.

    `(place ?a)` may repeat `(depot ?a)`, and `(road ?b ?a)` may repeat `(road ?a ?b)`. Of two that
    go together in other ways either may be the one that matters, so both stay.
    """
    if not (is_atom(part) and _is_static(truth, part)):
        return False
    own = tuple(each for each in schema.parameters if each.name in part.arguments)

    def follows(atom: LiftedLiteral, *premises: LiftedLiteral) -> bool:
        return not any(truth.bindings(own, And((*premises, replace(atom, positive=False))), {}))

    static = (each for each in filter(is_atom, others) if _is_static(truth, each))
    return follows(part) or any(
        follows(part, each) and (each.predicate == part.predicate or not follows(each, part))
        for each in static
        if set(each.arguments) == set(part.arguments)
    )
