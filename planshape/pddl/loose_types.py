"""Tell a predicate whose declared types are too narrow from a mistake in one of its uses.

ALFWorld declares `(checked ?r - receptacle)`, and also checks locations. Planners accept that.
"""

from collections import defaultdict

from planshape.pddl.model import Model, literals_in
from planshape.pddl.vocabulary import Misfit, Vocabulary


def settle_misfits(names: Vocabulary, model: Model) -> None:
    """Widen a predicate's types where its uses show that this is meant. Report the other misfits.

    It is meant if an effect, a fact and a condition, or any two of them, misfit in the same way. An
    effect may also misfit alone, unless conditions then wait for an effect that no action has.
    """
    effects = [
        literal
        for schema in model.schemas.values()
        for effect in schema.effects
        for literal in effect.literals
    ]
    signs = {id(literal.node): literal.positive for literal in effects}
    facts = set(map(id, model.init.values()))
    loose = {id(misfit.atom) for misfit in names.misfits}
    provided = {(each.predicate, each.positive) for each in effects if id(each.node) not in loose}
    read = {literal.predicate for formula in model.conditions for literal in literals_in(formula)}

    def role(misfit: Misfit) -> str:
        return (
            "effect" if id(misfit.atom) in signs else "fact" if id(misfit.atom) in facts else "read"
        )

    uses = defaultdict(set)
    for misfit in names.misfits:
        uses[misfit.atom.head, misfit.position].add((role(misfit), misfit.types))
    for misfit in names.misfits:
        predicate, position, own = misfit.atom.head, misfit.position, role(misfit)
        others = (types for other, types in uses[predicate, position] if other != own)
        is_harmless = own == "effect" and (
            predicate not in read or (predicate, signs[id(misfit.atom)]) in provided
        )
        if is_harmless or any(names.overlap(misfit.types, types) for types in others):
            parameters = list(names.predicates[predicate])
            wider = dict.fromkeys(parameters[position].types + misfit.types)
            parameters[position] = parameters[position]._replace(types=tuple(wider))
            names.predicates[predicate] = tuple(parameters)
        else:
            names.faults.add(misfit.source, misfit.atom.rest[position], misfit.message)
