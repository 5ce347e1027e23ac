"""Hold a model against the evidence: what does it not explain, and what does it wrongly allow?

The model *explains* a change if one of its actions applies before it and makes just that change. An
action is *refuted* in a searched label if it applies there, and its change was never seen.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property, reduce
from itertools import chain, islice
from operator import and_, or_
from typing import TypeVar

from planshape.bitsets import mask_of, members
from planshape.pddl.literals import is_negative, negate, predicate_of
from planshape.pddl.model import Binding, Model, Schema, literals_in
from planshape.revision import constants
from planshape.revision.changes import Change, is_fall, is_numeric, shape
from planshape.revision.evidence import UNNUMBERED, Evidence, Labels
from planshape.revision.repair.matching import Case, Matcher
from planshape.revision.repair.truth import Scales, Truth
from planshape.traversal import breadth_first

K = TypeVar("K")
WITH_MARGIN: Scales = 1, constants.NUMBER_MARGIN, Fraction(1, constants.NUMBER_MARGIN)
"""Failing to make a table with 2 wood may only mean that it takes 3."""


class ActionFit:
    """The part of a fit that depends on one action alone, and so outlives edits to the others."""

    def __init__(self, truth: Truth, schema: Schema, earlier: "ActionFit | None" = None) -> None:
        """`earlier` is its fit to less evidence, so that only what is new has to be matched."""
        self.truth, self.schema, self.matcher = truth, schema, Matcher(truth.model, schema)
        kinds, known = self.matcher.effects.keys(), earlier._matches if earlier else {}
        self._matches: dict[tuple[Change, Labels], list[Case]] = {
            seen: [case._replace(truth=truth) for case in known[seen]]
            if seen in known
            else list(self.matcher.cases(truth, *seen))
            for seen in truth.evidence.changes.items()
            if kinds >= set(shape(seen[0]))
        }
        self.done = list(chain(*self._matches.values()))
        conditions = [schema.precondition, *(each.condition for each in schema.effects)]
        literals = [*chain(*map(literals_in, conditions)), *chain(*self.matcher.effects.values())]
        self.predicates = {literal.predicate for literal in literals}

    def key(self, binding: Binding) -> tuple[str, ...]:
        return tuple([binding[each.name] for each in self.schema.parameters])

    def undone(self, among: Labels, scales: Scales = WITH_MARGIN) -> Iterator[Case]:
        """Where in these labels it should change something, and no single step showed it."""
        truth, schema, done = self.truth, self.schema, self._labels_done
        is_users = truth.evidence.model.schemas.get(schema.name) is schema
        costs = truth.model.cost_terms(schema) if is_users else ()  # An undefined one forbids it.
        found = truth.bindings(schema.parameters, schema.precondition, {}, among, scales)
        for binding, labels in islice(found, constants.MOST_BINDINGS):
            labels &= ~done.get(self.key(binding), 0)
            is_priced = all(term.atom(binding) in truth.model.values for term in costs)
            if labels and is_priced and (makes := truth.makes(schema, binding, labels)):
                made = frozenset(makes)
                yield Case(schema.name, binding, reduce(or_, makes.values()), truth, made, made)

    @cached_property
    def _labels_done(self) -> dict[tuple[str, ...], Labels]:
        return labels_by((self.key(case.binding), case.labels) for case in self.done)

    @cached_property
    def missed(self) -> list[Case]:
        return list(self.undone(self.truth.evidence.searched & ~self.truth.at_goal))

    @cached_property
    def untested(self) -> list[Case]:
        return list(self.undone(self.truth.testable & ~self.truth.evidence.searched, scales=(1,)))

    @cached_property
    def guesses(self) -> int:
        """For how many choices of objects it has been neither seen nor missed."""
        tested = {*self._labels_done, *(self.key(case.binding) for case in self.missed)}
        return sum(self.key(case.binding) not in tested for case in self.untested)


def labels_by(pairs: Iterable[tuple[K, Labels]]) -> dict[K, Labels]:
    """All the labels that come with each key."""
    found: dict[K, Labels] = {}
    for key, labels in pairs:
        found[key] = found.get(key, 0) | labels
    return found


class Fit:
    def __init__(self, truth: Truth, model: Model, kept: Iterable[ActionFit] = ()) -> None:
        """`truth` has the model's facts. What is `kept` is used where the action is the same."""
        self.truth, self.model, self.evidence = truth, model, truth.evidence
        evidence, known = truth.evidence, {id(own.schema): own for own in kept}
        self.actions: dict[str, ActionFit] = {
            name: known.get(id(schema)) or ActionFit(truth, schema)
            for name, schema in model.schemas.items()
        }
        self.done = {name: list(own.done) for name, own in self.actions.items()}
        """For each action, where it happened."""
        self.unexplained = {c: labels for c, labels in evidence.changes.items() if not is_fall(c)}
        self._take_off(chain(*self.done.values()))
        for change, labels in self.truth.mishaps.items():
            self._mark_explained(change, labels)
        self._explain_by(self._several_actions)
        # Through these an action may be under way: a corridor has no atom, or a battery drains.
        self._passages = [each for each in self.unexplained if _adds_no_atom(each)]
        self._passages += filter(is_fall, evidence.changes)
        self._explain_by(self._two_steps)

    @classmethod
    def to(cls, evidence: Evidence, model: Model) -> "Fit":
        return cls(Truth(model, evidence, evidence.shown()), model)

    def of(self, model: Model) -> "Fit":
        """The fit of a similar model to the same evidence."""
        old, kept = self.model, self.actions.values()
        if (model.init, model.values) == (old.init, old.values):
            return Fit(self.truth, model, kept)
        altered = {*map(predicate_of, model.init.keys() ^ old.init), *model.derived}
        same = (x for x in kept if model.values == old.values and altered.isdisjoint(x.predicates))
        return Fit(Truth(model, self.evidence, self.truth.shown), model, same)

    def updated(self) -> "Fit":
        """The fit of the same model, now that there is more evidence."""
        old, new = self.truth, Truth(self.model, self.evidence, self.evidence.shown())
        kept = self.actions.values() if (old.shown, old.omitted) == (new.shown, new.omitted) else ()
        return Fit(new, self.model, (ActionFit(new, own.schema, own) for own in kept))

    def _take_off(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self._mark_explained(case.change, case.labels)

    def _mark_explained(self, change: Change, labels: Labels) -> None:
        if left := self.unexplained.get(change, 0) & ~labels:
            self.unexplained[change] = left
        else:
            self.unexplained.pop(change, None)

    def _explain_by(self, method: Callable[[Change, Labels], Iterable[Case]]) -> None:
        """Apply a slower way to explain, and give it up for a shape of change that it fails on."""
        kinds = {kind for own in self.actions.values() for kind in own.matcher.effects}
        failures: Counter[object] = Counter()
        for change, labels in list(self.unexplained.items()):
            form = shape(change)
            if failures[form] < constants.MOST_FAILED_EXPLANATIONS and kinds.issuperset(form):
                cases = list(method(change, labels))
                failures[form] = 0 if cases else failures[form] + 1
                self._take_off(cases)
                for case in cases:
                    self.done[case.action].append(case)

    def parts(self, truth: Truth, change: Change, among: Labels) -> Iterator[Case]:
        """The actions that make some of the change, and nothing else."""
        for own in self.actions.values():
            yield from own.matcher.parts(truth, change, among)

    def _several_actions(self, change: Change, labels: Labels) -> Iterator[Case]:
        """One step may do several things, such as enter a room and take the flag by its door."""

        def sequences(truth: Truth, rest: Change, among: Labels, most: int) -> Iterator[list[Case]]:
            for case in islice(self.parts(truth, rest, among), constants.MOST_FIRST_ACTIONS):
                if case.made == rest:
                    yield [case]
                elif most > 1:
                    then = truth.after(case.made), rest - case.made, case.labels, most - 1
                    yield from ([case, *later] for later in sequences(*then))

        most = constants.MOST_ACTIONS_PER_STEP
        for found in sequences(self.truth, change, labels, most) if len(change) > 1 else ():
            yield from (case._replace(labels=found[-1].labels, change=change) for case in found)

    def _two_steps(self, change: Change, labels: Labels) -> Iterator[Case]:
        """An action may begin with this change, and end with another that nothing explains."""
        pairs = [pair for pair in self.evidence.sightings[change] if pair[1] != UNNUMBERED]
        midway = mask_of(after for before, after in pairs if labels >> before & 1)
        for rest in [each for each, where in self._unexplained_steps.items() if where & midway]:
            begun = mask_of(a for a, b in pairs if self.evidence.changes[rest] >> b & 1) & labels
            for own in self.actions.values() if change.isdisjoint(rest) else ():
                for case in own.matcher.cases(self.truth, change | rest, begun):
                    passed = mask_of(after for before, after in pairs if case.labels >> before & 1)
                    self._mark_explained(rest, passed)
                    self._mark_explained(frozenset(map(negate, change)), passed)  # Turning back.
                    yield case._replace(change=change)

    @cached_property
    def _unexplained_steps(self) -> dict[Change, Labels]:
        return dict(self.unexplained)

    @cached_property
    def refuted(self) -> dict[str, list[Case]]:
        found = {name: self.failures(own, own.missed) for name, own in self.actions.items()}
        return {name: cases for name, cases in found.items() if cases}

    @property
    def refuted_count(self) -> int:
        return sum(map(len, self.refuted.values()))

    def failures(self, own: ActionFit, missed: Iterable[Case], excusing: bool = True) -> list[Case]:
        """Those of the `missed` cases that nothing excuses."""
        cases = self.done.get(own.schema.name, own.done)
        done = labels_by((own.key(case.binding), case.labels) for case in cases)
        found = []
        for case in missed:
            gains = [each for each in case.made if not is_negative(each)] or case.made
            excused = reduce(and_, (self._excuses.get(each, 0) for each in gains)) * excusing
            labels = case.labels & ~self.unsettled
            if labels := labels and labels & ~self._before(
                done.get(own.key(case.binding), 0) | excused
            ):
                found.append(case._replace(labels=labels))
        return found

    @cached_property
    def _excuses(self) -> dict[str, Labels]:
        """Where each literal came true in some other way than the model says, or may by now."""
        others = ((each, labels) for change, labels in self.unexplained.items() for each in change)
        return labels_by(chain(others, self.evidence.outdated.items()))

    @cached_property
    def unsettled(self) -> Labels:
        """The labels from which a passage leads to one that has not been searched."""
        evidence, unnumbered = self.evidence, mask_of(self._entrances.get(UNNUMBERED, ()))
        unsearched = evidence.everywhere & ~(evidence.searched | evidence.dead_ends)
        return self._before(unsearched | unnumbered)

    @cached_property
    def _entrances(self) -> dict[int, list[int]]:
        entrances = defaultdict(list)
        for before, after in chain(*map(self.evidence.sightings.__getitem__, self._passages)):
            entrances[after].append(before)
        return entrances

    def _before(self, labels: Labels) -> Labels:
        """These labels, and those from which passages lead to them."""
        if not self._passages:
            return labels
        found = breadth_first(members(labels), lambda label: self._entrances.get(label, ()))
        return mask_of(label for label, _ in found)

    def beyond(self, label: int) -> list[int]:
        """The label, and those that passages lead to from it. They are searched together."""
        return [each for each, _ in breadth_first([label], lambda at: self._exits.get(at, ()))]

    @cached_property
    def _exits(self) -> dict[int, list[int]]:
        exits = defaultdict(list)
        for after, befores in self._entrances.items():
            for before in befores if after != UNNUMBERED else ():
                exits[before].append(after)
        return exits


def _adds_no_atom(change: Change) -> bool:
    return is_numeric(change) or all(map(is_negative, change))
