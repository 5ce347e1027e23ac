"""Leave out of a search all that the goal does not depend on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from planshape.pddl.literals import atom_of
from planshape.pddl.numeric import fluents_in
from planshape.planning.grounding.ground_task import Action, GroundEffect, GroundTask
from planshape.traversal import breadth_first


def relevant_part(task: GroundTask) -> GroundTask:
    """The task less what cannot matter to the goal. It keeps the cheapest plans."""
    kept = _relevant(task)
    actions = (_narrowed(action, kept) for action in task.actions)
    return replace(
        task,
        init=task.init & kept,
        actions=tuple(action for action in actions if action.effects or action.updates),
        strata=tuple(tuple(rule for rule in each if rule.head in kept) for each in task.strata),
        values={fluent: value for fluent, value in task.values.items() if fluent in kept},
    )


def _relevant(task: GroundTask) -> set[str]:
    """The atoms, comparisons and fluents that the goal depends on."""
    reads: defaultdict[str, list[Iterator[str]]] = defaultdict(list)
    for atom, bodies in task.definitions.items():
        reads[atom] += [body.mentioned() for body in bodies]
    for atom, comparison in task.comparisons.items():
        reads[atom].append(iter(comparison.fluents))
    for action in task.actions:
        needs = action.precondition.mentioned()  # Shared: the first atom to ask uses it up.
        for condition, amount in action.extra_costs:
            needs = chain(needs, condition.mentioned(), fluents_in(amount))
        for condition, adds, deletes in action.effects:
            both = needs, condition.mentioned()
            for atom in adds + deletes:
                reads[atom] += both
        for condition, _, fluent, amount in action.updates:
            reads[fluent] += needs, condition.mentioned(), fluents_in(amount)

    def read_for(name: str) -> list[str]:
        return [atom_of(literal) for literals in reads[name] for literal in literals]

    return {name for name, _ in breadth_first(map(atom_of, task.goal.mentioned()), read_for)}


def _narrowed(action: Action, kept: set[str]) -> Action:
    if action.updates:
        action = action._replace(updates=tuple(u for u in action.updates if u.fluent in kept))
    if all(kept.issuperset(change.adds + change.deletes) for change in action.effects):
        return action
    keep = kept.__contains__
    changes = (
        GroundEffect(condition, tuple(filter(keep, adds)), tuple(filter(keep, deletes)))
        for condition, adds, deletes in action.effects
    )
    return action._replace(effects=tuple(each for each in changes if each.adds or each.deletes))
