"""What the harness costs: starting, running in parallel, and many short runs.

python benchmarks/harness.py [--reproduce]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROUNDS = 3
LONG = 'task = "household"\nagent = "paper"\nseeds = 40\nregret = false'
SHORT = 'task = "mario"\nagent = "q"\nsteps = 200\nregret = false\nseeds = {runs}'
BARE = """
from planshape import load_task
from planshape.learning.settings import Settings
from planshape.learning.engine.table import TableCache
from planshape.experiments.execution.one_run import train_one
task, tables, settings = load_task("mario"), TableCache(), Settings("q", steps=200, regret=False)
for seed in range({runs}):
    train_one(task, settings, seed, tables=tables)
"""


def measure(*arguments):
    """The seconds that Python takes over these arguments, and its peak memory in MB."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - started, peak / 1e6


def planshape(*arguments):
    return measure("-m", "planshape", *arguments)


def run(text, jobs):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "experiment.toml")).write_text(text)
        return planshape("run", file, "--jobs", jobs)


def ratio(first, second):
    return statistics.median(first()[0] / second()[0] for _ in range(ROUNDS))


def rows():
    for agent in ("explorer", "paper", "q"):  # So that no timing includes compiling.
        planshape("train", "mario", "--agent", agent, "--steps", 10)
    second = statistics.median(planshape("train", "mario")[0] for _ in range(ROUNDS))
    yield "A second `train mario`, in all", f"{second:.1f} s", "under 3 s"
    few = "train", "mario", "--seeds", 10
    default = ratio(lambda: planshape(*few), lambda: planshape(*few, "--jobs", 1))
    yield "Ten short seeds: time by default over time in one process", f"{default:.2f}", "about 1"
    speed = ratio(lambda: run(LONG, 1), lambda: run(LONG, 2))
    yield "40 runs of `paper`: speed of two jobs over one", f"{speed:.2f}", "1.7 or more"
    _, small = run(SHORT.format(runs=1000), 1)
    seconds, large = run(SHORT.format(runs=10_000), 1)
    bare, _ = measure("-c", BARE.format(runs=10_000))
    overhead = f"{(seconds - bare) / 10:.1f} ms, on {bare / 10:.1f} ms"
    yield "10,000 short runs: overhead a run, on a bare loop", overhead, "under 10 ms"
    yield "Peak memory at 1,000 and at 10,000 runs", f"{small:.0f} and {large:.0f} MB", "flat"
    if "--reproduce" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = planshape("reproduce", "shaping", "--out", folder, "--jobs", 2)
        yield "`reproduce shaping` on two cores", f"{seconds:.0f} s", "at most 180 s"


def main():
    print("| Measure | Result | Target |\n|---|---|---|")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
