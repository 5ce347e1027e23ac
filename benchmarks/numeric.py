"""CPU time of `compile` and of trackers on numeric tasks, and the files of long plans.

python benchmarks/numeric.py
"""

import os
import random
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import planshape

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planning.long_tasks import corridor
from shaping.numeric_tasks import CRAFTER, crafting, label_of


def cpu_seconds():
    """Of this process and its finished children. Wall time would count other programs' load."""
    return time.process_time() + sum(os.times()[2:4])


def timed(function, *arguments, **options):
    start = cpu_seconds()
    return function(*arguments, **options), cpu_seconds() - start


def command_seconds(texts, folder):
    paths = [folder / "domain.pddl", folder / "problem.pddl"]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    command = [sys.executable, "-m", "planshape", "compile", *paths]
    return median(timed(subprocess.run, command, check=True, capture_output=True)[1] for _ in "123")


def tech_trees(count):
    """The first random trees of 30 items whose plans have from 250 to 400 actions."""
    seed = 0
    while count:
        task = crafting(seed := seed + 1, items=30, everything=True)
        plan = planshape.compile(*task.pddl)
        if 250 <= len(plan.plan) <= 400:
            count -= 1
            yield f"tech tree {seed}", task, plan


def update_seconds(task, plan):
    """Along a random walk, so that `distance` meets states that are on no shortest plan."""
    generator, states = random.Random(0), [task.start]
    for _ in range(50):
        states.append(generator.choice(task.moves(states[-1]))[1])
    labels, tracker = list(map(label_of, states)), plan.tracker()
    return timed(lambda: [*map(tracker.update, labels)])[1] / len(labels)


def main(folder):
    print("| Task | Actions | Optimal | Command | Update: plan | landmarks | distance |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name, texts in ("classical corridor", corridor(17)), ("crafter", CRAFTER):
        plan = planshape.compile(*texts)
        print(f"| {name} | {plan.size} | {plan.optimal} | {command_seconds(texts, folder):.2f} s |")
    for name, task, plan in tech_trees(3):
        # `distance` needs a proof that the plan is shortest.
        measures = map(plan.with_progress, ["plan", "landmarks", "distance"][: 2 + plan.optimal])
        updates = " | ".join(f"{1e3 * update_seconds(task, each):.2f} ms" for each in measures)
        seconds = command_seconds(task.pddl, folder)
        print(
            f"| {name} | {plan.size} | {plan.optimal} | {seconds:.2f} s | {updates} |", flush=True
        )
    print("\n| Actions in a chain | File | Load | Memory |\n|--:|--:|--:|--:|")
    for length in (200, 2000, 20_000):
        planshape.compile(*corridor(length), output=(path := folder / "plan.json"))
        _, seconds = timed(planshape.load, path)
        tracemalloc.start()
        plan, (held, _) = planshape.load(path), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        size = path.stat().st_size
        print(f"| {plan.size:,} | {size / 1e6:.2f} MB | {seconds:.3f} s | {held / 1e6:.1f} MB |")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
