"""Take other libraries' objects as PDDL text. Neither library is imported unless it is in use."""

import re
from collections import Counter
from fractions import Fraction
from threading import Lock
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.pddl.numeric import OPERATIONS, RELATIONS, spell
from planshape.pddl.source import Source, open_source
from planshape.pddl.vocabulary import CONNECTIVES

_NAME = re.compile(r"[^\s();?:,]+")
_REFUSED = {
    "SIMULATED_EFFECTS": "simulated effects, which PDDL cannot express; write them as effects",
    "CONTINGENT": "hidden facts, which a model cannot have; give the likeliest as initial values",
    "OVERSUBSCRIPTION": "optional goals, which are not supported; make goals of those you want",
    "HIERARCHICAL": "hierarchical tasks, which are not supported; keep the actions, and add a goal",
    "CONTINUOUS_TIME": "temporal features, which are not supported; use instantaneous actions",
    "DISCRETE_TIME": "temporal features, which are not supported; use instantaneous actions",
}
"""Features that unified-planning's writer would leave out, or fail on without naming them."""
_PATCHING = Lock()


def _comes_from(library: str, given: object) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(given).__mro__)


def task_sources(domain: Any, problem: Any) -> tuple[Source, Source]:
    """The domain's and the problem's text, from anything that `compile` accepts."""
    if problem is None and _comes_from("unified_planning", domain):
        return _from_unified_planning(domain)
    if problem is None:
        both = open_source(_text(domain), "domain")
        return both, both
    return open_source(_text(domain), "domain"), open_source(_text(problem), "problem")


def _text(given: Any) -> StrPath:
    if not _comes_from("pddl", given):
        path: StrPath = given
        return path
    # That library holds an empty `()` as a disjunction of nothing, and drops the word `either`.
    text = re.sub(r"(:precondition|:effect|:goal) \(or\s*\)", r"\1 (and)", str(given))
    return re.sub(r"(\?[^\s()]+ - )([^\s()?]+( [^\s()?]+)+)", r"\1(either \2)", text)


def plan_steps(given: Any) -> Any:
    """Either library's plan as text or a list of actions. Anything else is returned as it is."""
    if _comes_from("unified_planning", given):
        if not hasattr(given, "actions"):
            raise InputError(f"the plan must be a SequentialPlan, not a {type(given).__name__}")
        return [(step.action.name, *step.actual_parameters) for step in given.actions]
    return f"{given}\n" if _comes_from("pddl", given) else given


def _from_unified_planning(problem: Any) -> tuple[Source, Source]:
    from unified_planning.engines.compilers import BoundedTypesRemover
    from unified_planning.engines.compilers.usertype_fluents_remover import UsertypeFluentsRemover

    try:
        kind = problem.kind
        for feature in sorted(_REFUSED.keys() & kind.features):
            raise InputError(f"this unified-planning problem has {_REFUSED[feature]}")
        if kind.has_object_fluents():  # `at(robot) = hall` becomes `(at robot hall)`.
            problem = UsertypeFluentsRemover().compile(problem).problem
        if kind.has_bounded_types():
            problem = BoundedTypesRemover().compile(problem).problem
        domain, task = _written(problem)
    except InputError:
        raise
    except Exception as error:
        name = type(problem).__name__
        raise InputError(f"unified-planning cannot write this {name} as PDDL: {error!r}") from error
    return open_source(domain, "domain"), open_source(task, "problem")


def _written(problem: Any) -> list[str]:
    from unittest.mock import patch

    from unified_planning.io.pddl_writer import ConverterToPDDLString, PDDLWriter

    writer = PDDLWriter(problem, rewrite_bool_assignments=True)
    declaration = ""
    for kind in problem.user_types:
        # To unified-planning, `object` is a type like any other. In PDDL it would take in all.
        if kind.name.lower() == "object":
            name = f"object-{len(writer.otn_renamings)}"
            writer.otn_renamings[kind], writer.nto_renamings[name] = name, kind
            declaration += f" (:types {name})\n"
    # The writer would round numbers to ten digits, after which three thirds fall short of 1.
    with _PATCHING, patch.object(ConverterToPDDLString, "convert_fraction", staticmethod(_exactly)):
        domain, task = writer.get_domain(), writer.get_problem()
    originals = _original_names(writer)
    texts = domain.replace("\n", f"\n{declaration}", 1), task
    return [_NAME.sub(lambda word: originals.get(word[0], word[0]), text) for text in texts]


def _exactly(number: Fraction) -> str:
    """A constant that was given as a float, such as 0.1, is the decimal that the user wrote."""
    is_float = Fraction(float(number)) == number
    return spell(Fraction(repr(float(number))) if is_float else number)


def _original_names(writer: Any) -> dict[str, str]:
    """The user's name for each that the writer changed and labels use, if it is unambiguous."""
    named = {
        written: (type(item), item.name.lower())
        for written, item in writer.nto_renamings.items()
        if written[0] != "?" and not hasattr(item, "is_user_type")
    }
    uses = Counter(named.values())
    uses.update((kind, written) for written, (kind, name) in named.items() if written != name)
    return {
        written: name
        for written, (kind, name) in named.items()
        if uses[kind, name] == 1
        and _NAME.fullmatch(name)
        and name[0] != "-"
        and name not in (*CONNECTIVES, *RELATIONS, *OPERATIONS, "total-cost", "total-time")
    }
