"""The explorer on simulators that it sees through coarse cells, with the plan and without.

    python benchmarks/simulators.py [CASE ...] [--arm plan|none|q] [--seeds N]

Each finished run is one line of simulator-runs.jsonl, and is not run again. With no case, this
only prints the table of what is stored. On Atari a run stops at its first goal.
"""

import argparse
import json
import math
import resource
import time
from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from gymnasium.wrappers import TimeLimit

from planshape import load_task
from planshape.experiments.execution.one_run import train_one
from planshape.learning import env_trainer
from planshape.learning.settings import Settings
from planshape.learning.tracked_env import TrackedEnv
from planshape.tasks.task_file import bundled_tasks

RUNS = Path(__file__).with_name("simulator-runs.jsonl")
FIRST_SEED = 10
"""The archive was tuned on seed 0, and on those from 100 up."""
ARMS = {"plan": {}, "none": {"shaping": "none"}, "q": {"agent": "q"}}
HILLS = (
    """(define (domain hills) (:predicates (swung-back) (on-top))
      (:action swing-back :effect (swung-back))
      (:action climb :precondition (swung-back) :effect (on-top)))""",
    "(define (problem p) (:domain hills) (:init) (:goal (on-top)))",
)


def household(size, slip=0.0):
    def state(observation):
        row, column, *facts = observation.tolist()
        return row // size, column // size, *facts

    return load_task("household", env="planshape/Household-v0", state=state, slip=slip)


def mountain_car():
    def labeller(env, observation, info):
        place = float(observation[0])
        return {"(swung-back)": place < -0.9, "(on-top)": place >= 0.5}

    return load_task(*HILLS, env="MountainCar-v0", labeller=labeller)


def maze():
    import point_maze

    model = point_maze.DOMAIN, point_maze.problem(4)
    return load_task(*model, env=point_maze.make, labeller=point_maze.labeller)


def misled_montezuma(right, wrong):
    """The model's ways join the `wrong` rooms in turn, in place of the `right` ones."""
    folder = bundled_tasks()["montezuma"]
    problem = (folder / "problem.pddl").read_text()
    for ways in zip(pairwise(right), pairwise(wrong), strict=True):
        old, new = ("(way room-{} room-{})".format(*way) for way in ways)
        assert old in problem
        problem = problem.replace(old, new)
    code = {name: f"first_level:{name}" for name in ("labeller", "state")}
    model = folder / "domain.pddl", problem
    return load_task(*model, env="first_level:make", **code, gamma=0.999, directory=folder)


# Each case's task, its budget, and whether it restores states.
CASES = {
    "household-2x2": (partial(household, 2), 150_000, False),
    "household-4x4": (partial(household, 4), 150_000, False),
    "household-2x2-slip": (partial(household, 2, 0.1), 200_000, False),
    "mountain-car": (mountain_car, 150_000, False),
    "point-maze": (maze, 150_000, False),
    "montezuma-room": (partial(load_task, "montezuma-room"), 400_000, False),
    "montezuma": (partial(load_task, "montezuma"), 1_000_000, True),
    "montezuma-misled": (
        partial(misled_montezuma, (11, 19, 18, 17), (11, 10, 9, 17)),
        2_000_000,
        True,
    ),
    "montezuma-misled-early": (
        partial(misled_montezuma, (14, 22, 21, 13), (14, 23, 20, 13)),
        2_000_000,
        True,
    ),
}


SECONDS = Counter()


class UntilTheGoal(env_trainer.EnvTrainer):
    """Stops soon after the first goal, and times training and the env's part in it.

    `TimeLimit` is the game alone. `TrackedEnv` adds the state function, the labeller and the log.
    """

    def _learn(self):
        with timing(TimeLimit), timing(TrackedEnv):
            timed(super()._learn, "training")()

    def _before_step(self):
        if self.log.first_goal:
            self.budget = min(self.budget, self.log.first_goal + 1)
        self._next_stop = self.budget  # No checkpoint before the last.
        super()._before_step()


def timing(env):
    return patch.multiple(env, step=timed(env.step, env), reset=timed(env.reset, env))


def timed(method, part):
    def call(*arguments, **keywords):
        started = time.perf_counter()
        try:
            return method(*arguments, **keywords)
        finally:
            SECONDS[part] += time.perf_counter() - started

    return call


def measure(case, arm, seed):
    load, steps, restore = CASES[case]
    is_atari, started = case.startswith("montezuma"), time.process_time()
    SECONDS.clear()
    trainer = UntilTheGoal if is_atari else env_trainer.EnvTrainer
    # Evaluation is not what is measured: it is left for the end, where two like episodes suffice.
    with patch.multiple(env_trainer, EnvTrainer=trainer, EVALUATION_SHARE=-1, ROUND=2):
        run = train_one(load(), Settings(steps=steps, restore=restore, **ARMS[arm]), seed)
    names = "steps", "first_goal", "success", "return", "length", "policy_kind", "restores"
    result = {"case": case, "arm": arm, "seed": seed} | {name: run[name] for name in names}
    result["cpu_seconds"] = round(time.process_time() - started)
    if is_atari:
        for name, env in ("share_outside_env", TimeLimit), ("share_in_learner", TrackedEnv):
            result[name] = round(1 - SECONDS[env] / SECONDS["training"], 3)
        result["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        result["first_reached"] = list(run.first_reached.values())
    return result


def stored():
    runs = map(json.loads, RUNS.read_text().splitlines() if RUNS.exists() else [])
    return {(run["case"], run["arm"], run["seed"]): run for run in runs}


def row(case, arm, runs):
    def thousands(steps):
        return "–" if steps == math.inf else f"{steps / 1000:.0f}k"

    steps = sorted(run["first_goal"] or math.inf for run in runs)
    cells = [case, arm, len(runs), thousands(median(steps)), ", ".join(map(thousands, steps))]
    cells += [f"{mean(run[name] for run in runs):.2f}" for name in ("success", "return")]
    cells.append(f"{median(run['length'] for run in runs):.0f}")
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--arm", choices=ARMS, default="plan")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        for case in options.cases:
            if (case, options.arm, seed) not in stored():
                result = measure(case, options.arm, seed)
                with RUNS.open("a") as file:
                    print(json.dumps(result), file=file)
    groups = defaultdict(list)
    for (case, arm, _), run in sorted(stored().items()):
        groups[case, arm].append(run)
    print("| Case | Arm | Seeds | Median first goal | By seed | Success | Return | Length |")
    print("|---|---|--:|--:|---|--:|--:|--:|")
    for (case, arm), runs in groups.items():
        print(row(case, arm, runs))


if __name__ == "__main__":
    main()
