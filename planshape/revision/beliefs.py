"""The user's problem as experience has changed it, with a log of the changes."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from planshape.atoms import Atom, words
from planshape.pddl.editing import Edit, edited, goal_parts, names_outside_init
from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.model import And, Formula, LiftedLiteral, Model, conjuncts
from planshape.pddl.numeric import Fluent, Number, spell, value_atom
from planshape.pddl.source import Source
from planshape.revision.record import Kind, Note, Revision, Section, TrainingTime
from planshape.revision.seen_labels import supertypes
from planshape.revision.trends import is_close


class Beliefs:
    def __init__(self, original: Model) -> None:
        self.original = original
        self.now = TrainingTime(0, 0)
        self.changes: list[Revision] = []
        self.notes: list[Note] = []
        self.facts: dict[Atom, bool] = {}
        """The initial facts that differ from the user's: True if added, False if retracted."""
        self.objects: dict[str, str] = {}
        """The objects added, with their types."""
        self.goals: list[Atom] = []
        """The atoms added to the goal."""
        self.original_goal = goal_parts(original)
        self._values: dict[Fluent, Number] = {}

    @property
    def goal(self) -> dict[str, Formula]:
        """Each part of the goal by its text, whether or not it is in reach."""
        added = {atom: LiftedLiteral(words(atom)[0], (*words(atom)[1:],)) for atom in self.goals}
        return {**self.original_goal, **added}

    @cached_property
    def model(self) -> Model:
        return self.model_without()

    def model_without(self, dropped: Collection[str] = (), absent: Collection[str] = ()) -> Model:
        """The believed model, less the `dropped` parts of its goal and the `absent` objects."""
        model = self.original
        objects = {name: supertypes(model, kind) for name, kind in self.objects.items()}
        places = dict.fromkeys(self.facts, model.sections["define"]) | dict(model.init)
        kept = (formula for text, formula in self.goal.items() if text not in dropped)
        return replace(
            model,
            objects={k: v for k, v in {**model.objects, **objects}.items() if k not in absent},
            init={atom: places[atom] for atom in (*model.init, *self.facts) if self.holds(atom)},
            values={**model.values, **self._values},
            goal=And(tuple(part for formula in kept for part in conjuncts(formula))),
        )

    def source(self, dropped: Collection[str] = (), absent: Collection[str] = ()) -> Source:
        """The user's text, edited to say what `model_without` does."""
        added = [atom for atom, holds in self.facts.items() if holds]
        init = Edit(added, [atom for atom, holds in self.facts.items() if not holds])
        objects = {**self.objects, **dict.fromkeys(absent)}
        text = edited(self.original, init, Edit(self.goals, list(dropped)), objects, self._values)
        return Source(self.original.problem.name, text)

    def holds(self, literal: Literal) -> bool:
        atom = atom_of(literal)
        return self.facts.get(atom, atom in self.original.init) != is_negative(literal)

    def accept(self, literal: Literal, evidence: str) -> None:
        """Make the literal true at the start."""
        if not self.holds(literal):
            atom, positive = atom_of(literal), not is_negative(literal)
            if self.facts.pop(atom, None) is None:
                self.facts[atom] = positive
            self.log("expand" if positive else "contract", atom, evidence, "init")

    def declare(self, name: str, kind: str, evidence: str) -> None:
        if self.objects.get(name) != kind:
            self.objects[name] = kind
            self.log("expand", f"{name} - {kind}", evidence, "objects")

    def set_goal(self, atom: Atom, wanted: bool, evidence: str) -> None:
        if (atom in self.goals) != wanted:
            (self.goals.append if wanted else self.goals.remove)(atom)
            self.log("expand" if wanted else "contract", atom, evidence, "goal")

    def set_value(self, fluent: Fluent, value: Number, evidence: str) -> None:
        """Give a number another initial value."""
        if not is_close(old := self.model.values.get(fluent), value):
            self._values[fluent] = value
            if old is not None:
                self.log("contract", value_atom(fluent, old), evidence, "init")
            self.log("expand", value_atom(fluent, value), evidence, "init")

    def guess_cost(self, term: str) -> None:
        """Give an undefined cost the highest value of its function, so that plans can use it."""
        if term not in self.original.values and term not in self._values:
            known = self.original.values.items()
            value = max((v for other, v in known if words(other)[0] == words(term)[0]), default=1)
            self._values[term] = value
            self.note(f"the cost {term} is unknown, and is guessed to be {spell(value)}")

    def unmentioned_objects(self) -> list[str]:
        """The user's objects that only retracted facts named."""
        stated = (*self.model.init, *self.model.values, *self.goals)
        named = names_outside_init(self.original).union(*(words(atom)[1:] for atom in stated))
        retracted = (atom for atom, holds in self.facts.items() if not holds)
        return list(
            {name: 0 for atom in retracted for name in words(atom)[1:] if name not in named}
        )

    def log(self, kind: Kind, entry: str, evidence: str, section: Section) -> None:
        step, episode = self.now
        self.changes.append(Revision(step, max(1, episode), kind, entry, evidence, section))
        vars(self).pop("model", None)

    def note(self, text: str) -> None:
        self.notes.append(Note(self.now.step, text))
        vars(self).pop("model", None)
