"""Where a search could show the model to be wrong. Each doubt is the labels that would test it."""

import sys
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from planshape.atoms import words
from planshape.planning.grounding.instances import bind
from planshape.revision.constants import MOST_CONTEXTS
from planshape.revision.evidence import Labels, first
from planshape.revision.repair.fit import WITH_MARGIN, Fit, labels_by
from planshape.revision.repair.preconditions import Condition, Draft, examples_of


def about_step(fit: Fit, step: str) -> Labels:
    """Where to test an action with its objects, such as `(unlock wrench)`.

    If it has happened, that may have been thanks to an atom that it does not ask for. If it never
    has, it may lack one. So it is tested where the atoms differ from those of every test so far.
    """
    name, *objects = words(step)
    if not (own := fit.actions.get(name)) or len(objects) != len(own.schema.parameters):
        return 0
    truth, evidence, binding = fit.truth, fit.evidence, bind(own.schema.parameters, objects)
    allowed = truth.holds(own.schema.precondition, binding, WITH_MARGIN) & truth.testable
    allowed = reduce(or_, truth.makes(own.schema, binding, allowed).values(), 0)
    cases = [case for case in fit.done[name] if case.binding == binding]
    done = reduce(or_, (case.labels for case in cases), 0)
    if cases and not any(case.labels & evidence.recent[case.change] for case in cases):
        return done & ~evidence.verified
    searched = allowed & evidence.searched & ~fit.unsettled
    if not (done or searched):
        return allowed & evidence.surveyed or allowed
    # To find an action that has never happened, a survey is enough.
    tested = searched if done else searched | allowed & evidence.surveyed
    if tested.bit_count() >= MOST_CONTEXTS:
        return 0
    atoms = evidence.where.values()
    if done:
        unlike = (~labels for labels in atoms if labels & done == done)
    else:
        unlike = (labels for labels in atoms if not labels & tested)
    return reduce(or_, unlike, 0) & allowed & ~tested


def about_action(fit: Fit, name: str) -> Iterator[tuple[Condition | None, Labels]]:
    """Each condition that has held whenever the action happened, and where it applies without it.

    If it has never been tested at all, there is one doubt, with no condition.
    """
    if not (own := fit.actions.get(name)) or not (untested := examples_of(own.untested)):
        return
    if not fit.done[name]:
        if name not in fit.refuted:
            yield None, reduce(or_, (labels for labels, _ in untested))
        return
    draft = Draft(fit.truth, own.schema, examples_of(fit.done[name], sys.maxsize), untested)
    for condition in filter(draft.allows, draft.conditions()):
        cases = (case for _, group in untested for case in group)
        if labels := reduce(or_, (x.labels & ~x.truth.holds(condition, x.binding) for x in cases)):
            yield condition, labels


def about_atoms(fit: Fit) -> Iterator[Labels]:
    """A survey for what the model omits: everything is tried in some label with each atom.

    As in a search of width 1 (Lipovetzky and Geffner 2012), the cost grows with the atoms and not
    with their combinations.
    """
    evidence = fit.evidence
    amounts = (reduce(or_, each.values()) for each in evidence.values.values())
    for labels in evidence.everywhere, *evidence.where.values(), *amounts:
        if not labels & evidence.surveyed:
            yield labels


def labels_to_search(fit: Fit, doubts: Iterable[Labels]) -> Iterator[int]:
    """For each doubt, the label nearest a start that tests it, unless an earlier choice does."""
    evidence, chosen = fit.evidence, 0
    by_depth = labels_by((evidence.depth(n), 1 << n) for n in range(len(evidence.labels)))
    searchable = evidence.searchable & ~evidence.endings()
    levels = [by_depth[depth] & searchable for depth in sorted(by_depth)]
    for labels in doubts:
        nearest = not labels & chosen and next((labels & x for x in levels if labels & x), 0)
        if nearest:
            chosen |= 1 << (label := first(nearest))
            yield from fit.beyond(label)
