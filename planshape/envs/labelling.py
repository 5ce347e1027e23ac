"""Calling a user's labeller, and checking what it says against a plan."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from planshape.atoms import Atom, Label, RawAtom, to_label, words
from planshape.errors import InputError, PlanshapeError, did_you_mean
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.tracker import snapshot
from planshape.worlds.checked import blame

Labeller = Callable[[Any, Any, dict[str, Any]], Iterable[RawAtom]]
"""`labeller(env, observation, info)` gives the atoms that hold."""

_COMPARABLE = frozenset({list, tuple, set, frozenset})


def atoms_in_info(env: object, observation: object, info: dict[str, Any]) -> Iterable[RawAtom]:
    """The default labeller."""
    if "atoms" not in info:
        raise InputError(
            "the env gives no info['atoms'], so it needs a labeller: "
            "a function of (env, observation, info) that returns the atoms that hold"
        )
    atoms: Iterable[RawAtom] = info["atoms"]
    return atoms


def failure_of(function: object, error: Exception) -> PlanshapeError:
    """What to raise when a user's function of (env, observation, info) raised `error`."""
    name = getattr(function, "__name__", type(function).__name__)
    return blame(f"{name}(env, observation, info)", error)


class AtomCheck:
    """Turns raw atoms into a label that a plan's model could have produced."""

    def __init__(self, plan: CompiledPlan) -> None:
        self.plan = plan
        self._warned_of: set[str] = set()
        self._checked: set[Atom] = set()

    def use(self, plan: CompiledPlan) -> None:
        """Check against another plan from now on, without repeating warnings."""
        self.plan = plan
        self._checked.clear()

    def __call__(self, atoms: Iterable[RawAtom]) -> Label:
        if isinstance(atoms, Mapping):
            raise InputError("expected a list of the atoms that hold, not a mapping")
        label = to_label(atoms)
        for atom in sorted(label - self._checked):
            predicate, *arguments = words(atom)
            self._check_predicate(atom, predicate, len(arguments))
            self._check_objects(atom, arguments)
            self._checked.add(atom)
        return label

    def _check_predicate(self, atom: Atom, predicate: str, given: int) -> None:
        known = self.plan.predicates
        if predicate not in known:
            hint = did_you_mean(predicate, known) or f"; the domain has {', '.join(sorted(known))}"
            raise InputError(f"the labeller gave {atom}: unknown predicate '{predicate}'{hint}")
        if given != (arity := known[predicate]):
            form = " ".join([predicate, *(f"?x{i + 1}" for i in range(arity))])
            raise InputError(
                f"the labeller gave {atom}: '{predicate}' takes {arity} "
                f"argument{'' if arity == 1 else 's'}, not {given}; write it as ({form})"
            )

    def _check_objects(self, atom: Atom, arguments: list[str]) -> None:
        for name in arguments:
            if name not in self.plan.objects and name not in self._warned_of:
                self._warned_of.add(name)
                warnings.warn(
                    f"the labeller gave {atom}, which the tracker ignores: the problem has no "
                    f"object '{name}'{did_you_mean(name, self.plan.objects)}",
                    stacklevel=1,
                )


class Labelling:
    """A labeller with its checks. While it repeats itself, the very same label is returned."""

    def __init__(self, labeller: Labeller | None, plan: CompiledPlan) -> None:
        if labeller is not None and not callable(labeller):
            raise InputError(
                f"a labeller is a function of (env, observation, info), not {labeller!r}"
            )
        self._labeller = atoms_in_info if labeller is None else labeller
        self._check = AtomCheck(plan)
        self._atoms: object = ()
        self._label: Label = frozenset()

    def use(self, plan: CompiledPlan) -> None:
        """Check against another plan from now on."""
        self._check.use(plan)
        self._atoms, self._label = (), frozenset()

    def __call__(self, env: object, observation: object, info: dict[str, Any]) -> Label:
        try:
            atoms = self._labeller(env, observation, info)
            if type(atoms) not in _COMPARABLE and _is_collection(atoms):
                atoms = list(atoms)
        except Exception as error:
            raise failure_of(self._labeller, error) from error
        if atoms is self._atoms or atoms == self._atoms:
            return self._label
        self._label = self._check(atoms)
        self._atoms = snapshot(atoms)
        return self._label


def _is_collection(atoms: object) -> bool:
    return isinstance(atoms, Iterable) and not isinstance(atoms, str | Mapping)


def is_success(reward: float, terminated: bool, info: Mapping[str, Any]) -> bool:
    """What the env says, if it does; otherwise termination on a positive reward."""
    return bool(info.get("is_success", terminated and reward > 0))
