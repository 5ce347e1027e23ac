"""A plan that the user wrote, or that another tool did."""

import os
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from planshape.atoms import RawAtom, to_atom, words
from planshape.errors import InputError
from planshape.files import StrPath
from planshape.pddl.literals import Literal
from planshape.pddl.model import Model
from planshape.pddl.numeric import is_comparison
from planshape.pddl.plan_text import actions_in, find_actions
from planshape.pddl.source import Faults, Source, open_source
from planshape.pddl.syntax import Group, Word
from planshape.pddl.vocabulary import Vocabulary
from planshape.planning.deordering.trace import TracedState
from planshape.planning.explaining.unmet import Verbatim, listed
from planshape.planning.grounding.ground_task import NEVER, Action
from planshape.planning.grounding.instances import Instances, bind

SuppliedPlan = StrPath | Iterable[RawAtom]


def read_plan(given: SuppliedPlan, instances: Instances) -> list[Action]:
    """Read actions written as `(take key)`, `take key` or `take(key)`. They need not apply."""
    model, source = instances.model, _as_source(given)
    faults = Faults(source)
    names = Vocabulary(source, faults)
    names.types, names.objects = dict(model.types), dict(model.objects)
    signatures = {name: schema.parameters for name, schema in model.schemas.items()}

    def has_objects(group: Group) -> bool:
        return all(isinstance(each, Word) and each.text in model.objects for each in group.rest)

    def is_valid(group: Group) -> bool:
        wanted = signatures.get(group.head)
        return wanted is not None and len(wanted) == len(group.rest) and has_objects(group)

    def is_typo(group: Group) -> bool:
        return has_objects(group) and bool(group.rest or get_close_matches(group.head, signatures))

    is_text = isinstance(given, str | os.PathLike)
    groups = find_actions(source.text, is_valid, is_typo) if is_text else actions_in(source.text)
    if groups is None:
        raise InputError(
            f"{source.name} has no action; write one to a line, as (take key)", source.name
        )
    actions = []
    for group in groups:
        with names.recovering:
            if group.items:
                actions.append((group.head, names.arguments(group, {}, signatures, "action")))
            else:
                names.fault(group, "expected an action, such as (take key); check the brackets")
    faults.raise_any()
    return [instances.action(model.schemas[name], objects) for name, objects in actions]


def _as_source(given: SuppliedPlan) -> Source:
    if isinstance(given, str | os.PathLike):
        return open_source(given, "plan")
    if not isinstance(given, Iterable):
        raise InputError(f"the plan must be a path, text or a list of actions, not {given!r:.80}")
    lines = [step if isinstance(step, str) else to_atom(step) for step in given]
    return Source("<plan>", "\n".join(lines))


def flaw_of(model: Model, plan: Sequence[Action], time: int, moment: TracedState) -> str:
    """Say what the plan's action at index `time` lacks, or the goal if the plan is over."""
    verbatim = Verbatim(model)

    if time == len(plan):
        goal = verbatim.condition(model.goal, {})
        return f"it ends without {listed(verbatim.unmet(goal, moment.is_true))}"
    name, *objects = words(plan[time].name)
    schema = model.schemas[name]
    binding = bind(schema.parameters, objects)

    def is_true(literal: Literal) -> bool:
        """An action that static facts rule out has no comparisons for the state to know of."""
        return moment.is_true(literal) or (
            plan[time].precondition is NEVER and is_comparison(literal)
        )

    missing = listed(verbatim.unmet(verbatim.condition(schema.precondition, binding), is_true))
    missing = missing or verbatim.undefined(schema, binding) or "a value for its cost"
    return f"step {time + 1}, {plan[time].name}, needs {missing}"
