"""Plan for the revised model, without any part of the goal that is now out of reach."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from planshape.atoms import words
from planshape.errors import InputError, LimitError, NoPlanError
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.model import And, Forall, LiftedLiteral, Model, Or, conjuncts
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances
from planshape.planning.relaxation import Relaxation
from planshape.planning.solve import solve
from planshape.revision.beliefs import Beliefs
from planshape.shaping.compiler import compile_model
from planshape.shaping.plan import CompiledPlan


class RelaxedReach:
    """The literals that a model could make true if no action ever undid one."""

    def __init__(self, model: Model) -> None:
        self._init = model.init
        graph = Relaxation(ground(model))
        nodes = graph.unavoidable({}, {}, Deadline())
        self._literals = {graph.literals.get(node) for node in nodes} | set(model.init)

    def __contains__(self, literal: Literal) -> bool:
        holds_at_first = is_negative(literal) and atom_of(literal) not in self._init
        return holds_at_first or literal in self._literals


class Replanned(NamedTuple):
    sources: tuple[Source, Source]
    """The domain and the problem."""
    plan: CompiledPlan
    """Empty if there is none, and then `failure` says why."""
    dropped: Sequence[str] = ()
    """The parts of the goal that were left out."""
    absent: Sequence[str] = ()
    """The objects that were left out, so that a goal about all of their type can be met."""
    failure: str | None = None


def replan(
    beliefs: Beliefs, old: CompiledPlan, avoided: Collection[str], preferred: Collection[str]
) -> Replanned:
    """Plan for as much of the goal as possible, and if possible without the `avoided` actions.

    Where parts of the goal cannot be had together, the `preferred` ones are kept.
    """
    try:
        actions, dropped, absent = best_plan(beliefs, avoided, preferred)
        if actions or not dropped:
            sources = beliefs.sources(dropped, absent)
            plan = _compiled(read_model(*sources), actions, old, avoided)
            return Replanned(sources, plan, dropped, absent)
        if avoided:
            return replan(beliefs, old, (), preferred)
        failure = "the revised model has no plan"
    except (LimitError, NoPlanError) as error:
        failure = f"replanning failed ({error})"
    empty = compile_model(read_model(*beliefs.sources(beliefs.goal)), plan=[])
    return Replanned(beliefs.sources(), empty, failure=failure)


def best_plan(
    beliefs: Beliefs, avoided: Collection[str] = (), preferred: Collection[str] = ()
) -> tuple[list[str], list[str], list[str]]:
    """A plan's actions, and the parts of the goal and the objects that it leaves out."""
    absent = _absent_objects(beliefs)
    return *_plan_for_most(beliefs, absent, avoided, preferred), absent


def _plan_for_most(
    beliefs: Beliefs, absent: Sequence[str], avoided: Collection[str], preferred: Collection[str]
) -> tuple[list[str], list[str]]:
    """A plan's actions, and the parts of the goal that it leaves out."""

    def plan_for(kept: Collection[str]) -> list[str] | None:
        model = _avoiding(beliefs.model_without(beliefs.goal.keys() - kept, absent), avoided)
        plan = solve(model, "auto", Deadline()).plan
        return None if plan is None else [action.name for action in plan]

    kept = _goals_in_reach(beliefs, absent, avoided)
    if (actions := plan_for(kept)) is None:
        candidates, kept, actions = sorted(kept, key=lambda part: part not in preferred), [], []
        for part in candidates:
            if (longer := plan_for([*kept, part])) is not None:
                kept, actions = [*kept, part], longer
    return actions, [part for part in beliefs.goal if part not in kept]


def _absent_objects(beliefs: Beliefs) -> list[str]:
    """The objects that no fact names any more, if a `forall` goal is in reach only without them."""
    is_universal = any(isinstance(part, Forall) for part in conjuncts(beliefs.model.goal))
    names = beliefs.unmentioned_objects() if is_universal else []
    if names and len(_goals_in_reach(beliefs, names)) > len(_goals_in_reach(beliefs, ())):
        return names
    return []


def _goals_in_reach(
    beliefs: Beliefs, absent: Sequence[str], avoided: Collection[str] = ()
) -> list[str]:
    model = _avoiding(beliefs.model_without(absent=absent), avoided)
    reach, instances = RelaxedReach(model), Instances(model)
    conditions = {text: instances.condition(part, {}) for text, part in beliefs.goal.items()}
    return [text for text, condition in conditions.items() if condition.holds(reach.__contains__)]


def _avoiding(model: Model, actions: Collection[str]) -> Model:
    """The model, with preconditions that rule out these actions."""
    schemas = dict(model.schemas)
    for name, *objects in map(words, actions):
        if not (schema := schemas.get(name)) or len(schema.parameters) != len(objects):
            continue
        pairs = zip(schema.parameters, objects, strict=True)
        differs = Or(tuple(LiftedLiteral("=", (each.name, value), False) for each, value in pairs))
        precondition = And((*conjuncts(schema.precondition), differs))
        schemas[name] = schema._replace(precondition=precondition)
    return replace(model, schemas=schemas)


def _compiled(
    model: Model, actions: Sequence[str], old: CompiledPlan, avoided: Collection[str]
) -> CompiledPlan:
    """Keeps the old plan while it is valid and as cheap, as a change costs a learner its values."""
    new = compile_model(model, plan=actions, progress=old.progress)
    if new.plan != old.plan and not any(action in avoided for action in old.plan):
        with suppress(InputError):  # The old plan may name an object that is gone.
            kept = compile_model(model, plan=old.plan, progress=old.progress)
            if kept.flaw is None and kept.cost <= new.cost:
                return kept
    return new
