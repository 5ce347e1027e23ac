"""A user's own task that can be made to misbehave, and ways to watch real processes."""

import json
import subprocess
import sys
import time

import psutil
import pytest

DOMAIN = """(define (domain corridor) (:predicates (halfway) (there))
  (:action set-out :parameters () :effect (halfway))
  (:action arrive :parameters () :precondition (halfway) :effect (there)))"""
PROBLEM = "(define (problem walk) (:domain corridor) (:init) (:goal (there)))"
WORLD = """
import os, time, warnings
from planshape import World

class Corridor(World):
    action_count = 2

    def __init__(self, seed, length=6, raises=-1, crashes=-1, pause=0.0, log="", chatty=False):
        self.length, self.pause = length, pause
        if chatty:
            print("a world speaks")
            warnings.warn(f"seed {seed} is wary")
        if seed and log:
            with open(log, "a") as file:
                file.write(f"{seed} {os.getpid()}\\n")
        if seed == raises:
            raise ValueError("this seed is unlucky")
        if seed == crashes:
            os._exit(7)

    def starts(self):
        time.sleep(self.pause)
        return [0]

    def outcomes(self, state, action):
        after = max(0, state + 2 * action - 1)
        return [(1.0, after, float(after == self.length), after == self.length)]

    def atoms(self, state):
        holds = {"(halfway)": 2 * state >= self.length, "(there)": state == self.length}
        return [atom for atom, true in holds.items() if true]
"""


def corridor(folder):
    """Six steps to the right reach the goal."""
    task = folder / "corridor"
    task.mkdir(parents=True)
    (task / "domain.pddl").write_text(DOMAIN)
    (task / "problem.pddl").write_text(PROBLEM)
    (task / "corridor_world.py").write_text(WORLD)
    settings = 'world = "corridor_world:Corridor"', "varies_with_seed = true", "steps = 400"
    (task / "task.toml").write_text("\n".join([*settings, "episode_steps = 40"]))
    return task


def experiment(folder, text):
    (folder / "experiment.toml").write_text(text, encoding="utf-8")
    return folder / "experiment.toml"


def start(*arguments):
    command = [sys.executable, "-m", "planshape", *map(str, arguments)]
    return psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            pytest.fail("waited in vain")
        time.sleep(0.01)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers_of(process):
    """Its children, less the two that only clear up semaphores."""
    living = (child for child in process.children() if not is_gone(child))
    return [child for child in living if "resource_tracker" not in " ".join(child.cmdline())]


def logged(log):
    """(seed, process) for each run that has started."""
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def stored(results):
    return sorted(results.glob("runs/*/seed-*/run.json"))


def contents(results):
    """Every stored run, but for how long it took."""
    found = {}
    for file in results.glob("runs/*/seed-*/*"):
        content = file.read_bytes()
        found[file.relative_to(results)] = (
            json.loads(content) | {"seconds": 0} if file.name == "run.json" else content
        )
    return found
