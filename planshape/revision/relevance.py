"""Which edits are worth making to a rough model, which leaves out detail on purpose."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import eq

from planshape.atoms import words
from planshape.errors import InputError, LimitError, NoPlanError
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import Model, literals_in
from planshape.revision.beliefs import Beliefs
from planshape.revision.constants import FEW_EDITS, MOST_EDITS_TRIED
from planshape.revision.repair.edits import Edit, can_undo, is_about_numbers
from planshape.revision.repair.mend import Repair
from planshape.revision.replanning import best_plan
from planshape.shaping.compiler import compile_model


def plain_errors(repair: Repair, edits: Collection[Edit], plan: Sequence[str]) -> set[Edit]:
    """The edits that no model leaves out on purpose, whether or not they change its plans.

    Those are missing facts, wrong starts and wrong numbers, and whatever an action of the user's
    `plan` needs in order ever to happen as written. Atoms that no condition reads are mere detail.
    """
    model, truth = repair.model, repair.fit.truth
    read = {each.predicate for formula in model.conditions for each in literals_in(formula)}
    as_written = repair.fit.of(model).done
    wrong = {words(name)[0] for name in plan if not as_written.get(words(name)[0])}

    def is_plain(edit: Edit) -> bool:
        if is_about_numbers(edit):
            return True
        if edit.section == "init":
            return not repair.retracts(edit) and predicate_of(edit.text) in read
        if edit.section == "effect":
            return edit.action in wrong and predicate_of(edit.text) in read & truth.shown
        return edit.section == "action" and edit.action in wrong

    return set(filter(is_plain, edits))


def without_shortcuts(whole: Beliefs, repair: Repair, settled: Collection[Edit]) -> Beliefs:
    """A domain that is far from its world is made to allow more only if it has no plan without.

    Its atoms hide too much for a shortcut to be trusted: a door may open with no key in hand, but
    only because it was unlocked before.
    """
    fit, own = repair.fit, [each for each in whole.edits if each.action]
    is_far = fit.unexplained or fit.refuted or len(own) > FEW_EDITS
    as_written = fit.of(repair.model).done

    def is_shortcut(edit: Edit) -> bool:
        if edit.action not in as_written:
            return bool(is_far or not fit.truth.is_complete)
        return bool(is_far and as_written[edit.action] and not repair.rests_on_absence(edit))

    if not (optional := [each for each in own if each not in settled and is_shortcut(each)]):
        return whole
    with suppress(LimitError, NoPlanError):
        left_out = best_plan(whole)[1:]
        for action in dict.fromkeys(each.action for each in optional):
            kept = (each for each in whole.edits if each.action != action or each not in optional)
            fewer = replace(whole, edits=tuple(kept))
            whole = fewer if best_plan(fewer)[1:] == left_out else whole
    return whole


def needed(whole: Beliefs, settled: Collection[Edit]) -> tuple[tuple[Edit, ...], Sequence[str]]:
    """The fewest edits with which the model plans as well as with them all, and such a plan.

    The `settled` ones stay in any case.
    """
    try:
        plan, *left_out = best_plan(whole)
        target = whole.model_without(*left_out)
        cost = compile_model(target, plan=plan).cost if plan else 0
    except (LimitError, NoPlanError):
        return tuple(each for each in whole.edits if each in settled), ()

    def suffices(edits: tuple[Edit, ...]) -> bool:
        trial = replace(whole, edits=edits)
        try:
            actions, *omitted = best_plan(trial)
            models = trial.model_without(*omitted), target
            return omitted == left_out and _plan_alike(actions, cost, *models)
        except (InputError, LimitError, NoPlanError):
            return False

    kept = tuple(each for each in whole.edits if each in settled)
    if kept == whole.edits or suffices(kept):
        return kept, plan
    # Each trial is a search for a plan, so all the edits to one action or predicate go first.
    kept, groups = whole.edits, defaultdict[str, list[Edit]](list)
    for edit in (each for each in reversed(kept) if each not in settled):
        groups[edit.action or predicate_of(edit.text)].append(edit)
    for group in (each for each in groups.values() if len(each) > 1):
        fewer = tuple(each for each in kept if each not in group or is_about_numbers(each))
        kept = fewer if suffices(fewer) else kept
    for edit in [each for each in reversed(kept) if each not in settled][:MOST_EDITS_TRIED]:
        if can_undo(edit, replace(whole, edits=kept).model):
            fewer = tuple(each for each in kept if each != edit)
            kept = fewer if suffices(fewer) else kept
    return kept, plan


def _plan_alike(actions: Sequence[str], cost: float, trial: Model, target: Model) -> bool:
    """Whether the plan is valid and the cheapest in `target`, and has the same order in both."""
    ours, theirs = (compile_model(each, plan=actions) for each in (trial, target))
    orders = ([(each.action, each.after) for each in plan.subgoals] for plan in (ours, theirs))
    return theirs.flaw is None and theirs.cost <= cost and eq(*orders)
