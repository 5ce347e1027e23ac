"""Repair damaged competition domains, and learn them from no actions at all.

python benchmarks/revision_ipc.py FOLDER damaged|empty|steps [--tuning] [--cases N] [--only NAME]

FOLDER has a folder for each domain, with two problems, and `index.json` with their optimal costs.
The true domain and one problem are the world. A repair is judged on the other problem.
"""

import argparse
import json
import random
import time
from functools import cache
from itertools import count, permutations, product
from pathlib import Path

import planshape
from planshape.errors import PlanshapeError
from planshape.experiments.execution.one_run import train_one
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.pddl.domain_editing import edited_domain
from planshape.pddl.model import LiftedLiteral
from planshape.pddl.reader import read_model
from planshape.pddl.writing import parts_of
from planshape.planning.grounding.grounder import ground
from planshape.planning.search.space import StateSpace
from planshape.revision.repair.edits import Edit, applied, edits_between, part_edit
from planshape.revision.repair.lifting import fits
from planshape.revision.training.revising_trainer import RevisingTrainer

DOMAINS = [
    *("data-network-opt18-strips", "depot", "elevators-opt08-strips", "freecell"),
    *("ged-opt14-strips", "logistics00", "miconic", "mprime", "mystery", "parcprinter-08-strips"),
    *("pipesworld-notankage", "rovers", "scanalyzer-08-strips", "sokoban-opt08-strips", "tpp"),
    *("transport-opt08-strips", "woodworking-opt08-strips", "zenotravel"),
]
"""Every STRIPS domain whose two problems share one domain."""
TUNING = DOMAINS[1::3]
"""Revision was tuned on these alone."""
FIRST_CASE = 12
"""Earlier cases were looked at while mending faults."""
STEPS, LARGE_STEPS = 50_000, 100_000
LARGE_PROBLEMS = {"logistics00": Path(__file__).with_name("three-cities.pddl")}
DAMAGES = [
    *product(("precondition", "effect"), ("missing", "extra", "wrong")),
    ("action", "missing"),
]

_tables = TableCache()


def files(folder, name):
    """The domain's text, and each problem's text with its optimal cost."""
    index = json.loads((folder / "index.json").read_text())
    own = [each for each in index if each["problem"].startswith(f"{name}/")]
    problems = [((folder / each["problem"]).read_text(), each["optimal_cost"]) for each in own]
    return (folder / own[0]["domain"]).read_text(), problems


def literals(schema, section):
    parts = parts_of(schema)[f":{section}"].values()
    return [each for each in parts if isinstance(each, LiftedLiteral)]


def random_literal(model, schema, section, rng):
    """A well-typed literal that the action does not have. An effect is on a changeable atom."""
    names = sorted(model.changeable if section == "effect" else model.predicates)
    options = [
        LiftedLiteral(name, tuple(each.name for each in row))
        for name in names
        for row in permutations(schema.parameters, len(model.predicates[name]))
        if all(map(fits, [model] * len(row), row, model.predicates[name]))
    ]
    stated = {each.atom({}) for each in literals(schema, section)}
    options = [each for each in options if each.atom({}) not in stated]
    if not options:
        return None
    name = rng.choice(sorted({each.predicate for each in options}))
    chosen = rng.choice([each for each in options if each.predicate == name])
    return LiftedLiteral(name, chosen.arguments, section != "effect" or rng.random() < 0.5)


def damaged(model, seed):
    """The model with one to three random mistakes."""
    rng = random.Random(seed)
    for _ in range(1 + seed % 3):
        edits = []
        while model.schemas and not edits:
            schema, (section, kind) = rng.choice([*model.schemas.values()]), rng.choice(DAMAGES)
            if section == "action":
                edits.append(Edit("action", False, schema.name, schema.name))
            elif literals(schema, section):
                old = rng.choice(literals(schema, section))
                edits += [part_edit(section, False, old, schema.name)] * (kind != "extra")
                if kind != "missing" and (new := random_literal(model, schema, section, rng)):
                    edits.append(part_edit(section, True, new, schema.name))
        model = applied(model, edits)
    return model


@cache
def true_space(domain, problem):
    return StateSpace(ground(read_model(domain, problem)))


@cache
def solves(repaired, domain, problem, best):
    """Whether its plan is valid, and costs `best` if given. New actions match by their effects."""
    truth = true_space(domain, problem)
    if not edits_between(read_model(domain, problem), read_model(repaired, problem)):
        return True
    try:
        plan = planshape.compile(repaired, problem, time_limit=15).plan
        space = StateSpace(ground(read_model(repaired, problem)))
    except PlanshapeError:
        return False
    state, believed, cost = truth.initial, space.initial, 0
    for name in plan:
        after = space.apply(believed, space.index[name])
        moves = [(truth.cost(state, n), truth.apply(state, n), n) for n in truth.applicable(state)]
        change = set(space.changed(believed, after))
        named = [each for each in moves if each[2] == truth.index.get(name)]
        alike = named or [each for each in moves if set(truth.changed(state, each[1])) == change]
        if not alike:
            return False
        price, state, _ = min(alike)
        believed, cost = after, cost + price
    return truth.is_goal(state) and best in (cost, None)


def trained(model_domain, domain, problem, seed):
    """What `train --revise` hands back."""
    task = planshape.load_task(model_domain, problem, world=(domain, problem), planless=True)
    settings = Settings(revise=True, steps=STEPS, regret=False)
    return train_one(task, settings, seed, keep_policy=False).revised


def run_damaged(name, domain, problems, cases):
    """Cases take the two problems in turn as the world."""
    for seed in cases:
        (problem, _), (other, best) = problems[seed % 2], problems[1 - seed % 2]
        model = read_model(domain, problem)
        wrong = damaged(model, seed)
        text = edited_domain(model, wrong.schemas, {})
        started = time.process_time()
        result = trained(text, domain, problem, seed)
        yield {
            "domain": name,
            "seed": seed,
            "seconds": round(time.process_time() - started, 2),
            "steps": result.search_steps,
            "before": solves(text, domain, other, best),
            "after": solves(result.domain, domain, other, best),
            "damage": [str(each) for each in edits_between(model, wrong)],
            "left": [
                str(each) for each in edits_between(model, read_model(result.domain, problem))
            ],
        }


def first_goal(task, seed, **options):
    """Of the default learner, or None. Worlds without chance are solved from then on."""
    settings = Settings(steps=LARGE_STEPS, regret=False, **options)
    table = _tables.open(task, seed, regret=False)
    trainer = (RevisingTrainer if settings.revise else Trainer)(task, settings, seed, table)
    while trainer.spent < LARGE_STEPS and not trainer.simulation.clock["first_goal"]:
        trainer.advance(LARGE_STEPS, FOREVER)
    return int(trainer.simulation.clock["first_goal"]) or None


def run_steps(name, domain, problems, cases):
    """Steps to solve a large world, with damage that leaves no valid plan for it."""
    problem = LARGE_PROBLEMS[name].read_text() if name in LARGE_PROBLEMS else problems[1][0]
    model, world = read_model(domain, problem), {"world": (domain, problem), "planless": True}
    texts = (edited_domain(model, damaged(model, seed).schemas, {}) for seed in count(cases[0]))
    harmful = (text for text in texts if not solves(text, domain, problem, None))
    for seed, text in zip(cases, harmful, strict=False):
        right, wrong = (planshape.load_task(each, problem, **world) for each in (domain, text))
        yield {
            "domain": name,
            "seed": seed,
            "has_plan": bool(wrong.plan.plan),
            "right": first_goal(right, seed),
            "wrong": first_goal(wrong, seed),
            "revised": first_goal(wrong, seed, revise=True),
        }


def net(schema):
    """Preconditions and effects. An effect that can never change anything is left out."""
    needs, effects = (set(literals(schema, each)) for each in ("precondition", "effect"))
    added = {each.atom({}) for each in effects if each.positive}
    shown = {each for each in effects - needs if each.positive or each.atom({}) not in added}
    return needs, shown


def overlap(learned, true):
    """The most effects, and then preconditions, that two actions share under any renaming."""
    ours, theirs = net(learned), net(true)
    pending = [*((1, each) for each in ours[1]), *((0, each) for each in ours[0])]
    beam = [({}, [0, 0])]
    for side, literal in pending:
        grown = list(beam)
        for (names, shared), other in product(beam, theirs[side]):
            if (other.predicate, other.positive) == (literal.predicate, literal.positive):
                more = dict(names)
                pairs = [*zip(literal.arguments, other.arguments, strict=True)]
                fit = all(more.setdefault(a, b) == b and (a == b or "?" in a) for a, b in pairs)
                if fit and len(set(more.values())) == len(more):
                    grown.append((more, [n + (i == side) for i, n in enumerate(shared)]))
        beam = sorted(grown, key=lambda each: each[1][::-1], reverse=True)[:200]
    return beam[0][1]


def run_empty(name, domain, problems, cases):
    """Each true action is matched with the learned one that shares the most, and the reverse."""
    (other, best), (problem, _) = problems
    model = read_model(domain, problem)
    started = time.process_time()
    result = planshape.revise(
        edited_domain(model, {}, {}), problem, world=(domain, problem), steps=STEPS
    )
    seconds = round(time.process_time() - started, 2)
    learned = [*read_model(result.domain, problem).schemas.values()]
    possible = {each.name[1:-1].split()[0] for each in true_space(domain, problem).task.actions}
    true = [each for each in model.schemas.values() if each.name in possible]
    shared = {(a.name, b.name): overlap(a, b) for a, b in product(learned, true)}
    row = {"domain": name, "seconds": seconds, "steps": result.search_steps}
    for side, part in enumerate(("preconditions", "effects")):
        for measure, own, place in ("precision", learned, 0), ("recall", true, 1):
            matches = ([n for key, n in shared.items() if key[place] == x.name] for x in own)
            right = sum(max(each, key=lambda n: n[::-1], default=(0, 0))[side] for each in matches)
            row[f"{part} {measure}"] = round(right / max(1, sum(len(net(x)[side]) for x in own)), 3)
    yield row | {
        "actions": [len(learned), len(true)],
        "after": solves(result.domain, domain, other, best),
    }


PARTS = {"damaged": run_damaged, "empty": run_empty, "steps": run_steps}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--cases", type=int, default=12)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    run = PARTS[options.part]
    present = sorted(each.name for each in options.folder.iterdir() if each.is_dir())
    chosen = [each for each in DOMAINS if each in present and (each in TUNING) == options.tuning]
    for name in options.only or chosen or present:
        for row in run(
            name, *files(options.folder, name), range(FIRST_CASE, FIRST_CASE + options.cases)
        ):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
