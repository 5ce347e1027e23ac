"""The three measures of progress, beside the same learner with no plan.

python benchmarks/progress.py [FOLDER OF COMPETITION TASKS]
"""

import sys
from pathlib import Path

from steps import runs, summary

import planshape
from planshape.shaping.storage import MEASURES

SEEDS = range(5)
BUDGETS = {"explorer": 200_000, "q": 500_000}
BUNDLED = ("mario", "household", "household-overplanned", "minecraft", "office", "flags", "taxi")
COMPETITION = (
    *("depot/p2", "logistics00/p1", "maintenance-opt14-adl/p1", "nurikabe-opt18-adl/p2"),
    *("pipesworld-notankage/p2", "rovers/p2", "sokoban-opt08-strips/p1", "trucks/p1"),
    *("transport-opt08-strips/p2", "zenotravel/p2"),
)


def sources(folder):
    yield from ((f"`{name}`", [name]) for name in BUNDLED)
    for name in COMPETITION if folder.is_dir() else ():
        problem = folder / f"{name}.pddl"
        yield name, [problem.with_name("domain.pddl"), problem]


def row(source, agent):
    """Median steps to solve, for each arm; then what `distance` costs in time."""
    settings = {"seeds": SEEDS, "agent": agent, "steps": BUDGETS[agent]}
    arms = [runs(planshape.load_task(*source), shaping="none", **settings)]
    arms += [runs(planshape.load_task(*source, progress=name), **settings) for name in MEASURES]
    seconds = [sum(run.seconds for run in arm) for arm in (arms[1], arms[-1])]
    return [*map(summary, arms), f"{seconds[1] / seconds[0]:.1f}×"]


def main():
    default = Path(__file__).parents[2] / "shared" / "ipc"
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else default
    for agent in BUDGETS:
        print(
            f"\n| `{agent}` | No plan | `plan` | `landmarks` | `distance` | Its time ÷ `plan`'s |"
        )
        print("|---" + "|--:" * 5 + "|")
        for name, source in sources(folder):
            print(f"| {name} | {' | '.join(row(source, agent))} |", flush=True)


if __name__ == "__main__":
    main()
