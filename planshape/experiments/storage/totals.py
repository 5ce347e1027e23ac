"""The rows of `runs.csv`, and what a summary needs of many of them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from planshape.files import JsonObject
from planshape.learning.engine.arrays import Array

NUMBERS = (
    *("steps", "episodes", "seconds", "first_goal", "solved_at", "optimal_at", "training_return"),
    *("success", "return", "discounted_return", "length", "regret", "optimal_value", "states"),
    *("goal_only", "reward_only", "took_over_at"),
)


def row_of(run: JsonObject) -> JsonObject:
    """The results in a run's record, as columns of `runs.csv`."""
    takeover = run["took_over"] or {}
    return {name: run.get(name) for name in (*NUMBERS, "success_rule", "policy_kind")} | {
        "took_over": takeover.get("agent"),
        "took_over_at": takeover.get("step"),
        "took_over_because": takeover.get("reason"),
        "status": "stopped" if run["stopped"] else "finished",
        "message": run["stopped"],
    }


class Totals:
    """Some runs' numbers, and how many runs had each status, error, success rule and takeover."""

    def __init__(self, rows: Iterable[JsonObject]) -> None:
        self.statuses, self.errors, self.rules = Counter[str](), Counter[str](), Counter[str]()
        self.takeovers = Counter[tuple[str, str]]()
        """Keyed by the learner that took over, and the reason."""
        self.routes = 0
        """Runs whose policy replays a route."""
        self.seeds: list[int] = []
        """Those of the runs that have results."""
        numbers = []
        for row in rows:
            self.statuses[row["status"]] += 1
            if row["status"] == "failed":
                self.errors[row["message"].strip().rpartition("\n")[2]] += 1
            elif row["status"] != "missing":
                self.seeds.append(row["seed"])
                numbers.append(np.array([row[name] for name in NUMBERS], float))
                self.rules[row["success_rule"]] += 1
                self.routes += row["policy_kind"] == "replays"
                if row["took_over"]:
                    self.takeovers[row["took_over"], row["took_over_because"]] += 1
        self._numbers = np.reshape(numbers, (-1, len(NUMBERS)))

    def __getitem__(self, name: str) -> Array:
        """One number from each run that has results. NaN stands for null, as in never solved."""
        return self._numbers[:, NUMBERS.index(name)]
