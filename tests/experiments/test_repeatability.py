"""A run depends on its task, settings and seed, and on nothing else."""

import ast
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from experiment_helpers import DOMAIN, PROBLEM, contents

import planshape
from planshape.experiments.specification.digests import without_prose

SCRIPT = """
import os, pathlib, sys, time
import gymnasium as gym, numpy as np, planshape

# Globals would be part of the task, which must be the same in both processes.
os.environ.update(CALLER=str(os.getpid()), JOBS=sys.argv[1])
ROOMS = {"hall", "attic", "cellar", "porch"}

class Walk(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mark = pathlib.Path("a worker ran")
        if os.environ["CALLER"] != str(os.getpid()):
            mark.touch()
        elif os.environ["JOBS"] != "1" and not mark.exists():
            time.sleep(0.05)  # So that a worker gets some of the runs.
        self.cell = 0
        return 0, {"atoms": set()}

    def step(self, action):
        self.cell = max(0, self.cell + (2 * action - 1) * (np.random.rand() < 0.8))
        atoms = {"(halfway)", "(there)"} if self.cell == len(ROOMS) else set()
        return self.cell, float(bool(atoms)), bool(atoms), False, {"atoms": atoms}

gym.register("Walk-v0", Walk, max_episode_steps=20)
make = lambda: gym.make("Walk-v0")
options = dict(agent="q", steps=40, seeds=30, jobs=int(sys.argv[1]), out=sys.argv[1])
planshape.train("d.pddl", "p.pddl", env=make, **options)
"""


def test_runs_depend_on_neither_jobs_nor_the_hash_seed_nor_who_registered_the_env(tmp_path):
    for name, text in {"d.pddl": DOMAIN, "p.pddl": PROBLEM, "script.py": SCRIPT}.items():
        (tmp_path / name).write_text(text)
    for jobs in "12":
        environment = os.environ | {"PYTHONHASHSEED": jobs}
        subprocess.run(
            [sys.executable, "script.py", jobs], cwd=tmp_path, env=environment, check=True
        )
    assert (tmp_path / "a worker ran").exists()
    assert len(contents(tmp_path / "1")) == 120
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


class Dice(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {"atoms": []}

    def step(self, action):
        return 1, random.random() + np.random.rand(), True, False, {"atoms": []}


def test_global_generators_are_seeded_for_a_run_and_then_put_back():
    task = planshape.load_task(DOMAIN, PROBLEM, env=Dice)

    def rewards(seed):
        return planshape.train(task, agent="q", steps=5, seed=seed)[0].history["reward"].tolist()

    before = random.getstate(), json.dumps(np.random.get_state(), default=str)
    assert rewards(1) == rewards(1) != rewards(2)
    assert (random.getstate(), json.dumps(np.random.get_state(), default=str)) == before


def test_comments_and_docstrings_are_no_part_of_the_codes_digest():
    code = 'def f():\n    return "#" + g(\n        """text"""\n    )'
    told = code.replace(":\n", ':  # it\'s\n    """Why "so".\n\n    More."""\n\n')
    assert without_prose(f'"""Top."""\n{told}\n"""After."""') == code


def test_nothing_but_prose_is_left_out_of_our_codes_digest():
    def leaves(source):
        """The names and values in the code, and how many strings stand alone as statements."""
        nodes = list(ast.walk(ast.parse(source)))
        alone = {node.value for node in nodes if isinstance(node, ast.Expr)}
        strings = {node for node in alone if isinstance(getattr(node, "value", 0), str)}
        kept = (n for n in nodes if isinstance(n, ast.Name | ast.Constant) and n not in strings)
        return ["".join(ast.dump(node).split()).replace("\\n", "") for node in kept], len(strings)

    for file in Path(planshape.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        # A class or function whose body was only a docstring needs another, to be parsed.
        lines = without_prose(source).split("\n")
        depths = [len(line) - len(line.lstrip()) for line in lines] + [0]
        filled = (
            f"{line} pass" if line.endswith(":") and depths[n + 1] <= depths[n] else line
            for n, line in enumerate(lines)
        )
        assert leaves("\n".join(filled)) == (leaves(source)[0], 0), file
