"""Plan for revised beliefs, without whatever part of the goal they put out of reach."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from planshape.atoms import words
from planshape.errors import InputError, LimitError, NoPlanError
from planshape.limits import Deadline
from planshape.pddl.editing import document, entries, spelt
from planshape.pddl.literals import atom_of, is_negative
from planshape.pddl.model import (
    And,
    Forall,
    Formula,
    LiftedLiteral,
    Model,
    Or,
    conjuncts,
    literals_in,
)
from planshape.planning.grounding.ground_task import Condition
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances
from planshape.planning.relaxation import Relaxation
from planshape.planning.solve import solve
from planshape.revision.beliefs import Beliefs
from planshape.shaping.compiler import compile as compile_plan
from planshape.shaping.plan import CompiledPlan


class GoalReach:
    """What a model could make true if nothing were ever deleted."""

    def __init__(self, model: Model) -> None:
        self._instances = Instances(model)
        graph = Relaxation(ground(model))
        nodes = graph.unavoidable({}, {}, Deadline())
        self._literals = {graph.literals.get(node) for node in nodes} | set(model.init)

    def __contains__(self, literal: str) -> bool:
        holds_at_first = is_negative(literal) and atom_of(literal) not in self._instances.model.init
        return holds_at_first or literal in self._literals

    def allows(self, formula: Formula) -> bool:
        return self._meets(self._instances.condition(formula, {}))

    def _meets(self, condition: Condition) -> bool:
        options = (any(map(self._meets, choice)) for choice in condition.choices)
        return all(literal in self for literal in condition.literals) and all(options)


class Replanned(NamedTuple):
    problem: str
    plan: CompiledPlan
    """Empty where there is none."""
    dropped: Sequence[str] = ()
    absent: Sequence[str] = ()
    """Objects left out, so that a goal about all of their kind can be met."""
    failure: str | None = None


def goal_parts(model: Model) -> dict[str, Formula]:
    """Each part of the goal, by its text."""
    parts: dict[str, Formula] = {}
    for node in entries(document(model).entries(":goal")):
        inside = [
            part
            for part in conjuncts(model.goal)
            if any(a.node and node.start <= a.node.start < node.end for a in literals_in(part))
        ]
        parts[spelt(node)] = And(tuple(inside))
    return parts


def replan(
    beliefs: Beliefs, old: CompiledPlan, barred: Collection[str], proven: Collection[str]
) -> Replanned:
    """No step is `barred`, if that can be helped. Goals that clash give way to the `proven`."""
    try:
        found = _best_effort(beliefs, barred, proven)
        if barred and found.failure:
            found, barred = _best_effort(beliefs, (), proven), ()
        plan = _compiled(beliefs, found.problem, found.steps, old, barred)
        return Replanned(found.problem, plan, found.dropped, found.absent, found.failure)
    except (LimitError, NoPlanError) as error:
        aimless = beliefs.text(goal_parts(beliefs.model))
        plan = compile_plan(beliefs.original.domain.text, aimless, plan=[])
        return Replanned(beliefs.text(), plan, failure=f"replanning failed ({error})")


class _Effort(NamedTuple):
    problem: str
    steps: Sequence[str]
    dropped: Sequence[str]
    absent: Sequence[str]
    failure: str | None


def _best_effort(beliefs: Beliefs, barred: Collection[str], proven: Collection[str]) -> _Effort:
    absent = _absent(beliefs)
    model = _barring(beliefs.read(beliefs.text(absent=absent)) if absent else beliefs.model, barred)
    parts = goal_parts(model)
    kept = _in_reach(model)
    steps = _steps(model, [parts[part] for part in kept])
    if steps is None:
        candidates, kept, steps = sorted(kept, key=lambda part: part not in proven), [], []
        for part in candidates:
            if (longer := _steps(model, [parts[each] for each in (*kept, part)])) is not None:
                kept, steps = [*kept, part], longer
    dropped = [part for part in parts if part not in kept]
    failure = "the revised problem has no plan" if dropped and not steps else None
    return _Effort(beliefs.text(dropped, absent), steps, dropped, absent, failure)


def _absent(beliefs: Beliefs) -> list[str]:
    """The objects that seem not to exist, if a goal about all of their kind needs them gone."""
    is_universal = any(isinstance(part, Forall) for part in conjuncts(beliefs.model.goal))
    if is_universal and (orphans := [*beliefs.orphans()]):
        with suppress(InputError):  # The domain or the goal may name one of them.
            smaller = beliefs.read(beliefs.text(absent=orphans))
            if len(_in_reach(smaller)) > len(_in_reach(beliefs.model)):
                return orphans
    return []


def _in_reach(model: Model) -> list[str]:
    reach = GoalReach(model)
    return [text for text, formula in goal_parts(model).items() if reach.allows(formula)]


def _steps(model: Model, goals: Sequence[Formula]) -> list[str] | None:
    goal = And(tuple(part for each in goals for part in conjuncts(each)))
    plan = solve(replace(model, goal=goal), "auto", Deadline()).plan
    return None if plan is None else [action.name for action in plan]


def _barring(model: Model, barred: Collection[str]) -> Model:
    schemas = dict(model.schemas)
    for name, *objects in map(words, barred):
        schema = schemas[name]
        pairs = zip(schema.parameters, objects, strict=True)
        differs = Or(tuple(LiftedLiteral("=", (each.name, value), False) for each, value in pairs))
        schemas[name] = schema._replace(
            precondition=And((*conjuncts(schema.precondition), differs))
        )
    return replace(model, schemas=schemas)


def _compiled(
    beliefs: Beliefs, problem: str, steps: Sequence[str], old: CompiledPlan, barred: Collection[str]
) -> CompiledPlan:
    """The old plan stays if it is as good as the new, as a change costs the learner its values."""
    domain = beliefs.original.domain.text
    new = compile_plan(domain, problem, plan=list(steps), progress=old.progress)
    if new.plan != old.plan and not any(step in barred for step in old.plan):
        with suppress(InputError):
            kept = compile_plan(domain, problem, plan=list(old.plan), progress=old.progress)
            if kept.flaw is None and kept.cost <= new.cost:
                return kept
    return new
