"""A `Goal`, evaluated on arrays."""

from collections.abc import Iterable
from functools import partial

from planshape.pddl.literals import Literal, atom_of, negate
from planshape.pddl.numeric import is_comparison, value_atom
from planshape.planning.grounding.ground_task import Condition, Rule
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bit_maps import Array, BitMap, words_for
from planshape.shaping.arrays.literal_maps import LiteralMap, Places, failing
from planshape.shaping.goal import Goal


class ArrayGoal:
    """Most goals are a list of literals. In the others, all that a label does not say outright is
    a derived fact: the derived atoms, the assumed ones, each `or`, and the goal itself."""

    def __init__(self, goal: Goal, places: Places) -> None:
        strata = [[Rule("(#goal)", goal.condition)], *reversed(goal.strata)]
        strata = [_without_choices(rules, f"#{n}") for n, rules in enumerate(strata)]
        heads = dict.fromkeys([*(head for rules in strata for head, _ in rules), *goal.unasked])
        self._is_plain = len(heads) == 1
        self._failing = failing([goal.condition.literals], places)
        self.words = words_for(len(heads)) if goal.unasked else 0
        """The size of an episode's assumptions."""
        if self._is_plain:
            return
        facts = [each if goal.unasked.get(each, [True])[0] else negate(each) for each in heads]
        self._reported = LiteralMap([[] if "#" in each else [each] for each in facts], places)
        silences = [
            [_silence(name, atom) for name in goal.unasked.get(atom, (True, []))[1]]
            for atom in heads
        ]
        self.assumptions = LiteralMap(silences, places)
        """From an episode's first labels to the facts to assume."""
        self._strata = [_Stratum(rules, facts, places) for rules in reversed(strata)]

    def holds(self, batch: Batch, assumed: Array) -> Array:
        if self._is_plain:
            return self._failing(batch)[..., 0] == 0
        known = self._reported(batch) | assumed if self.words else self._reported(batch)
        for stratum in self._strata:
            known = batch.library.settle(partial(stratum, batch, stratum.failing(batch)), known)
        return known[..., 0] & 1 != 0


class _Stratum:
    """Rules with no choices, which can be applied in any order."""

    def __init__(self, rules: list[Rule], facts: list[Literal], places: Places) -> None:
        bits = {atom_of(fact): bit for bit, fact in enumerate(facts)}
        bodies = [body.literals for _, body in rules]
        self.failing = failing(([x for x in b if atom_of(x) not in bits] for b in bodies), places)
        self._unmet = BitMap(
            [~bit if x == facts[bit] else bit for x in b if (bit := bits.get(atom_of(x)))]
            for b in bodies
        )
        self._derived = BitMap.onto([bits[head] for head, _ in rules], len(facts))

    def __call__(self, batch: Batch, failed: Array, known: Array) -> Array:
        failed = failed | batch.library.map(self._unmet, known)
        return known | batch.library.map(self._derived, ~failed)


def _without_choices(rules: Iterable[Rule], prefix: str) -> list[Rule]:
    """The same rules, with each choice as a new atom that has a rule for each of its options."""
    pending, flat = list(rules), list[Rule]()
    for head, body in pending:
        names = [f"({prefix} {len(flat)} {number})" for number in range(len(body.choices))]
        for name, choice in zip(names, body.choices, strict=True):
            pending += [Rule(name, option) for option in choice or [Condition((name,))]]
        flat.append(Rule(head, Condition((*body.literals, *names))))
    return flat


def _silence(name: str, atom: str) -> Literal:
    """The literal that holds when a label does not report `name`, which is part of `atom`."""
    return value_atom(name, 0) if is_comparison(atom) else negate(name)
