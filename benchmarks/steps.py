"""Environment steps to solve each bundled task: the learner's gain, apart from the plan's.

python benchmarks/steps.py
"""

import math
import statistics

import planshape
from planshape.experiments.execution.one_run import train_one
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.tasks.task_file import bundled_tasks

SEEDS = range(10)
"""The explorer's constants were chosen on seeds from 100 up."""

PAPERS_TASKS = ("mario", "household", "household-overplanned", "minecraft")
BUDGET = 500_000
LARGE_BUDGETS = {"minecraft-large": 1_000_000}
LEFT_OUT = ("crafter", "montezuma", "montezuma-room", "warehouse")
"""Crafter is too large for a table. `simulators.py` and `hazards.py` have the others."""

_tables = TableCache()


def runs(task, seeds=SEEDS, regret=False, **settings):
    settings = Settings(regret=regret, **settings)
    return [train_one(task, settings, seed, tables=_tables, keep_policy=False) for seed in seeds]


def median_of(found, measure):
    """A run that never got there counts as infinitely slow."""
    values = (measure(run) if callable(measure) else getattr(run, measure) for run in found)
    return statistics.median(math.inf if value is None else value for value in values)


def show(steps):
    return f"{steps:,.0f}" if steps < math.inf else "–"


def summary(found, measure="solved_at"):
    reached = sum(median_of([run], measure) < math.inf for run in found)
    return show(median_of(found, measure)) + (f" ({reached})" if reached < len(found) else "")


def nearly_optimal_at(run):
    return run.holds_from(lambda point: point.regret <= 0.1 * run.optimal_value)


def main():
    print("| Task | `paper` | Optimistic `q`, no plan | Explorer, no plan | Explorer ", end="")
    print("| `paper` ÷ explorer | No plan ÷ plan | Optimal at, no plan | Optimal at |")
    print("|---" * 9 + "|")
    gains = {}
    for name in sorted(set(bundled_tasks()) - set(LEFT_OUT)):
        task = planshape.load_task(name)
        optimism = {"initial_value": task.goal_reward, "epsilon": 0.0}
        budget = {"steps": BUDGET, "regret": name not in LARGE_BUDGETS}
        longer = budget | {"steps": LARGE_BUDGETS.get(name, BUDGET)}
        paper = runs(task, agent="paper", **budget)
        optimistic = runs(task, agent="q", shaping="none", parameters=optimism, **longer)
        blind, guided = runs(task, shaping="none", **longer), runs(task, **budget)
        slowest, middle, fastest = (median_of(each, "solved_at") for each in (paper, blind, guided))
        gains[name] = min(slowest, BUDGET) / fastest
        cells = [
            *map(summary, (paper, optimistic, blind, guided)),
            f"{'over ' * (slowest > BUDGET)}{gains[name]:.1f}×",
            f"{'over ' * (middle == math.inf)}{min(middle, longer['steps']) / fastest:.1f}×",
            *(summary(each, "optimal_at") if budget["regret"] else "" for each in (blind, guided)),
        ]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    mean = statistics.geometric_mean(gains[name] for name in PAPERS_TASKS)
    print(f"\nGeometric mean over the paper's four tasks: {mean:.1f}×\n")
    print("| With `--slip 0.1` | `paper` | Explorer, no plan | Explorer | `paper` ÷ explorer |")
    print("|---" * 5 + "|")
    for name in ("household", "minecraft"):
        task = planshape.load_task(name, slip=0.1)
        arms = [{"agent": "paper"}, {"shaping": "none"}, {}]
        found = [runs(task, steps=BUDGET, regret=True, **arm) for arm in arms]
        gain = median_of(found[0], nearly_optimal_at) / median_of(found[2], nearly_optimal_at)
        cells = [summary(each, nearly_optimal_at) for each in found]
        print(f"| `{name}` | {' | '.join(cells)} | {gain:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
