"""What commands print: summaries, JSON, and text for a terminal that lacks some letters."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from experiment_helpers import DOMAIN, PROBLEM, corridor, experiment

import planshape
from planshape.experiments.reporting.summaries import overview
from planshape.shaping.success import RULES

NOISY = """
import atexit, os, subprocess, sys
print("from Python")
os.write(1, b"from C\\n")
subprocess.run([sys.executable, "-S", "-c", "print('from a child')"])
atexit.register(print, "on the way out")
"""


def command(*arguments, cwd=None, **environment):
    line = [sys.executable, "-m", "planshape", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, cwd=cwd, env=os.environ | environment)


@pytest.mark.parametrize(
    "arguments", ["play corridor --actions 1", "run experiment.toml"], ids=["here", "in a worker"]
)
def test_json_stays_json_however_the_users_code_prints(tmp_path, arguments):
    world = corridor(tmp_path) / "corridor_world.py"
    chatter = 'print("a world speaks"); os.write(1, b"and shouts")'
    world.write_text(NOISY + world.read_text().replace('print("a world speaks")', chatter))
    world.write_text(world.read_text().replace("chatty=False", "chatty=True"))
    experiment(tmp_path, 'task = "corridor"\nagent = "q"\nsteps = 20')
    done = command(*arguments.split(), "--json", cwd=tmp_path)
    assert done.returncode == 0 and json.loads(done.stdout)
    assert all(word in done.stderr for word in (b"Python", b"from C", b"child", b"out", b"shouts"))


@pytest.mark.parametrize("verb", ["train", "check"])
def test_a_file_that_the_users_code_leaves_open_is_written(tmp_path, verb):
    world = corridor(tmp_path) / "corridor_world.py"
    logging = world.read_text().replace("time.sleep(self.pause)", 'LOG.write("started")')
    world.write_text(f'LOG = open("log", "a")\n{logging}')
    assert command(verb, "corridor", cwd=tmp_path).returncode == 0
    assert "started" in (tmp_path / "log").read_text()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_a_plain_error():
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, "-m", "planshape", "tasks"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode and "cannot write" in done.stderr and "Traceback" not in done.stderr


def test_a_letter_that_the_code_page_lacks_is_escaped(tmp_path):
    done = command("new", "γ", cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and b"\\u03b3" in done.stdout


def test_an_experiment_file_is_shown_in_utf_8_whatever_the_code_page():
    shown = command("reproduce", "shaping", "--show", PYTHONIOENCODING="cp1252").stdout
    assert "Müller" in tomllib.loads(shown.decode())["description"]


def test_summaries_give_regret_and_standard_errors(cli, tmp_path):
    file = experiment(tmp_path, 'task = "mario"\nagent = "q"\nslip = 0.2\nsteps = 3000\nseeds = 3')
    table = cli("run", file, "--out", tmp_path / "out", "--jobs", 1).out
    regret = pd.read_csv(tmp_path / "out" / "runs.csv")["regret"]
    expected = f"{regret.mean():.3g} ± {regret.sem():.2g}"
    assert regret.sem() > 0 and expected in table
    results = planshape.train("mario", agent="q", slip=0.2, steps=3000, seeds=3, jobs=1)
    assert f"regret {expected}" in str(results)
    assert "regret" not in str(planshape.train("mario", steps=50, regret=False))


def test_summaries_say_when_another_learner_took_over(tmp_path):
    pytest.importorskip("minigrid")
    plan, labeller = planshape.ready_made("doorkey")
    env = "MiniGrid-DoorKey-5x5-v0"  # The agent sees only what is ahead of it.
    results = planshape.train(plan, env=env, labeller=labeller, steps=4000, out=tmp_path)
    for text in (str(results), overview(planshape.load_results(tmp_path).variants)):
        assert "The learner q took over in 1 run, because the observation hides state" in text
    assert pd.read_csv(tmp_path / "runs.csv")["took_over"].tolist() == ["q"]


class Coin(gym.Env):
    """Action 0 takes a coin, which ends the episode short of the goal."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"atoms": []}

    def step(self, action):
        return 1 + action, 1.0 - action, True, False, {"atoms": ["(there)"] if action else []}


def test_the_success_rule_is_an_option_that_is_stored_and_named(tmp_path):
    for rule in ("goal", "reward"):
        results = planshape.train(DOMAIN, PROBLEM, env=Coin, success=rule, steps=50, out=tmp_path)
        assert RULES[rule] in str(results) and "disagree" in str(results)
    table = pd.read_csv(tmp_path / "runs.csv")
    assert dict(zip(table["success_rule"], table["success"], strict=True)) == {
        "goal": 0,
        "reward": 1,
    }


def test_an_experiment_may_vary_the_success_rule(tmp_path):
    file = experiment(tmp_path, 'task = "mario"\nsuccess = ["goal", "reward"]\nsteps = 20')
    printed = str(planshape.run(file, jobs=1))
    assert RULES["goal"] in printed and RULES["reward"] in printed
