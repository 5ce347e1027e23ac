"""The three measures of progress, beside the same learner with no plan.

python benchmarks/progress.py [FOLDER OF COMPETITION TASKS]
"""

import sys
from pathlib import Path

from steps import median_of, runs, summary

import planshape
from planshape.shaping.plan_file import MEASURES

SEEDS = range(5)
BUDGETS = {"explorer": 60_000, "q": 200_000}
BUNDLED = ("mario", "household", "household-overplanned", "minecraft", "office", "taxi")
COMPETITION = (
    *("depot/p2", "logistics00/p1", "nurikabe-opt18-adl/p2", "pipesworld-notankage/p2"),
    *("sokoban-opt08-strips/p1", "trucks/p1"),
)


def sources(folder):
    yield from ((f"`{name}`", [name]) for name in BUNDLED)
    for name in COMPETITION if folder.is_dir() else ():
        problem = folder / f"{name}.pddl"
        yield name, [problem.with_name("domain.pddl"), problem]


def arms(source, agent):
    settings = {"seeds": SEEDS, "agent": agent, "steps": BUDGETS[agent]}
    yield runs(planshape.load_task(*source), shaping="none", **settings)
    for name in MEASURES:
        yield runs(planshape.load_task(*source, progress=name), **settings)


def final_return(found):
    return f"{median_of(found, lambda run: run.to_dict()['return']):.0f}"


def main():
    default = Path(__file__).parents[2] / "shared" / "ipc"
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else default
    for agent, budget in BUDGETS.items():
        print(f"\n| `{agent}`, {budget:,} steps | No plan | `plan` | `landmarks` | `distance` |")
        print("|---" + "|--:" * 4 + "|")
        for name, source in sources(folder):
            print(f"| {name} | {' | '.join(map(summary, arms(source, agent)))} |", flush=True)
        # Any one flag is a success there, so steps to solve would say little.
        returns = map(final_return, arms(["flags"], agent))
        print(f"| `flags`: return, of 600 | {' | '.join(returns)} |", flush=True)


if __name__ == "__main__":
    main()
