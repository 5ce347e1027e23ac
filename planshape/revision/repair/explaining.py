"""Edits after which the model explains a change: to its facts, or to the action that comes nearest.

If `(at a)` gives way to `(at c)` and the model has no such road, the nearest action is
`(walk a c)`. It would explain the change with the fact `(road a c)`, or without that precondition.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice, product
from operator import itemgetter
from typing import TypeGuard

from planshape.atoms import words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate, predicate_of
from planshape.pddl.model import And, Binding, Formula, LiftedLiteral, Schema, conjuncts
from planshape.pddl.writing import parts_of
from planshape.revision import constants
from planshape.revision.changes import RISE, Change
from planshape.revision.evidence import first
from planshape.revision.repair.edits import Edit, cost, fact_edit, part_edit
from planshape.revision.repair.fit import ActionFit, Fit
from planshape.revision.repair.lifting import increase, liftings
from planshape.revision.repair.support import Support
from planshape.revision.repair.truth import IGNORING_NUMBERS, Truth, is_atom

Edits = tuple[Edit, ...]


def explanations(fit: Fit, change: Change) -> list[Edits]:
    """The cheapest few sets of edits that would explain the change, in one label that shows it."""
    found = [*by_facts(fit, change), *_Nearest(fit, fit.truth, change, change).edits()]
    return _cheapest(fit, found)[: constants.MOST_EXPLANATIONS]


def by_facts(fit: Fit, change: Change) -> list[Edits]:
    """The same, with edits to the facts alone. One step may hold several actions.

    The known ones come first, so a gem that is found on entering a room is put in that room.
    """

    def after_known(truth: Truth, rest: Change, most: int) -> Iterator[Edits]:
        nearest = _Nearest(fit, truth, rest, change)
        yield from nearest.edits(facts_only=True)
        known = [each.made for each in fit.parts(truth, rest, nearest.bit) if each.made != rest]
        for made in dict.fromkeys(known[: constants.MOST_FIRST_ACTIONS]) if most > 1 else ():
            yield from after_known(truth.after(made), rest - made, most - 1)
        if most > 1 and not known:  # The rest is left for the next edit.
            yield from nearest.edits(facts_only=True, in_part=True)

    return _cheapest(fit, after_known(fit.truth, change, constants.MOST_ACTIONS_PER_STEP))


def _cheapest(fit: Fit, options: Iterator[Edits] | Sequence[Edits]) -> list[Edits]:
    """Without those that only add to another, and with few that differ only in objects."""
    distinct = {frozenset(edits): edits for edits in options if edits}.values()
    kept, kinds = list[Edits](), Counter[object]()
    for edits in sorted(distinct, key=lambda x: sum(cost(e, fit.model, fit.truth) for e in x)):
        kind = frozenset(each if each.action else predicate_of(each.text) for each in edits)
        if kinds[kind] < constants.MOST_ALIKE and not any({*x} < {*edits} for x in kept):
            kinds[kind] += 1
            kept.append(edits)
    return kept


class _Nearest:
    """The actions that nearly make `wanted`, which is all or the rest of the `seen` change."""

    def __init__(self, fit: Fit, truth: Truth, wanted: Change, seen: Change) -> None:
        self._fit, self._truth, self._wanted = fit, truth, wanted
        label = first(fit.unexplained[seen])
        self.bit, self._support = 1 << label, Support(fit.model, truth, label)

    def edits(self, facts_only: bool = False, in_part: bool = False) -> Iterator[Edits]:
        spare = 0 if facts_only and not in_part else constants.MOST_MISSING_EFFECTS
        partials = []
        for own in self._fit.actions.values():
            most = len(self._wanted) - (facts_only or not self._never_happens(own))
            found = own.matcher.partial_bindings(
                self._wanted, min(spare, most) * self._is_users(own.schema)
            )
            ranked = [(n + self._faults(own.schema, binding), binding) for binding, n in found]
            ranked.sort(key=itemgetter(0))
            partials += [
                (n, own.schema, x) for n, x in _distinct(ranked)[: constants.MOST_PARTIALS]
            ]
        for _, schema, partial in sorted(partials, key=itemgetter(0))[
            : constants.MOST_NEAR_ACTIONS
        ]:
            for binding in self._completions(schema, partial):
                choices = self._choices(schema, binding, in_part)
                if not self._is_users(schema):  # What was learned can only be too cautious.
                    choices = [
                        [x for x in ways if x[0].section == "precondition"] for ways in choices
                    ]
                if facts_only:
                    choices = [[way for way in ways if not way[0].action] for ways in choices]
                for chosen in islice(product(*choices), constants.MOST_OPTIONS):
                    if len(edits := dict.fromkeys(chain(*chosen))) <= constants.MOST_EDITS_AT_ONCE:
                        yield tuple(edits)

    def _is_users(self, schema: Schema) -> bool:
        return schema.name in self._fit.evidence.model.schemas

    def _never_happens(self, own: ActionFit) -> bool:
        """Only such an action may turn out to have wholly other effects."""
        name = own.schema.name
        return not self._fit.done[name] and (name in self._fit.refuted or not own.matcher.effects)

    def _holds(self, part: Formula, binding: Binding) -> bool:
        return bool(self._truth.holds(part, binding, IGNORING_NUMBERS) & self.bit)

    def _faults(self, schema: Schema, binding: Binding) -> float:
        """Roughly how many edits an action needs, judging by the parameters that are bound."""
        parts = parts_of(schema)
        faults = (len(schema.parameters) - len(binding)) / 4
        for part in parts[":precondition"].values():
            faults += _is_bound(part, binding) and not self._holds(part, binding)
        for part in parts[":effect"].values():
            if isinstance(part, LiftedLiteral) and _is_bound(part, binding):
                faults += not (part.ground(binding) in self._wanted or self._holds(part, binding))
        return faults

    def _completions(self, schema: Schema, partial: Binding) -> Iterator[Binding]:
        """Bind the other parameters so that as few preconditions as possible fail, or one more."""
        parts = conjuncts(schema.precondition)
        atoms = [each for each in parts if is_atom(each) and not _is_bound(each, partial)]
        levels_left = 2
        for failing in range(constants.MOST_MISSING_EFFECTS + 1):
            found: list[tuple[Binding, int]] = []
            for kept in combinations(atoms, len(atoms) - failing) if failing <= len(atoms) else ():
                bindings = self._truth.bindings(schema.parameters, And(kept), partial, self.bit)
                found += islice(bindings, constants.MOST_COMPLETIONS)
            yield from (binding for binding, _ in found)
            if not (levels_left := levels_left - bool(found)):
                return

    def _choices(self, schema: Schema, binding: Binding, in_part: bool) -> list[list[Edits]]:
        """For each way in which the action does not fit, the edits that would each mend that."""
        made = self._truth.makes(schema, binding, self.bit, self._wanted).keys()
        failing = [
            each for each in conjuncts(schema.precondition) if not self._holds(each, binding)
        ]
        choices = [self._allowing(schema, binding, part) for part in failing]
        choices += [self._sparing(schema, binding, each) for each in sorted(made - self._wanted)]
        lacking = () if in_part and made else sorted(self._wanted - made)
        return choices + [self._making(schema, binding, each) for each in lacking]

    def _stating(self, facts: list[Literal] | None) -> list[Edits]:
        lacking = self._support.lacking(facts or ())
        return [tuple(map(fact_edit, lacking))] if lacking else []

    def _allowing(self, schema: Schema, binding: Binding, part: Formula) -> list[Edits]:
        removal = part_edit("precondition", False, part, schema.name)
        return [*self._stating(self._support.of(part, binding)), (removal,)]

    def _sparing(self, schema: Schema, binding: Binding, literal: Literal) -> list[Edits]:
        facts = self._support.of_effect(schema, binding, literal) or ()
        return [(fact_edit(negate(each)),) for each in facts] + _removing(schema, binding, literal)

    def _making(self, schema: Schema, binding: Binding, literal: Literal) -> list[Edits]:
        ways = self._stating(self._support.of_effect(schema, binding, literal))
        if is_negative(literal) and (cancelling := _removing(schema, binding, atom_of(literal))):
            return ways + cancelling  # An effect that adds the atom outweighs one that deletes it.
        predicate, *row = words(atom_of(literal))
        for terms in liftings(self._fit.model, predicate.lstrip("+"), row, binding, schema):
            effect = LiftedLiteral(predicate, terms, not is_negative(literal))
            part = increase(effect) if literal.startswith(RISE) else effect
            ways.append((part_edit("effect", True, part, schema.name),))
        return ways


def _distinct(ranked: list[tuple[float, Binding]]) -> list[tuple[float, Binding]]:
    firsts = {frozenset(each[1].items()): each for each in reversed(ranked)}
    return sorted(firsts.values(), key=itemgetter(0))


def _removing(schema: Schema, binding: Binding, literal: Literal) -> list[Edits]:
    """Edits that each remove one of the plain effects that make the literal true."""
    effects = parts_of(schema)[":effect"].values()
    alike = (e for e in effects if isinstance(e, LiftedLiteral) and e.ground(binding) == literal)
    return [(part_edit("effect", False, effect, schema.name),) for effect in alike]


def _is_bound(part: object, binding: Binding) -> TypeGuard[LiftedLiteral]:
    return isinstance(part, LiftedLiteral) and all(
        term in binding or not term.startswith("?") for term in part.arguments
    )
