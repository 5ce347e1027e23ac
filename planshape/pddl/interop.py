"""Take other libraries' objects as PDDL text. Neither library is imported unless it is in use."""

import re
from collections import Counter
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.pddl.source import Source, open_source
from planshape.pddl.vocabulary import CONNECTIVES

_NAME = re.compile(r"[^\s();?:,]+")


def _comes_from(library: str, given: object) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(given).__mro__)


def task_sources(domain: Any, problem: Any) -> tuple[Source, Source]:
    """The domain's and the problem's text, from anything that `compile` accepts."""
    if problem is None and _comes_from("unified_planning", domain):
        return _from_unified_planning(domain)
    if problem is None:
        raise InputError("give a domain and a problem, or one unified-planning Problem alone")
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
    from unified_planning.engines.compilers.usertype_fluents_remover import UsertypeFluentsRemover
    from unified_planning.io import PDDLWriter

    try:
        if problem.kind.has_object_fluents():  # `at(robot) = hall` becomes `(at robot hall)`.
            problem = UsertypeFluentsRemover().compile(problem).problem
        writer = PDDLWriter(problem)
        texts = writer.get_domain(), writer.get_problem()
    except Exception as error:
        kind = type(problem).__name__
        raise InputError(f"unified-planning cannot write this {kind} as PDDL: {error!r}") from error
    originals = _original_names(writer)
    domain, task = (_NAME.sub(lambda word: originals.get(word[0], word[0]), text) for text in texts)
    return open_source(domain, "domain"), open_source(task, "problem")


def _original_names(writer: Any) -> dict[str, str]:
    """The user's name for each name that the writer changed, where it is unambiguous PDDL."""
    named = {
        written: (type(item), item.name.lower())
        for written, item in writer.nto_renamings.items()
        if written[0] != "?"
    }
    uses = Counter(named.values())
    return {
        written: name
        for written, (kind, name) in named.items()
        if uses[kind, name] == 1
        and _NAME.fullmatch(name)
        and name[0] != "-"
        and name not in (*CONNECTIVES, "=", "object", "either", "total-cost")
    }
