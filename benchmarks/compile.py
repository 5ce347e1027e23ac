"""`planshape compile` beside its peers, and what long plans cost.

python benchmarks/compile.py
"""

import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import planshape
from planshape.pddl.reader import read_model
from planshape.planning.deordering.partial_order import PartialOrder
from planshape.planning.deordering.roles import Roles
from planshape.planning.deordering.trace import trace_plan
from planshape.planning.grounding.grounder import ground
from planshape.planning.outside.process import fast_downward_binary
from planshape.planning.search.space import StateSpace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planning.long_tasks import corridor, gripper, hanoi, switches

UNIFIED_PLANNING = """
import sys
from unified_planning.io import PDDLReader
from unified_planning.shortcuts import OneshotPlanner
problem = PDDLReader().parse_problem(*sys.argv[1:])
assert OneshotPlanner(name="fast-downward-opt").solve(problem).plan
"""


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def bundled(name):
    folder = files("planshape.domains") / name
    return [(folder / f"{part}.pddl").read_text() for part in ("domain", "problem")]


def race(name, texts, peer_name, peer, rounds):
    """Whole commands, in turn. With no time limit, both must prove their plan optimal."""
    paths = ["domain.pddl", "problem.pddl"]
    commands = [["-m", "planshape", "compile", *paths, "--time-limit", "inf"], peer(paths)]
    with TemporaryDirectory() as folder:
        for path, text in zip(paths, texts, strict=True):
            Path(folder, path).write_text(text)
        options = {"cwd": folder, "check": True, "capture_output": True}
        times = [
            [seconds(subprocess.run, [sys.executable, *each], **options) for each in commands]
            for _ in range(rounds)
        ]
    ours, theirs = map(median, zip(*times, strict=True))
    ratio = median(first / second for first, second in times)
    print(f"| {name} | {peer_name} | {ours:.2f} s | {theirs:.2f} s | {ratio:.2f} |", flush=True)


def commands():
    def script(paths):
        return ["-c", UNIFIED_PLANNING, *paths]

    def driver(paths):
        home = fast_downward_binary().parents[3]
        return [home / "fast-downward.py", *paths, "--search", "astar(lmcut())"]

    print("| Task | Peer | planshape | Peer's time | Ratio |\n|---|---|--:|--:|--:|")
    for name in ("household", "flags"):
        race(name, bundled(name), "unified-planning script", script, rounds=5)
    race("flags", bundled("flags"), "Fast Downward's driver", driver, rounds=5)
    race("gripper, 12 balls", gripper(12), "Fast Downward's driver", driver, rounds=3)
    race("Hanoi, 7 discs, 5 pegs", hanoi(7, 5), "Fast Downward's driver", driver, rounds=3)
    race("Hanoi, 9 discs, 4 pegs", hanoi(9, 4), "Fast Downward's driver", driver, rounds=1)


def in_process(name, texts):
    plan = planshape.compile(*texts)
    whole = seconds(planshape.compile, *texts)
    space = StateSpace(task := ground(read_model(*texts)))
    numbers = [space.index[step] for step in plan.plan]
    steps = [task.actions[number] for number in numbers]
    ordering = seconds(lambda: PartialOrder(Roles(trace_plan(task, steps), task.init)))
    states = [space.initial]
    for number in numbers:
        states.append(space.apply(states[-1], number))
    labels, tracker = [frozenset(space.atoms(state)) for state in states], plan.tracker()

    def episode(labels):
        tracker.reset(labels[0])
        for label in labels:
            tracker.update(label)

    changed = min(seconds(episode, labels) for _ in range(5)) / len(labels)
    same = min(seconds(episode, labels[:1] * 10_000) for _ in range(5)) / 10_000
    cells = [f"{1e3 * whole:,.0f} ms", f"{1e3 * ordering:.1f} ms", f"{1e6 * changed:.1f} µs"]
    print(f"| {name} | {len(steps):,} | {' | '.join(cells)} | {1e6 * same:.2f} µs |", flush=True)


def main():
    commands()
    print()
    print("| Task | Actions | `planshape.compile` | Deordering | Update, new atoms | Same atoms |")
    print("|---|--:|--:|--:|--:|--:|")
    in_process("flags", bundled("flags"))
    for steps in (10, 1000, 10_000):
        in_process("corridor", corridor(steps))
    in_process("Hanoi", hanoi(10))
    in_process("independent switches", switches(1000))


if __name__ == "__main__":
    main()
