"""A `Goal`, evaluated on arrays."""

from collections.abc import Iterable
from functools import partial

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, negate
from planshape.pddl.numeric import is_comparison, value_atom
from planshape.planning.grounding.ground_task import Condition, Rule
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bit_maps import AnyArray, BitMap, words_for
from planshape.shaping.arrays.literal_maps import LiteralMap, Places, failing
from planshape.shaping.goal import Goal

_GOAL = "(#goal)"
"""The first of the facts. No name in PDDL has a `#`."""


class ArrayGoal:
    """Most goals are a list of literals. In the others, all that a label does not say outright is
    a derived fact: the derived atoms, the assumed ones, each `or`, and the goal itself."""

    def __init__(self, goal: Goal, places: Places) -> None:
        self._failing = failing([goal.condition.literals], places)
        strata = [*goal.strata, [Rule(_GOAL, goal.condition)]]
        strata = [_without_choices(rules, f"#{n}") for n, rules in enumerate(strata)]
        facts = {_GOAL: _GOAL} | {head: head for rules in strata for head, _ in rules}
        """For each atom that is derived or assumed, the literal that its bit stands for."""
        silences = {}
        for atom, (truth, names) in goal.unasked.items():
            facts[atom] = atom if truth else negate(atom)
            silences[atom] = [value_atom(n, 0) if is_comparison(atom) else negate(n) for n in names]
        self.words = words_for(len(facts)) if silences else 0
        self.assumptions = LiteralMap([silences.get(atom, []) for atom in facts], places)
        """From an episode's first labels to the facts to assume, in so many `words`."""
        self._reported = LiteralMap([[fact] for fact in facts.values()], places)
        self._strata = [_Derivation(rules, facts, places) for rules in strata if len(facts) > 1]
        self.whole = None if self._strata else self._failing.whole
        """One map on a batch's truths that is empty where the goal holds, if there is one."""

    def holds(self, batch: Batch, assumed: AnyArray) -> AnyArray:
        if not self._strata:
            return self._failing(batch)[..., 0] == 0
        known = self._reported(batch) | assumed if self.words else self._reported(batch)
        for stratum in self._strata:
            known = batch.library.settle(partial(stratum, batch, stratum.failing(batch)), known)
        return known[..., 0] & 1 != 0


class _Derivation:
    """Rules with no choices, which can be applied in any order."""

    def __init__(self, rules: list[Rule], facts: dict[Atom, Literal], places: Places) -> None:
        bits = {atom: bit for bit, atom in enumerate(facts)}
        bodies = [body.literals for _, body in rules]
        self.failing = failing(([x for x in b if atom_of(x) not in bits] for b in bodies), places)
        against = {fact: ~bits[atom] for atom, fact in facts.items()}
        against |= {negate(fact): bits[atom] for atom, fact in facts.items()}
        self._unmet = BitMap([against[x] for x in body if x in against] for body in bodies)
        self._derived = BitMap.onto([bits[head] for head, _ in rules], len(facts))

    def __call__(self, batch: Batch, failed: AnyArray, known: AnyArray) -> AnyArray:
        failed = failed | batch.library.map(self._unmet, known)
        return known | batch.library.map(self._derived, ~failed)


def _without_choices(rules: Iterable[Rule], prefix: str) -> list[Rule]:
    """The same rules, with each choice as a new atom that has a rule for each of its options."""
    pending, flat = list(rules), list[Rule]()
    for head, body in pending:
        names = [f"({prefix} {len(flat)} {number})" for number in range(len(body.choices))]
        for name, choice in zip(names, body.choices, strict=True):
            # A choice with no options is derived only from itself, and so never.
            pending += [Rule(name, option) for option in choice or [Condition((name,))]]
        flat.append(Rule(head, Condition((*body.literals, *names))))
    return flat
