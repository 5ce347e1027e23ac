"""The user's model with some edits, and its text."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from planshape.atoms import Atom, words
from planshape.pddl import editing
from planshape.pddl.domain_editing import constants_of, edited_domain, objects_named
from planshape.pddl.model import And, Formula, LiftedLiteral, Model, conjuncts
from planshape.pddl.source import Source
from planshape.revision.repair.edits import Edit, applied
from planshape.revision.seen_atoms import supertypes


@dataclass(frozen=True)
class Beliefs:
    original: Model
    edits: tuple[Edit, ...] = ()
    objects: Mapping[str, str] = field(default_factory=dict)
    """The objects added, with their types."""
    goals: tuple[Atom, ...] = ()
    """The atoms added to the goal."""

    @classmethod
    def of(cls, original: Model, edits: Collection[Edit]) -> Self:
        return cls(
            original,
            tuple(each for each in edits if each.section not in ("objects", "goal")),
            {x.item: x.text.split()[-1] for x in edits if x.section == "objects"},
            tuple(each.text for each in edits if each.section == "goal"),
        )

    @cached_property
    def goal(self) -> dict[str, Formula]:
        """Each part of the goal by its text, whether or not it is in reach."""
        added = {atom: LiftedLiteral(words(atom)[0], (*words(atom)[1:],)) for atom in self.goals}
        return {**editing.goal_parts(self.original), **added}

    @cached_property
    def model(self) -> Model:
        return self.model_without()

    def model_without(self, dropped: Collection[str] = (), absent: Collection[str] = ()) -> Model:
        """The believed model, less the `dropped` parts of its goal and the `absent` objects."""
        model = applied(self.original, self.edits)
        objects = {name: supertypes(model, kind) for name, kind in self.objects.items()}
        kept = (formula for text, formula in self.goal.items() if text not in dropped)
        return replace(
            model,
            objects={k: v for k, v in {**model.objects, **objects}.items() if k not in absent},
            goal=And(tuple(part for formula in kept for part in conjuncts(formula))),
        )

    def sources(
        self, dropped: Collection[str] = (), absent: Collection[str] = ()
    ) -> tuple[Source, Source]:
        """The user's domain and problem, edited to say what `model_without` does."""
        old, new, constants = self.original, self.model, self._new_constants()
        domain = Source(old.domain.name, edited_domain(old, new.schemas, constants))
        is_one_text = old.domain.text == old.problem.text
        init = editing.Edit(
            [atom for atom in new.init if atom not in old.init],
            [atom for atom in old.init if atom not in new.init],
        )
        goal = editing.Edit(self.goals, list(dropped))
        objects = {**self.objects, **dict.fromkeys([*absent, *constants])}
        base = replace(old, problem=domain) if is_one_text else old
        problem = Source(old.problem.name, editing.edited(base, init, goal, objects, new.values))
        return problem if is_one_text else domain, problem

    def _new_constants(self) -> dict[str, str]:
        """The objects that the domain now names, each with its narrowest type."""
        model = self.model
        had, has = (
            set().union(*map(objects_named, m.schemas.values())) for m in (self.original, model)
        )
        return {
            name: max(sorted(model.objects[name]), key=lambda kind: len(supertypes(model, kind)))
            for name in sorted(has - had - constants_of(model))
        }

    def unmentioned_objects(self) -> list[str]:
        """The user's objects that only retracted facts named."""
        stated = (*self.model.init, *self.model.values, *self.goals)
        named = editing.names_outside_init(self.original).union(*(words(x)[1:] for x in stated))
        retracted = (atom for atom in self.original.init if atom not in self.model.init)
        return list(
            {name: 0 for atom in retracted for name in words(atom)[1:] if name not in named}
        )
