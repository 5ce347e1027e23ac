"""Call a user's labeller, and check what it reports against a plan's model."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from planshape.atoms import Label
from planshape.errors import InputError, PlanshapeError
from planshape.shaping.labels import LabelReader
from planshape.shaping.plan import CompiledPlan
from planshape.user_code import blame

Labeller = Callable[[Any, Any, Any], Iterable[Any]]
"""`labeller(env, observation, info)` gives the atoms that hold."""

_PLAIN_COLLECTIONS = frozenset({list, tuple, set, frozenset, dict})


def atoms_in_info(env: object, observation: object, info: dict[str, Any]) -> Any:
    """The default labeller."""
    if "atoms" not in info:
        raise InputError(
            "the env gives no info['atoms'], so it needs a labeller: "
            "a function of (env, observation, info) that returns the atoms that hold"
        )
    return info["atoms"]


def check_function(name: str, function: object) -> None:
    """Check an optional argument that takes what a labeller takes."""
    if function is not None and not callable(function):
        raise InputError(f"{name} is a function of (env, observation, info), not {function!r:.80}")


def ask(function: Callable[..., Any], env: object, observation: object, info: object) -> Any:
    """Call a user's function, and name it and its line if it raises."""
    try:
        return function(env, observation, info)
    except Exception as error:
        raise _failure_of(function, error) from error


def _failure_of(function: object, error: Exception) -> PlanshapeError:
    name = getattr(function, "__name__", type(function).__name__)
    return blame(f"{name}(env, observation, info)", error)


class Labelling:
    """A labeller whose reports are checked. While they repeat, the very same label is returned."""

    def __init__(self, labeller: Labeller | None, plan: CompiledPlan, exact: bool = False) -> None:
        check_function("the labeller", labeller)
        self._labeller = atoms_in_info if labeller is None else labeller
        self.reader = LabelReader(plan.signature, exact=exact)

    def __call__(self, env: object, observation: object, info: dict[str, Any]) -> Label:
        try:
            report = self._labeller(env, observation, info)
            # A generator's code runs here, so that its errors are the labeller's too.
            if type(report) not in _PLAIN_COLLECTIONS and isinstance(report, Iterator):
                report = list(report)
        except Exception as error:
            raise _failure_of(self._labeller, error) from error
        return self.reader.__call__(report)  # A third quicker than calling the object.
