"""The belief base: the user's problem, and how experience has changed it."""

from collections.abc import Collection, Iterator
from functools import cached_property

from planshape.atoms import Atom, words
from planshape.pddl.editing import Edit, edited
from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.model import Model
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.revision.record import Kind, Note, Revision, Section, TrainingTime


class Beliefs:
    """Each change is logged with its evidence. The text is always made anew from the original."""

    def __init__(self, domain: str, problem: str) -> None:
        self.original = read_model(Source("<domain>", domain), Source("<problem>", problem))
        self.now = TrainingTime(0, 0)
        self.changes: list[Revision] = []
        self.notes: list[Note] = []
        self.facts: dict[Atom, bool] = {}
        """The initial facts on which these beliefs differ from the user's."""
        self.objects: dict[str, str] = {}
        """Those that were discovered, with their types."""
        self.goals: list[Atom] = []
        """Wanted beside the user's own."""
        self._values: dict[str, str] = {}

    @cached_property
    def model(self) -> Model:
        """With every goal that is wanted, in reach or not."""
        return self.read(self.text())

    def read(self, problem: str) -> Model:
        return read_model(self.original.domain, Source(self.original.problem.name, problem))

    def text(self, dropped: Collection[str] = (), absent: Collection[str] = ()) -> str:
        """The problem, less some parts of its goal and some objects."""
        added = [atom for atom, holds in self.facts.items() if holds]
        added += [f"(= {term} {value})" for term, value in self._values.items()]
        init = Edit(added, [atom for atom, holds in self.facts.items() if not holds])
        objects = {**self.objects, **dict.fromkeys(absent)}
        return edited(self.original, init, Edit(self.goals, list(dropped)), objects)

    def holds(self, literal: Literal) -> bool:
        atom = atom_of(literal)
        return self.facts.get(atom, atom in self.original.init) != is_negative(literal)

    def accept(self, literal: Literal, evidence: str) -> None:
        """Make the literal true at the start."""
        if not self.holds(literal):
            atom, positive = atom_of(literal), not is_negative(literal)
            if self.facts.pop(atom, None) is None:
                self.facts[atom] = positive
            self._changed("expand" if positive else "contract", atom, evidence, "init")

    def declare(self, name: str, kind: str, evidence: str) -> None:
        if self.objects.get(name) != kind:
            self.objects[name] = kind
            self._changed("expand", f"{name} - {kind}", evidence, "objects")

    def want(self, atom: Atom, wanted: bool, evidence: str) -> None:
        if (atom in self.goals) != wanted:
            (self.goals.append if wanted else self.goals.remove)(atom)
            self._changed("expand" if wanted else "contract", atom, evidence, "goal")

    def price(self, term: str) -> None:
        """An action with no cost never applies, so guess the highest of its kind."""
        if term not in self.original.values and term not in self._values:
            known = self.original.values.items()
            value = max((v for other, v in known if words(other)[0] == words(term)[0]), default=1)
            self._values[term] = f"{float(value):.12g}"
            self.note(f"the cost {term} is unknown, and is guessed to be {self._values[term]}")
            vars(self).pop("model", None)

    def orphans(self) -> Iterator[str]:
        """The user's objects of which only retracted facts speak."""
        model = self.model
        spoken_of = {name for atom in (*model.init, *model.values) for name in words(atom)[1:]}
        retracted = (atom for atom, holds in self.facts.items() if not holds)
        for name in dict.fromkeys(name for atom in retracted for name in words(atom)[1:]):
            if name not in spoken_of:
                yield name

    def log(self, kind: Kind, entry: str, evidence: str, section: Section) -> None:
        step, episode = self.now
        self.changes.append(Revision(step, max(1, episode), kind, entry, evidence, section))

    def note(self, text: str) -> None:
        self.notes.append(Note(self.now.step, text))

    def _changed(self, kind: Kind, entry: str, evidence: str, section: Section) -> None:
        self.log(kind, entry, evidence, section)
        vars(self).pop("model", None)
