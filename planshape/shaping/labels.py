"""Read what a labeller or a world reports, and check it against the model."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

from planshape.atoms import Atom, Label, RawAtom, RawLabel, to_atom, words
from planshape.errors import InputError, did_you_mean
from planshape.pddl.literals import Numbers, atom_of, value_in
from planshape.pddl.model import Model
from planshape.pddl.numeric import (
    Expression,
    Fluent,
    Number,
    comparison_of,
    exact,
    is_comparison,
    value_atom,
)
from planshape.shaping.scale import Scale, decimal_of

_COLLECTIONS = (list, tuple, set, frozenset)
"""Known not to be mappings, which is slow to ask."""
_SCALARS = frozenset({bool, int, float})
_VALUE_OF_FLUENT = re.compile(r"\(\s*=\s*\(([^()]*)\)(.*)\)")
_VALUE_OF_ARITHMETIC = re.compile(r"(\(not )?\(= \([-+*/] ")
"""A reduced label gives the values of sums and products, and may be read again."""


@dataclass(frozen=True)
class Signature:
    """The names that a model declares. `atom in signature` asks if the model has the atom.

    >>> signature = Signature({"holding": 1}, {"key"}, {"wood": 0})
    >>> "(holding key)" in signature, "(= (wood) 3)" in signature
    (True, True)
    >>> signature.unknown_objects("(holding cup)"), signature.misuse("(holdng key)")
    (['cup'], "unknown predicate 'holdng'; did you mean 'holding'?")
    """

    predicates: Mapping[str, int]
    """Each predicate's number of arguments."""
    objects: Collection[str]
    functions: Mapping[str, int] = field(default_factory=dict)
    scale: Scale = field(default_factory=Scale)
    """What a plan asks about the functions' values."""

    @classmethod
    def of(cls, model: Model) -> Self:
        predicates, functions = (
            {name: len(parameters) for name, parameters in declared.items()}
            for declared in (model.predicates, model.functions)
        )
        return cls(predicates, model.objects, functions)

    def __contains__(self, atom: Atom) -> bool:
        return self.declares(atom) and not self.unknown_objects(atom)

    def declares(self, atom: Atom) -> bool:
        """Whether the model has the atom's predicate or function, with as many arguments."""
        known = self.functions if is_comparison(atom_of(atom)) else self.predicates
        return all(known.get(name) == len(arguments) for name, *arguments in _terms(atom))

    def unknown_objects(self, atom: Atom) -> list[str]:
        return [name for term in _terms(atom) for name in term[1:] if name not in self.objects]

    def misuse(self, atom: Atom) -> str:
        """What is wrong with an atom that the model does not declare."""
        name, *arguments = _terms(atom)[0]
        is_number = is_comparison(atom)
        known, others = self.predicates, self.functions
        if is_number:
            known, others = others, known
        if name in known:
            form = " ".join([name, *(f"?x{place + 1}" for place in range(known[name]))])
            takes = f"{known[name]} argument{'s' * (known[name] != 1)}"
            return f"'{name}' takes {takes}, not {len(arguments)}; write it as ({form})"
        if name in others:
            advice = "is a predicate, so it has no number"
            return f"'{name}' {advice if is_number else f'needs a number, as in (= {atom} 1)'}"
        names = sorted({*known, *others})
        hint = did_you_mean(name, names) or f"; the domain has {', '.join(names)}"
        return f"unknown {'function' if is_number and known else 'predicate'} '{name}'{hint}"

    def atom_for(self, key: Atom, is_number: bool) -> Atom:
        """An atom that stands for the `key` of a mapping, by which to check it. The model says if
        the key is a number; failing that, its value `is_number` or not."""
        name = words(key)[0]
        if (name in self.functions) != (name in self.predicates):
            is_number = name in self.functions
        return value_atom(key, 0) if is_number else key


def _terms(atom: Atom) -> list[list[str]]:
    """The words of the atom, or of each fluent that it compares."""
    comparison = comparison_of(atom_of(atom))
    return [words(term) for term in (comparison.fluents if comparison else [atom])]


class LabelReader:
    """Turns a list or a mapping into a label, and checks each name the first time that it appears.

    >>> read = LabelReader(Signature({"table": 0}, (), {"wood": 0}), exact=True)
    >>> sorted(read({"(Table)": True, "(wood)": 3})), sorted(read(["(= (wood) 0.50)"]))
    (['(= (wood) 3)', '(table)'], ['(= (wood) 0.5)'])

    Args:
        source: Who gave the report, for messages.
        strict: A labeller is written for one model, so an unknown predicate is an error, and an
            unknown object a warning. A world may know more than a rough model does: if not
            `strict`, an unknown predicate is only a warning. With None, nothing is checked.
        exact: Keep numbers as they are, and do not reduce them by the signature's scale.
    """

    def __init__(
        self,
        signature: Signature | None,
        source: str = "the labeller",
        *,
        strict: bool | None = True,
        exact: bool = False,
    ) -> None:
        self._source, self._strict, self._exact = source, strict, exact
        self._warned_of: set[str] = set()
        self.use(signature)

    def use(self, signature: Signature | None) -> None:
        """Read for another model from now on, without repeating warnings."""
        self._signature = signature
        self._atoms: set[Atom] = set()
        """Those known to be well spelt and checked."""
        self._keys: dict[object, tuple[Atom, bool]] = {}
        """For each key of a mapping: its one spelling, and whether it is a fluent."""
        self._fluents: set[Fluent] = set()
        self._kept: Numbers | None = None
        self._keep(Numbers())
        self._report: object = None
        self._label: Label = frozenset()

    def __call__(self, report: RawLabel) -> Label:
        """The label. While it is unchanged, the very same object is returned."""
        if report is None or type(report) is not type(self._report) or report != self._report:
            if (label := self._read(report)) != self._label:
                self._label = label
            self._report = _snapshot(report)
        return self._label

    def _read(self, report: Any) -> Label:
        numbers = Numbers()
        if type(report) not in _COLLECTIONS and isinstance(report, Mapping):
            atoms = self._read_mapping(report, numbers)
        elif isinstance(report, str) or not hasattr(report, "__iter__"):
            raise InputError(
                f"{self._source} gave {report!r:.80}, not a list of the atoms that hold, such as "
                "['(holding key)'], or a mapping, such as {'(holding key)': True, '(wood)': 3}"
            )
        else:
            atoms = self._read_list(list(report), numbers)
        if numbers != self._numbers:
            self._keep(numbers)
        return frozenset(atoms + self._number_atoms)

    def _keep(self, numbers: Numbers) -> None:
        self._numbers, signature = numbers, self._signature
        kept = numbers if self._exact or not signature else signature.scale.reduce(numbers)
        if kept != self._kept:
            self._kept, self._number_atoms = kept, kept.atoms()

    def _read_list(self, given: list[Any], numbers: Numbers) -> list[Atom]:
        try:
            if self._atoms.issuperset(given):
                return given
        except TypeError:  # An atom written as a list cannot be looked up.
            pass
        atoms = []
        for raw in sorted(given, key=str):
            if isinstance(raw, str) and raw in self._atoms:
                atoms.append(raw)
            elif pair := self._value_in(raw):
                if numbers.setdefault(*pair) != pair[1]:
                    raise InputError(f"{self._source} gave two values for {pair[0]}")
            else:
                atoms.append(atom := to_atom(raw))
                if atom not in self._atoms:
                    self._check(atom, atom)
                    self._atoms.add(atom)
        return atoms

    def _value_in(self, raw: RawAtom) -> tuple[Expression, Number | None] | None:
        """For an atom such as `(= (wood) 3)` or `("=", "(wood)", 3)`; None for any other."""
        term: Any
        if isinstance(raw, str) and _VALUE_OF_ARITHMETIC.match(raw):
            return value_in(raw)
        if isinstance(raw, str) and (match := _VALUE_OF_FLUENT.fullmatch(raw.strip())):
            term, value = match[1], _number_in(match[2].strip())
        elif isinstance(raw, tuple | list) and len(raw) == 3 and raw[0] == "=":
            term, value = raw[1:]
        else:
            return None
        if (fluent := to_atom(term)) not in self._fluents:
            self._check(value_atom(fluent, 0), fluent)
            self._fluents.add(fluent)
        return fluent, self._number(fluent, value)

    def _read_mapping(self, report: Mapping[Any, Any], numbers: Numbers) -> list[Atom]:
        atoms = []
        for key, value in report.items():
            name, is_fluent = self._keys.get(key) or self._meet(key, value)
            if is_fluent:
                numbers[name] = value if type(value) is int else self._number(name, value)
            elif value is True or (value is not False and self._truth(name, value)):
                atoms.append(name)
        return atoms

    def _meet(self, key: RawAtom, value: object) -> tuple[Atom, bool]:
        name = to_atom(key)
        is_number = not (value is None or "bool" in str(getattr(value, "dtype", type(value))))
        atom = (self._signature or Signature({}, ())).atom_for(name, is_number)
        self._check(atom, name)
        self._keys[key] = name, atom != name
        return self._keys[key]

    def _truth(self, atom: Atom, value: object) -> bool:
        try:
            if not isinstance(value, str):
                return bool(value)
        except (ValueError, RuntimeError):  # An array with several entries.
            pass
        raise InputError(f"{self._source} gave {value!r:.80} for {atom}, not True or False")

    def _number(self, fluent: Fluent, value: Any) -> Number:
        try:
            number = value.item() if hasattr(value, "item") else value
            if isinstance(number, float):
                return decimal_of(number)
            if not isinstance(number, str):
                return exact(Fraction(number))
        except (TypeError, ValueError, OverflowError, RuntimeError):
            pass
        raise InputError(f"{self._source} gave {value!r:.80} for {fluent}, not a finite number")

    def _check(self, atom: Atom, shown: str) -> None:
        """Raise or warn if the model lacks `atom`, which the message calls `shown`."""
        if (signature := self._signature) is None or self._strict is None:
            return
        gave = f"{self._source} gave {shown}"
        if not signature.declares(atom):
            if self._strict:
                raise InputError(f"{gave}: {signature.misuse(atom)}")
            self._warn_once(_terms(atom)[0][0], gave, signature.misuse(atom))
        elif self._strict:
            for name in signature.unknown_objects(atom):
                if name not in self._warned_of:  # The search for a hint is slow.
                    hint = did_you_mean(name, signature.objects)
                    self._warn_once(name, gave, f"the problem has no object '{name}'{hint}")

    def _warn_once(self, name: str, gave: str, reason: str) -> None:
        if name not in self._warned_of:
            self._warned_of.add(name)
            warnings.warn(f"{gave}, which the tracker ignores: {reason}", stacklevel=1)


def _number_in(text: str) -> object:
    """The number that `text` spells, or else the text. A long decimal is a float, printed."""
    try:
        if text.startswith("(/"):
            return Fraction(*map(int, text[2:].removesuffix(")").split()))
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    except (ValueError, TypeError, ZeroDivisionError):
        return text


def _snapshot(report: object) -> object:
    """A copy to compare the next report with; None if no copy is safe from later changes."""
    if isinstance(report, frozenset):
        return report
    if isinstance(report, set | list | tuple) and list not in map(type, report):
        return report if isinstance(report, tuple) else report.copy()
    if type(report) is dict and _SCALARS.issuperset(map(type, report.values())):
        return report.copy()
    return None
