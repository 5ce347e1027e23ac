"""A `Goal`, evaluated on arrays."""

from functools import partial, reduce
from operator import and_, or_

from planshape.atoms import Atom
from planshape.pddl.literals import atom_of, is_negative, threshold_of
from planshape.planning.grounding.ground_task import Condition, Rule
from planshape.shaping.arrays.batch import Batch, Quantity
from planshape.shaping.arrays.bits import Array
from planshape.shaping.goal import Goal


class ArrayGoal:
    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self.unasked = goal.unasked
        self._comparisons = {}
        for atom in goal.atoms:
            if test := threshold_of(atom):
                quantity = Quantity(test.quantity, [test.mark])
                self._comparisons[atom] = quantity, quantity.cells_where(test.relation, test.mark)

    def assumptions(self, first: Batch) -> Array:
        """A last axis with a boolean for each `unasked` atom: whether to assume it."""
        reported = (reduce(and_, map(first.truth, names)) for _, names in self.unasked.values())
        return first.library.xp.stack([~each for each in reported], axis=-1)

    def holds(self, batch: Batch, assumed: Array) -> Array:
        known = {
            atom: batch.library.look_up(table, batch.cells(quantity))
            for atom, (quantity, table) in self._comparisons.items()
        }
        for place, (atom, (truth, _)) in enumerate(self.unasked.items()):
            seen, is_assumed = _truth(atom, batch, known), assumed[..., place]
            known[atom] = seen | is_assumed if truth else seen & ~is_assumed
        for rules in self._goal.strata:
            reported = batch.library.xp.stack([batch.truth(head) for head, _ in rules])
            derived = batch.library.settle(partial(_derive, rules, batch, known), reported)
            known |= zip((head for head, _ in rules), derived, strict=True)
        return _evaluate(self._goal.condition, batch, known)


def _derive(rules: list[Rule], batch: Batch, known: dict[Atom, Array], heads: Array) -> Array:
    known = known | dict(zip((head for head, _ in rules), heads, strict=True))
    return heads | batch.library.xp.stack([_evaluate(body, batch, known) for _, body in rules])


def _evaluate(condition: Condition, batch: Batch, known: dict[Atom, Array]) -> Array:
    parts = []
    for literal in condition.literals:
        truth = _truth(atom_of(literal), batch, known)
        parts.append(~truth if is_negative(literal) else truth)
    for choice in condition.choices:
        parts.append(reduce(or_, (_evaluate(each, batch, known) for each in choice), batch.false))
    return reduce(and_, parts) if parts else ~batch.false


def _truth(atom: Atom, batch: Batch, known: dict[Atom, Array]) -> Array:
    return known[atom] if atom in known else batch.truth(atom)
