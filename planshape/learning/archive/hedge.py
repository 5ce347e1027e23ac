"""While the plan stalls, look around the atoms that are least explored, as it may be wrong.

A wrong plan misses some fact, such as a room that it never visits. Places are far too many to try
alike, and so are labels. Atoms are few.

A *front* is the first label of a plan step that no way has gone on from. That is the furthest step,
and any that ways have only skipped ahead from, since a skip may be a lure. An atom's *lead* is the
label with it that lacks least of a front: the unvisited room, with the keys still in hand. Its
*rivals* are the leads that promise as much, itself included.
"""

from bisect import bisect
from collections import Counter
from typing import NamedTuple

from planshape.atoms import Atom, Label
from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Moment, Place, Progress
from planshape.learning.engine.interning import Interner


class Lead(NamedTuple):
    label: Label
    lack: int


class Hedge:
    def __init__(self, labels: Interner[Label]) -> None:
        self._labels = labels
        self._everywhere: list[Place] = []
        self._places: dict[Label, list[Place]] = {}
        self._fronts: dict[int, Label | None] = {}
        """By plan step. None once a way has gone on from it."""
        self._leads: dict[Atom, Lead] = {}
        self._crossed: set[Label] = set()
        """The labels from which a new one has been found."""
        self._rivals: dict[Lead, int] = {}
        """How many each lead has. Empty if out of date."""
        self._steps: Counter[Atom] = Counter()
        """Of the walks that began where an atom held."""
        self._total = self._stall = self._unguided = 0
        """The steps of all walks, of the plan's own since it last gained, and of those that ignored
        it. All steps before that gain count among the last."""

    def add(self, end: Moment) -> None:
        """Note the first way to a place."""
        if (label := self._labels[end.progress.label]) not in self._places:
            self._places[label], self._rivals = [], {}
            if end.previous:
                self._crossed.add(self._labels[end.previous.progress.label])
            self._offer(label)
        self._places[label].append(end.place)
        self._everywhere.append(end.place)
        if not end.progress.has_undone:
            self._move_fronts((end.previous or end).progress, end.progress.plan_step, label)

    def due(self) -> list[Place] | None:
        """The places that are furthest behind their share of the stall, if any are behind.

        An atom's share is one over its lead's rivals, so that however many there are, the plan
        keeps much of the time. All places together have a whole share, as atoms may be of no help.
        """
        self._rivals = self._rivals or self._count_rivals()
        least, pool = self._stall, None
        if self._unguided and (had := tuning.HEDGE_PATIENCE + self._unguided) < least:
            least, pool = had, self._everywhere
        for atom, lead in self._leads.items():
            if (had := self._rivals[lead] * (tuning.HEDGE_PATIENCE + self._steps[atom])) < least:
                least, pool = had, self._places[lead.label]
        return pool

    def spend(self, steps: int, start: Moment, pool: list[Place] | None) -> None:
        """Count a walk from the `pool` that was due, or else the plan's own."""
        self._total += steps
        if pool is None:
            self._stall += steps
        elif pool is self._everywhere:
            self._unguided += steps
        for atom in self._labels[start.progress.label]:
            self._steps[atom] += steps

    def _count_rivals(self) -> dict[Lead, int]:
        """Of leads that lack alike, those not yet crossed promise more: they may hide an exit."""
        ranks = {lead: (lead.lack, lead.label in self._crossed) for lead in self._leads.values()}
        order = sorted(ranks.values())
        return {lead: bisect(order, rank) for lead, rank in ranks.items()}

    def _move_fronts(self, before: Progress, step: int, label: Label) -> None:
        fronts, rise = self._fronts, step - before.plan_step
        is_direct = rise == 1 or (rise > 1 and not before.has_undone)
        goes_on = is_direct and fronts.get(before.plan_step) is not None
        if step in fronts and not goes_on:
            return
        if step > max(fronts, default=0):
            self._stall, self._unguided = 0, self._total
        fronts.setdefault(step, label)
        if goes_on:
            fronts[before.plan_step] = None
        self._leads, self._rivals = {}, {}
        for each in self._places:
            self._offer(each)

    def _offer(self, label: Label) -> None:
        """Make it the lead of its atoms, but for those that have a better one."""
        fronts = (each for each in self._fronts.values() if each is not None)
        lead = Lead(label, min((len(front - label) for front in fronts), default=0))
        for atom in sorted(label):  # A set's order differs between processes.
            if lead.lack <= self._leads.get(atom, lead).lack:
                self._leads[atom] = lead
