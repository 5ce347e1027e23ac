"""Leave out of a search all that the goal does not depend on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of
from planshape.planning.grounding.ground_task import Action, GroundEffect, GroundTask
from planshape.traversal import breadth_first


def relevant_part(task: GroundTask) -> GroundTask:
    """The task less the atoms and actions that cannot matter. It keeps the cheapest plans."""
    atoms = _relevant_atoms(task)
    actions = (_narrowed(action, atoms) for action in task.actions)
    return replace(
        task,
        init=task.init & atoms,
        actions=tuple(action for action in actions if action.effects),
        strata=tuple(tuple(rule for rule in each if rule.head in atoms) for each in task.strata),
    )


def _relevant_atoms(task: GroundTask) -> set[Atom]:
    reads: defaultdict[Atom, list[Iterator[Literal]]] = defaultdict(list)
    for atom, bodies in task.definitions.items():
        reads[atom] += [body.mentioned() for body in bodies]
    for action in task.actions:
        needs = action.precondition.mentioned()  # Shared: the first atom to ask uses it up.
        for condition, adds, deletes in action.effects:
            both = needs, condition.mentioned()
            for atom in adds + deletes:
                reads[atom] += both

    def read_for(atom: Atom) -> list[Atom]:
        return [atom_of(literal) for literals in reads[atom] for literal in literals]

    return {atom for atom, _ in breadth_first(map(atom_of, task.goal.mentioned()), read_for)}


def _narrowed(action: Action, atoms: set[Atom]) -> Action:
    if all(atoms.issuperset(change.adds + change.deletes) for change in action.effects):
        return action
    keep = atoms.__contains__
    changes = (
        GroundEffect(condition, tuple(filter(keep, adds)), tuple(filter(keep, deletes)))
        for condition, adds, deletes in action.effects
    )
    return action._replace(effects=tuple(each for each in changes if each.adds or each.deletes))
