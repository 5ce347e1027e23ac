"""A plan that the user wrote, or that another tool did."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from planshape.atoms import RawAtom, to_atom, words
from planshape.errors import InputError
from planshape.files import StrPath
from planshape.pddl.model import Binding, Formula, Model
from planshape.pddl.source import Faults, Source, open_source
from planshape.pddl.syntax import Group, Word
from planshape.pddl.vocabulary import Vocabulary
from planshape.planning.blame import Verbatim, listed
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.instances import Instances, bind
from planshape.planning.trace import TracedState

# Planners number their steps, as in `step 3:`, `0.000:` or `3.`, and some add a `[1]` after.
_DECORATION = re.compile(r";.*|^[^\S\n]*(step[^\S\n]*)?\d[\d.]*[:.)]|\[[^]\n]*]", re.I | re.M)
_STEP = re.compile(r"\([^()]*\)|[^\s()][^()\n]*(\([^()]*\))?|[()]")
_WORD = re.compile(r"[^\s()]*[^\s(),]")
_ARGUMENT = re.compile(r"[^\s(),]+")

SuppliedPlan = StrPath | Iterable[RawAtom]


def read_plan(given: SuppliedPlan, instances: Instances) -> list[Action]:
    """Read actions written as `(take key)`, `take key` or `take(key)`. They need not apply."""
    model, source = instances.model, _as_source(given)
    faults = Faults(source)
    names = Vocabulary(source, faults)
    names.types, names.objects = dict(model.types), dict(model.objects)
    signatures = {name: schema.parameters for name, schema in model.schemas.items()}
    steps = []
    for group in _groups(source):
        with names.recovering():
            if group.items:
                steps.append((group.head, names.arguments(group, {}, signatures, "action")))
            else:
                names.fault(group, "expected an action, such as (take key); check the brackets")
    faults.raise_any()
    return [instances.action(model.schemas[name], objects) for name, objects in steps]


def _as_source(given: SuppliedPlan) -> Source:
    if isinstance(given, str | os.PathLike):
        return open_source(given, "plan")
    if not isinstance(given, Iterable):
        raise InputError(f"the plan must be a path, text or a list of actions, not {given!r:.80}")
    lines = [step if isinstance(step, str) else to_atom(step) for step in given]
    return Source("<plan>", "\n".join(lines))


def _groups(source: Source) -> Iterator[Group]:
    text = _DECORATION.sub(lambda found: " " * len(found[0]), source.text)
    for step in _STEP.finditer(text):
        found = (_WORD if step[0][0] == "(" else _ARGUMENT).finditer(text, *step.span())
        yield Group(*step.span(), [Word(word[0].lower(), *word.span()) for word in found])


def flaw_of(model: Model, plan: Sequence[Action], time: int, moment: TracedState) -> str:
    """Say what the plan's action at index `time` lacks, or the goal if the plan is over."""
    verbatim = Verbatim(model)

    def lacks(formula: Formula, binding: Binding) -> str:
        return listed(verbatim.unmet(verbatim.condition(formula, binding), moment.is_true))

    if time == len(plan):
        return f"it ends without {lacks(model.goal, {})}"
    name, *objects = words(plan[time].name)
    schema = model.schemas[name]
    missing = lacks(schema.precondition, bind(schema.parameters, objects))
    return f"step {time + 1}, {plan[time].name}, needs {missing or 'a value for its cost'}"
