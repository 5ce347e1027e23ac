"""What the harness costs: starting, running in parallel, and many short runs.

python benchmarks/harness.py [--reproduce]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from commands import measure

ROUNDS = 3
LONG = 'task = "household"\nagent = "paper"\nseeds = 40\nregret = false'
SHORT = 'task = "mario"\nagent = "q"\nsteps = 200\nregret = false\nseeds = {runs}'
BARE = """\
from planshape import load_task
from planshape.learning.settings import Settings
from planshape.learning.engine.table import TableCache
from planshape.experiments.execution.one_run import train_one
task, tables, settings = load_task("mario"), TableCache(), Settings("q", steps=200, regret=False)
for seed in range({runs}):
    train_one(task, settings, seed, tables=tables)
"""


def run(text, jobs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "experiment.toml").write_text(text)
        return measure(f"run experiment.toml --jobs {jobs}", folder)


def ratio(first, second):
    return statistics.median(first()[0] / second()[0] for _ in range(ROUNDS))


def rows():
    for agent in ("explorer", "paper", "q"):  # So that no timing includes compiling.
        measure(f"train mario --agent {agent} --steps 10")
    second = statistics.median(measure("train mario")[0] for _ in range(ROUNDS))
    yield "A second `train mario`, in all", f"{second:.1f} s", "under 3 s"
    few = "train mario --seeds 10"
    default = ratio(lambda: measure(few), lambda: measure(f"{few} --jobs 1"))
    yield "Ten short seeds: time by default over time in one process", f"{default:.2f}", "about 1"
    speed = ratio(lambda: run(LONG, 1), lambda: run(LONG, 2))
    yield "40 runs of `paper`: speed of two jobs over one", f"{speed:.2f}", "1.7 or more"
    _, small = run(SHORT.format(runs=1000), 1)
    seconds, large = run(SHORT.format(runs=10_000), 1)
    bare, _ = measure(BARE.format(runs=10_000))
    overhead = f"{(seconds - bare) / 10:.1f} ms, on {bare / 10:.1f} ms"
    yield "10,000 short runs: overhead a run, on a bare loop", overhead, "under 10 ms"
    yield "Peak memory at 1,000 and at 10,000 runs", f"{small:.0f} and {large:.0f} MB", "flat"
    if "--reproduce" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = measure("reproduce shaping --jobs 2", folder)
        yield "`reproduce shaping` on two cores", f"{seconds:.0f} s", "at most 180 s"


def main():
    print("| Measure | Result | Target |\n|---|---|---|")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
