"""Every command and public function, on a small input and a large one, with its peak memory.

Each runs in a fresh process, so its time includes Python's start and all imports.

python benchmarks/commands.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINE = """(define (domain line) (:predicates (at ?c) (next ?a ?b))
  (:action walk :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))"""
GRID = 'task = "mario"\nshaping = ["none", "exponential"]\nsteps = 5000\nseeds = {}\n'

# A name, what the size counts, the two sizes, and a command or a line of Python.
CASES = [
    ("`--help`", "", [0], "--help"),
    ("`tasks`", "", [0], "tasks"),
    ("`new`", "", [0], "new task{n}"),
    ("`compile`", "actions", [100, 1000], "compile line.pddl line{n}.pddl -o plan{n}.json"),
    ("`compile --graph`", "actions", [10, 100], "compile line.pddl line{n}.pddl --graph graph.png"),
    ("`train mario`", "steps", [500_000, 5_000_000], "train mario --steps {n}"),
    ("`train minecraft-large`", "steps", [500_000, 5_000_000], "train minecraft-large --steps {n}"),
    ("`train household`", "seeds", [10, 100], "train household --seeds {n}"),
    ("`train plan.json`", "actions", [100, 1000], "train plan{n}.json"),
    ("`train flags-incorrect --revise`", "steps", [500_000], "train flags-incorrect --revise"),
    ("`check`", "actions", [10, 100], "check line.pddl line{n}.pddl"),
    ("`play --gif`", "actions", [10, 100], "play household --gif play.gif --actions {walk}"),
    ("`run`", "runs", [20, 200], "run grid{n}.toml --out grid{n}"),
    ("`report`", "runs", [20, 200], "report grid{n}"),
    ("`import planshape`", "", [0], "planshape.__all__"),
    ("`compile()`", "actions", [100, 1000], "planshape.compile('line.pddl', 'line{n}.pddl')"),
    ("`load()`", "actions", [100, 1000], "planshape.load('plan{n}.json').tracker()"),
    ("`load_task()`", "", [0], "planshape.load_task('household')"),
    ("`ready_made()`", "", [0], "planshape.ready_made('taxi')"),
    (
        "`train()`, saving the policy",
        "steps",
        [50_000, 500_000],
        "planshape.train('minecraft-large', steps={n})[0].policy.save('policy{n}.npz')",
    ),
    ("`load_policy()`", "steps", [50_000, 500_000], "planshape.load_policy('policy{n}.npz')(0)"),
    ("`load_results()`", "runs", [20, 200], "list(planshape.load_results('grid{n}').rows())"),
]
FIRST_RUNS = ["", "--agent q", "--agent sarsa", "--agent paper", "--agent asgrl", "--revise"]


def write_inputs(folder):
    (folder / "line.pddl").write_text(LINE)
    for length in (10, 100, 1000):
        cells = " ".join(f"c{cell}" for cell in range(length + 1))
        links = " ".join(f"(next c{c} c{c + 1}) (next c{c + 1} c{c})" for c in range(length))
        (folder / f"line{length}.pddl").write_text(
            f"(define (problem p) (:domain line) (:objects {cells})"
            f" (:init (at c0) {links}) (:goal (at c{length})))"
        )
    for runs in (20, 200):
        (folder / f"grid{runs}.toml").write_text(GRID.format(runs // 2))


def measure(line, folder=None, **environment):
    """Seconds, and the peak MB of the largest process, for a command or for Python code."""
    if "planshape" in line:
        arguments = ["-c", f"import planshape; {line}"]
    else:
        arguments = ["-m", "planshape", *line.split()]
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, complaints.decode()
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def cell(line, folder, **environment):
    return "{:.2f} s, {:,.0f} MB".format(*measure(line, folder, **environment))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        print("| `train mario` | First run, compiling | Second run |\n|---|--:|--:|")
        for number, options in enumerate(FIRST_RUNS):
            cache = {"NUMBA_CACHE_DIR": str(folder / f"cache{number}")}
            first, second = (cell(f"train mario {options}", folder, **cache) for _ in range(2))
            print(
                f"| {f'`{options}`' if options else 'Default'} | {first} | {second} |", flush=True
            )
        print("\n| What | Sizes | Small | Large |\n|---|---|--:|--:|")
        for title, unit, sizes, line in CASES:
            lines = (
                line.format(n=n, walk=",".join(["up", "down"] * min(n // 2, 50))) for n in sizes
            )
            cells = [cell(each, folder, **cache) for each in lines] + [""] * (2 - len(sizes))
            counts = f"{' and '.join(f'{n:,}' for n in sizes)} {unit}" if unit else ""
            print(f"| {title} | {counts} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
