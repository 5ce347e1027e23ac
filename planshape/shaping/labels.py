"""Read what a labeller or a world reports, and check it against the model."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from planshape.atoms import Atom, Label, RawAtom, to_label, words
from planshape.errors import InputError, did_you_mean
from planshape.pddl.model import Model


@dataclass(frozen=True)
class Signature:
    """The names that a model declares. `atom in signature` asks if the model has the atom.

    >>> signature = Signature({"holding": 1}, {"key"})
    >>> "(holding key)" in signature, signature.unknown_objects("(holding cup)")
    (True, ['cup'])
    >>> signature.misuse("(holdng key)")
    "unknown predicate 'holdng'; did you mean 'holding'?"
    """

    predicates: Mapping[str, int]
    """Each predicate's number of arguments."""
    objects: Collection[str]

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls({name: len(each) for name, each in model.predicates.items()}, model.objects)

    def __contains__(self, atom: Atom) -> bool:
        return self.declares(atom) and not self.unknown_objects(atom)

    def declares(self, atom: Atom) -> bool:
        """Whether the model has the atom's predicate, with that number of arguments."""
        name, *arguments = words(atom)
        return self.predicates.get(name) == len(arguments)

    def unknown_objects(self, atom: Atom) -> list[str]:
        return [name for name in words(atom)[1:] if name not in self.objects]

    def misuse(self, atom: Atom) -> str:
        """What is wrong with an atom that the model does not declare."""
        (name, *arguments), known = words(atom), self.predicates
        if name not in known:
            hint = did_you_mean(name, known) or f"; the domain has {', '.join(sorted(known))}"
            return f"unknown predicate '{name}'{hint}"
        form = " ".join([name, *(f"?x{place + 1}" for place in range(known[name]))])
        takes = f"{known[name]} argument{'s' * (known[name] != 1)}"
        return f"'{name}' takes {takes}, not {len(arguments)}; write it as ({form})"


class LabelReader:
    """Turns reported atoms into labels, and checks each atom the first time that it appears.

    A labeller is written for one model, so it is read `strict`ly: an unknown predicate is an
    error, and an unknown object a warning. A world may know more than a rough model does, so
    there an unknown predicate is only a warning. With no `signature`, nothing is checked.
    """

    def __init__(
        self, signature: Signature | None, source: str = "the labeller", *, strict: bool = True
    ) -> None:
        self._source, self._strict = source, strict
        self._warned_of: set[str] = set()
        self.use(signature)

    def use(self, signature: Signature | None) -> None:
        """Check against another model from now on, without repeating warnings."""
        self._signature = signature
        self._checked: set[Atom] = set()
        self._report: object = ()
        self._label: Label = frozenset()

    def __call__(self, report: Iterable[RawAtom]) -> Label:
        """The label. While it is unchanged, the very same object is returned."""
        if type(report) is not type(self._report) or report != self._report:
            if (label := self._read(report)) != self._label:
                self._label = label
            self._report = _snapshot(report)
        return self._label

    def _read(self, report: Iterable[RawAtom]) -> Label:
        if isinstance(report, str | Mapping) or not isinstance(report, Iterable):
            raise InputError(
                f"{self._source} gave {report!r:.80}, "
                "not a list of the atoms that hold, such as ['(holding key)']"
            )
        atoms = list(report)
        try:
            if self._checked.issuperset(atoms):
                return frozenset(atoms)  # type: ignore[arg-type]
        except TypeError:  # An atom written as a list cannot be looked up.
            pass
        label = to_label(atoms)
        for atom in sorted(label - self._checked):
            if self._signature is not None:
                self._check(atom, self._signature)
            self._checked.add(atom)
        return label

    def _check(self, atom: Atom, signature: Signature) -> None:
        if not signature.declares(atom):
            if self._strict:
                raise InputError(f"{self._source} gave {atom}: {signature.misuse(atom)}")
            if self._is_news(words(atom)[0]):
                self._warn(atom, signature.misuse(atom))
        elif self._strict:
            for name in filter(self._is_news, signature.unknown_objects(atom)):
                hint = did_you_mean(name, signature.objects)
                self._warn(atom, f"the problem has no object '{name}'{hint}")

    def _is_news(self, name: str) -> bool:
        """True the first time that a name is asked about."""
        is_news = name not in self._warned_of
        self._warned_of.add(name)
        return is_news

    def _warn(self, atom: Atom, reason: str) -> None:
        message = f"{self._source} gave {atom}, which the tracker ignores: {reason}"
        warnings.warn(message, stacklevel=1)


def _snapshot(report: object) -> object:
    """A copy to compare the next report with. Where none is safe, a value equal to nothing."""
    if isinstance(report, frozenset):
        return report
    if isinstance(report, set | list | tuple) and list not in map(type, report):
        return report if isinstance(report, tuple) else report.copy()
    return object()
