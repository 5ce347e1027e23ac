"""A `Goal`, evaluated on arrays."""

from collections.abc import Callable
from functools import partial, reduce
from operator import and_, or_

from planshape.atoms import Atom
from planshape.pddl.literals import atom_of, is_negative, threshold_of
from planshape.planning.grounding.ground_task import Condition
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bits import Array
from planshape.shaping.arrays.literal_maps import Quantity
from planshape.shaping.goal import Goal

Truth = Callable[[Atom], Array]
ArrayTest = Callable[[Batch, Truth], Array]
"""A condition, on the truths of its atoms."""


class ArrayGoal:
    def __init__(self, goal: Goal) -> None:
        self.unasked = goal.unasked
        self._test = _test_of(goal.condition)
        self._strata = [{head: _test_of(body) for head, body in rules} for rules in goal.strata]
        self._comparisons = {}
        for atom in goal.atoms:
            if test := threshold_of(atom):
                quantity = Quantity(test.quantity, [test.mark])
                self._comparisons[atom] = quantity, quantity.cells_where(test.relation, test.mark)
        self.atoms = sorted(goal.atoms - self._comparisons.keys())
        self._is_plain = not (self._comparisons or self.unasked or self._strata)

    def assumptions(self, first: Batch) -> Array:
        """A last axis with a boolean for each `unasked` atom: whether to assume it."""
        reported = (reduce(and_, map(first.truth, names)) for _, names in self.unasked.values())
        return first.library.xp.stack([~each for each in reported], axis=-1)

    def holds(self, batch: Batch, assumed: Array) -> Array:
        if self._is_plain:
            return self._test(batch, batch.truth)
        library, known = batch.library, {}
        for atom, (quantity, table) in self._comparisons.items():
            known[atom] = library.look_up(table, quantity.cells(batch))
        for place, (atom, (truth, _)) in enumerate(self.unasked.items()):
            seen, is_assumed = _truth(batch, known, atom), assumed[..., place]
            known[atom] = seen | is_assumed if truth else seen & ~is_assumed
        for rules in self._strata:
            # One label may stand for all envs, which each have their own assumptions.
            none = library.zeros(assumed.shape[:-1], "bool")
            reported = library.xp.stack([batch.truth(head) | none for head in rules])
            derived = library.settle(partial(_derive, rules, batch, known), reported)
            known |= zip(rules, derived, strict=True)
        return self._test(batch, partial(_truth, batch, known))


def _truth(batch: Batch, known: dict[Atom, Array], atom: Atom) -> Array:
    return known[atom] if atom in known else batch.truth(atom)


def _derive(
    rules: dict[Atom, ArrayTest], batch: Batch, known: dict[Atom, Array], heads: Array
) -> Array:
    truth = partial(_truth, batch, known | dict(zip(rules, heads, strict=True)))
    return batch.library.xp.stack(
        [truth(head) | test(batch, truth) for head, test in rules.items()]
    )


def _test_of(condition: Condition) -> ArrayTest:
    """`Condition.holds` for arrays, with the literals sorted out beforehand."""
    wanted = [literal for literal in condition.literals if not is_negative(literal)]
    unwanted = [atom_of(literal) for literal in condition.literals if is_negative(literal)]
    choices = [list(map(_test_of, choice)) for choice in condition.choices]

    def test(batch: Batch, truth: Truth) -> Array:
        parts = list(map(truth, wanted))
        if unwanted:
            parts.append(~reduce(or_, map(truth, unwanted)))
        for options in choices:
            parts.append(reduce(or_, (each(batch, truth) for each in options), batch.false))
        return reduce(and_, parts) if parts else ~batch.false

    return test
