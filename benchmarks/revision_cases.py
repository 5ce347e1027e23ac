"""Seeded pairs of a true problem and a damaged model of it, in three domains."""

import random
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

import planshape
from planshape.errors import NoPlanError
from planshape.tasks.task import Task
from planshape.tasks.task_file import bundled_tasks
from planshape.worlds.bundled.flags import FLAGS, ROOM_OF

ATTEMPTS_PER_SETTING = 20

DELIVERY = """(define (domain delivery) (:types town parcel)
  (:predicates (at ?t - town) (road ?a ?b - town) (lies ?p - parcel ?t - town) (aboard ?p - parcel))
  (:action drive :parameters (?a ?b - town)
    :precondition (and (at ?a) (road ?a ?b)) :effect (and (at ?b) (not (at ?a))))
  (:action load :parameters (?p - parcel ?t - town)
    :precondition (and (at ?t) (lies ?p ?t)) :effect (and (aboard ?p) (not (lies ?p ?t))))
  (:action unload :parameters (?p - parcel ?t - town)
    :precondition (and (at ?t) (aboard ?p)) :effect (and (lies ?p ?t) (not (aboard ?p)))))"""

CASTLE = """(define (domain castle) (:types room key)
  (:predicates (at ?r - room) (door ?a ?b - room) (gate ?a ?b - room ?k - key)
               (key-in ?k - key ?r - room) (holding ?k - key))
  (:action walk :parameters (?a ?b - room)
    :precondition (and (at ?a) (door ?a ?b)) :effect (and (at ?b) (not (at ?a))))
  (:action pass :parameters (?a ?b - room ?k - key)
    :precondition (and (at ?a) (gate ?a ?b ?k) (holding ?k)) :effect (and (at ?b) (not (at ?a))))
  (:action take :parameters (?k - key ?r - room)
    :precondition (and (at ?r) (key-in ?k ?r)) :effect (holding ?k)))"""


class Setting(NamedTuple):
    domain: str
    objects: str
    facts: frozenset[str]
    goal: str
    link: str
    """The predicate that joins `places`, and the one that puts a thing in one of them."""
    placement: str
    places: list[str]

    def problem(self, facts):
        name = self.domain.split()[2].rstrip(")")
        init = "\n    ".join(sorted(facts))
        sections = f"(:objects {self.objects})\n  (:init\n    {init})\n  (:goal {self.goal})"
        return f"(define (problem p) (:domain {name})\n  {sections})\n"


def both_ways(predicate, pairs):
    return {f"({predicate} {a} {b})" for pair in pairs for a, b in permutations(pair)}


def delivery(rng):
    """Twelve towns on a ring with three chords, and two parcels to move."""
    towns = [f"t{number}" for number in range(12)]
    pairs = [*zip(towns, towns[1:] + towns[:1], strict=True)]
    pairs += [rng.sample(towns, 2) for _ in range(3)]
    a, b, c, d = rng.sample(towns, 4)
    facts = both_ways("road", pairs) | {"(at t0)", f"(lies p1 {a})", f"(lies p2 {b})"}
    objects, goal = f"{' '.join(towns)} - town p1 p2 - parcel", f"(and (lies p1 {c}) (lies p2 {d}))"
    return Setting(DELIVERY, objects, frozenset(facts), goal, "road", "lies", towns)


def castle(rng):
    """Three wings of five rooms. Each wing hides the key of the gate to the next."""
    wings = [[f"{wing}{number}" for number in range(5)] for wing in "abc"]
    facts = {"(at a0)"}
    for wing in wings:
        tree = [(room, rng.choice(wing[:place])) for place, room in enumerate(wing) if place]
        facts |= both_ways("door", [*tree, rng.sample(wing, 2), rng.sample(wing, 2)])
    for key, near, far in zip(["k1", "k2"], wings, wings[1:], strict=False):
        ends = rng.choice(near), far[0]
        facts |= {f"(gate {a} {b} {key})" for a, b in permutations(ends)}
        facts.add(f"(key-in {key} {rng.choice(near)})")
    rooms = [room for wing in wings for room in wing]
    objects = f"{' '.join(rooms)} - room k1 k2 - key"
    return Setting(CASTLE, objects, frozenset(facts), "(at c4)", "door", "key-in", rooms)


def _of(setting, predicate):
    return sorted(fact for fact in setting.facts if fact.startswith(f"({predicate} "))


def _false(setting, rng):
    return {f"({setting.link} {' '.join(rng.sample(setting.places, 2))})"} - setting.facts, set()


def _missing(setting, rng):
    return set(), {rng.choice(_of(setting, setting.link))}


def _moved(setting, rng):
    fact = rng.choice(_of(setting, setting.placement))
    elsewhere = f"{fact.rpartition(' ')[0]} {rng.choice(setting.places)})"
    return {elsewhere} - setting.facts, {fact}


DAMAGES = {
    "none": [],
    "a false link": [_false],
    "a missing link": [_missing],
    "a thing moved": [_moved],
    "all three": [_false, _missing, _moved],
}


def steps_need(steps, fact):
    """Whether one of a plan's steps names the fact's objects, in its order."""
    return any(fact.partition(" ")[2] in step for step in steps)


class Case(NamedTuple):
    task: Task
    false: set[str]
    missing: set[str]


def damaged(make, damage, seed):
    """Each false fact is part of the model's plan, and each missing one of the true plan."""
    rng = random.Random(seed)
    while True:
        setting = make(rng)
        world = setting.domain, setting.problem(setting.facts)
        best = planshape.compile(*world)
        for _ in range(ATTEMPTS_PER_SETTING):
            harms = [harm(setting, rng) for harm in DAMAGES[damage]]
            false, missing = (set().union(*(harm[side] for harm in harms)) for side in (0, 1))
            is_whole = len(false | missing) == len(harms) + (_moved in DAMAGES[damage])
            if not is_whole or not all(steps_need(best.plan, fact) for fact in missing):
                continue
            with suppress(NoPlanError):
                plan = planshape.compile(world[0], setting.problem(setting.facts - missing | false))
                if all(steps_need(plan.plan, fact) for fact in false):
                    return Case(planshape.load_task(plan, world=world), false, missing)


def flag_case(seed):
    """Each flag is known, false, missing or in neither, and some flag is false or missing."""
    rng = random.Random(seed)
    while True:
        believed, real = ({flag for flag in FLAGS if rng.random() < 2 / 3} for _ in range(2))
        if believed and real and believed != real:
            return flag_task(believed, real), flag_facts(real)


def flag_facts(flags):
    return {f"(flag-in flag-{flag} {ROOM_OF[FLAGS[flag]]})" for flag in flags}


def flag_task(believed, real):
    folder = bundled_tasks()["flags"]
    problem = (folder / "problem.pddl").read_text(encoding="utf-8")
    for flag in FLAGS.keys() - believed:
        for mention in (*flag_facts([flag]), f"(taken flag-{flag})", f"flag-{flag} "):
            problem = problem.replace(mention, "")
    return planshape.load_task(
        folder / "domain.pddl",
        problem,
        world="planshape.worlds.bundled.flags:FlagMaze",
        parameters={"flags": {flag: FLAGS[flag] for flag in sorted(real)}},
        goal_reward=100 * len(believed),
    )
