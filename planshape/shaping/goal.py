"""A problem's goal, as a test on labels."""

from collections.abc import Iterable, Iterator, Sequence

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, atom_of, holds, is_negative, numbers_of, predicate_of
from planshape.pddl.model import Model
from planshape.pddl.numeric import comparison_of
from planshape.planning.grounding.ground_task import ALWAYS, Condition, Rule, any_of
from planshape.planning.grounding.instances import Instances, bind
from planshape.shaping.subgoals import Subgoal


class Goal:
    """The whole goal formula, with static facts settled and derived atoms worked out.

    Labellers are asked only for what the subgoals' conditions name. So if the goal is to be out
    and still alive, and the plan never touches `(alive)`, a labeller may leave that atom out. Such
    an atom is *assumed* to be as the plan leaves it, unless an episode's first label reports it.
    """

    def __init__(self, model: Model, subgoals: Sequence[Subgoal]) -> None:
        instances = Instances(model)
        self.condition = instances.condition(model.goal, {})
        self.strata = _rules_behind(self.condition, instances)
        """The rules for the derived atoms that the goal needs, in the order of evaluation."""
        conditions = [self.condition, *(rule.body for each in self.strata for rule in each)]
        self.atoms = frozenset(atom_of(literal) for c in conditions for literal in c.mentioned())
        asked = {name for each in subgoals for name in _names_in(each.condition)}
        asked.update(resource for each in subgoals for resource, _ in each.gathers)
        supplied = {literal for each in subgoals for literal, to in each.supplies if to is None}
        final = {atom_of(literal): not is_negative(literal) for literal in supplied}
        self.unasked: dict[Atom, tuple[bool, list[str]]] = {}
        """For each atom that may be assumed: its truth, and the names that would report it."""
        for atom in sorted(self.atoms):
            comparison = comparison_of(atom)
            at_first = comparison.holds(model.values) if comparison else atom in model.init
            unasked = [name for name in _names_in([atom]) if name not in asked]
            # Silence is no mistake about what is false or 0, unless the plan changes it.
            at_odds = [name for name in unasked if name in model.init or model.values.get(name)]
            truth = final.get(atom, at_first)
            if names := at_odds or (unasked if truth != at_first else []):
                self.unasked[atom] = truth, names
        if untouched := self.unasked.keys() - final.keys():
            for atom in untouched.intersection(_deleted_by(subgoals, instances)):
                del self.unasked[atom]

    def assumptions(self, first: Label) -> dict[Atom, bool]:
        """What to assume in an episode that starts with the label `first`."""
        reported = {*first, *numbers_of(first)} if self.unasked else set()
        return {
            atom: truth
            for atom, (truth, names) in self.unasked.items()
            if not reported.issuperset(names)
        }

    def holds(self, label: Label, assumed: dict[Atom, bool]) -> bool:
        if not assumed and not self.strata:
            return self.condition.holds(lambda literal: holds(literal, label))
        settled = dict(assumed)

        def is_true(literal: Literal) -> bool:
            truth = settled.get(atom_of(literal))
            return holds(literal, label) if truth is None else truth != is_negative(literal)

        for rules in self.strata:
            while derived := [h for h, body in rules if not is_true(h) and body.holds(is_true)]:
                settled |= dict.fromkeys(derived, True)
        return self.condition.holds(is_true)


def _names_in(literals: Iterable[Literal]) -> Iterator[str]:
    """The atoms and fluents that a labeller must report for these literals to be judged."""
    for atom in map(atom_of, literals):
        comparison = comparison_of(atom)
        yield from comparison.fluents if comparison else [atom]


def _deleted_by(subgoals: Iterable[Subgoal], instances: Instances) -> Iterator[Atom]:
    """The atoms that the plan's actions make false whatever the state."""
    for name, *objects in map(words, {each.action for each in subgoals}):
        for condition, adds, deletes in instances.action(
            instances.model.schemas[name], objects
        ).effects:
            if condition == ALWAYS:
                yield from set(deletes).difference(adds)


def _rules_behind(goal: Condition, instances: Instances) -> list[list[Rule]]:
    """Ground only the derived atoms that `goal` depends on, which is far quicker than all."""
    model = instances.model
    strata: list[list[Rule]] = [[] for _ in model.strata]
    conditions, found = [goal], set[Atom]()
    for condition in conditions:
        for atom in map(atom_of, condition.mentioned()):
            if predicate_of(atom) in model.derived and atom not in found:
                found.add(atom)
                level, body = _definition(atom, instances)
                strata[level].append(Rule(atom, body))
                conditions.append(body)
    return [rules for rules in strata if rules]


def _definition(atom: Atom, instances: Instances) -> tuple[int, Condition]:
    """A derived atom's stratum, and the condition under which it holds."""
    model, (predicate, *objects) = instances.model, words(atom)
    own = [
        (level, each)
        for level, stratum in enumerate(model.strata)
        for each in stratum
        if each.head.predicate == predicate
    ]
    return own[0][0], any_of(
        instances.condition(body, bind(parameters, objects))
        for _, (_, parameters, body) in own
        if all(n in model.objects_of(p.types) for p, n in zip(parameters, objects, strict=True))
    )
