"""How often revision finds exactly the mistakes in a model, how soon, and what it costs.

python benchmarks/revision.py [flags] [slip] [domains] [cost] [speed]
"""

import math
import statistics
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product

from revision_cases import DAMAGES, castle, damaged, delivery, flag_case
from steps import median_of, runs, show

import planshape
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.pddl.reader import read_model
from planshape.revision.training.revising_trainer import RevisingTrainer
from planshape.tasks.task_file import bundled_tasks

CASES, SLIP_CASES = range(20), range(100)
"""Revision's constants were chosen on cases from 1,000 up, and on the bundled flag tasks."""
AGENTS = {"sarsa": "linear", "q": "exponential", "explorer": "exponential"}
FLAG_EPISODES, DOMAIN_STEPS = 1000, 20_000
COST_SEEDS = range(10, 20)
BUDGETS = {"minecraft-large": 60_000, "warehouse": 400_000}
SIMULATORS = ("crafter", "montezuma", "montezuma-room")
"""Their learner is only watched, so its run is the same with revision."""

_tables = TableCache()


def run(task, agent, seed, revise=True, steps=None, episodes=None):
    """As `train` would make it, but evaluated only at the end, which is most of its time."""
    settings = Settings(agent, AGENTS[agent], None, steps, episodes, revise, regret=False)
    table = _tables.open(task, seed, regret=False)
    trainer = (RevisingTrainer if revise else Trainer)(task, settings, seed, table)
    while trainer.spent < trainer.budget:
        trainer.advance(steps or FOREVER, episodes or FOREVER)
    trainer.curve.append(trainer.evaluator.evaluate(trainer.agent, last=True))
    return trainer.result(keep_policy=False)


def atoms(result, kind):
    return {each.atom for each in result.revisions if each.kind == kind}


def table(*header):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def last_revision(results, unit):
    moments = [getattr(each.revisions[-1], unit) for each in results if each.revisions]
    return f"{statistics.median(moments):,.0f} ({max(moments):,})" if moments else "–"


def flags():
    table("Random flags", "Exactly the true set", "Episode of the last revision: median (most)")
    results, exact = {agent: [] for agent in AGENTS}, dict.fromkeys(AGENTS, 0)
    for seed in CASES:
        task, truth = flag_case(seed)
        for agent in AGENTS:
            results[agent].append(result := run(task, agent, seed, episodes=FLAG_EPISODES))
            model = read_model(task.plan.domain, result.revised.problem)
            wanted = {part.arguments[0] for part in model.goal.parts if part.predicate == "taken"}
            facts = {atom for atom in model.init if atom.startswith("(flag-in ")}
            exact[agent] += facts == truth and wanted == {fact.split()[1] for fact in truth}
    for agent, own in results.items():
        row(f"`{agent}`", f"{exact[agent]} of {len(CASES)}", last_revision(own, "episode"))


def slip():
    table("A correct model, `--slip 0.1`", *(f"Runs that revise: `{agent}`" for agent in AGENTS))
    tasks = {
        "flags": [planshape.load_task("flags")] * len(SLIP_CASES),
        "delivery": (damaged(delivery, "none", seed).task for seed in SLIP_CASES),
        "castle": (damaged(castle, "none", seed).task for seed in SLIP_CASES),
    }
    for name, own in tasks.items():
        budget = {"episodes": FLAG_EPISODES} if name == "flags" else {"steps": DOMAIN_STEPS}
        counts = dict.fromkeys(AGENTS, 0)
        for seed, task in zip(SLIP_CASES, own, strict=True):
            for agent in AGENTS:
                result = run(replace(task, slip=0.1), agent, seed, **budget)
                counts[agent] += bool(result.revised.lines())
        row(name, *(f"{count} of {len(SLIP_CASES)}" for count in counts.values()))


@cache
def case(make, seed):
    """Cases take the kinds of damage in turn."""
    damages = [damage for damage in DAMAGES if DAMAGES[damage]]
    return damaged(make, damages[seed % len(damages)], seed)


def domains():
    table(
        *("Domain", "Slip", "Agent", "Exactly the mistakes", "A true fact retracted"),
        "Step of the last revision: median (most)",
    )
    for make in (delivery, castle):
        found = defaultdict(list)
        for seed, chance, agent in product(CASES, (0.0, 0.1), AGENTS):
            task, false, missing = case(make, seed)
            result = run(replace(task, slip=chance), agent, seed, steps=DOMAIN_STEPS)
            retracted, added = atoms(result, "contract"), atoms(result, "expand")
            is_exact = (retracted, added) == (false, missing)
            found[chance, f"`{agent}`"].append((is_exact, not retracted <= false, result))
        for arm, scores in found.items():
            exact, wrong, results = zip(*scores, strict=True)
            counts = f"{sum(exact)} of {len(CASES)}", sum(wrong)
            row(make.__name__, *arm, *counts, last_revision(results, "step"))


def cost():
    """Median steps to solve with `--revise`, over those without."""
    learners = [*AGENTS, "paper"]
    table("Task", *(f"`{agent}`" for agent in learners))
    for name in sorted(set(bundled_tasks()) - set(SIMULATORS)):
        task, cells = planshape.load_task(name), []
        for agent in learners:
            steps = BUDGETS.get(name, 30_000) if agent == "explorer" else 400_000
            options = {"seeds": COST_SEEDS, "agent": agent, "steps": steps}
            arms = (runs(task, revise=each, **options) for each in (False, True))
            plain, revising = (median_of(each, "solved_at") for each in arms)
            is_solved = max(plain, revising) < math.inf
            cells.append(
                f"{revising / plain:.2f}" if is_solved else f"{show(revising)} / {show(plain)}"
            )
        row(f"`{name}`", *cells)


def speed():
    table("A correct model", "Time with revision ÷ time without", "Share of steps searching")
    tasks = {"flags": planshape.load_task("flags"), "castle": damaged(castle, "none", 0).task}
    for name, task in tasks.items():
        for agent in AGENTS:
            seconds, steps = {True: [], False: []}, 300_000 if agent == "explorer" else 5_000_000
            for revise in (False, True) * 3:
                started = time.process_time()
                result = run(task, agent, 0, revise, steps)
                seconds[revise].append(time.process_time() - started)
            ratio, share = (
                min(seconds[True]) / min(seconds[False]),
                result.revised.search_steps / steps,
            )
            row(f"{name}, `{agent}`", f"{ratio:.2f}", f"{share:.1%}")


def main():
    parts = {part.__name__: part for part in (flags, slip, domains, cost, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
