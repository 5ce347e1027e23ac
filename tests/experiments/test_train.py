import contextlib
import json
import os
import re
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from experiment_helpers import DOMAIN, PROBLEM, contents, corridor, stored

import planshape
from planshape.worlds.bundled.mario import Mario

CONTRACT = {"seed", "steps", "episodes", "seconds", "first_goal", "solved_at", "training_return"}


def test_json_has_the_contracts_fields_for_each_seed(cli):
    done = cli("train", "mario", "--seeds", 2, "--seed", 7, "--steps", 20_000, "--json")
    runs = done.json["runs"]
    assert done.status == 0 and [run["seed"] for run in runs] == [7, 8]
    assert all(run.keys() >= CONTRACT for run in runs)
    assert [(run["steps"], run["success"], run["length"]) for run in runs] == [(20_000, 1, 34)] * 2


def test_results_are_a_sequence_that_prints_as_a_table():
    results = planshape.train(DOMAIN, PROBLEM, seeds=[5, 3], episodes=40)
    assert [run.seed for run in results] == [5, 3] and results.runs == list(results)
    assert results[0].episodes == 40
    assert "Solved 2 of 2" in str(results) and "first_goal" in repr(results)


def test_a_learners_parameter_reaches_it():
    def probes(**parameters):
        (run,) = planshape.train(DOMAIN, PROBLEM, agent="paper", episodes=30, set=parameters)
        return np.flatnonzero(run.history["probe"]).tolist()

    assert probes(probe_every=10) == [9, 19, 29]
    assert probes(probe_every=0) == []


def test_regret_can_be_turned_off(cli):
    arguments = "train", "mario", "--steps", 100, "--json"
    assert cli(*arguments).json["runs"][0]["optimal_value"] == pytest.approx(0.99**33)
    assert cli(*arguments, "--no-regret").json["runs"][0]["regret"] is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--seeds", 0], "seeds must be"),
        (["--seeds", 10**12], "seeds must be"),
        (["--seed", -1], "seed must be"),
        (["--jobs", 0], "jobs must be"),
        (["--steps", 5, "--episodes", 5], "not both"),
        (["--base", 1], "greater than 1"),
        (["--agent", "q", "--set", "epsilom=0.2"], "did you mean 'epsilon'"),
        (["--agent", "q", "--set", "epsilon=high"], "epsilon must be"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(cli, tmp_path, options, words):
    done = cli("train", "mario", *options, "--out", tmp_path / "out", "--json")
    assert done.status == 2 and words in done.json["error"]["message"]
    assert not (tmp_path / "out").exists()


def test_a_misspelt_keyword_is_a_planshape_error():
    with pytest.raises(planshape.PlanshapeError, match="did you mean 'steps'"):
        planshape.train("mario", stepz=10)


def test_what_a_world_prints_stays_out_of_the_json(cli, tmp_path):
    done = cli("train", corridor(tmp_path), "--parameter", "chatty=true", "--json")
    assert done.json["runs"][0]["length"] == 6 and "a world speaks" in done.err


def test_a_warning_is_one_plain_line(cli):
    done = cli("train", "mario", "--base", 1.001, "--steps", 50)
    lines = [line for line in done.err.splitlines() if "Compiling" not in line]
    assert lines and all(line.startswith("warning: ") for line in lines)


def test_a_run_at_the_memory_limit_keeps_its_results_and_exits_3(cli, tmp_path):
    limits = "--memory-limit", 0.001, "--steps", 10**9, "--no-regret"
    done = cli("train", "minecraft-large", "--agent", "q", *limits, "--out", tmp_path, "--json")
    (run,) = done.json["runs"]
    assert done.status == 3 and 0 < run["steps"] < 10**9 and "memory limit" in done.err
    assert pd.read_csv(tmp_path / "runs.csv")["status"].tolist() == ["stopped"]


def test_a_failing_seed_is_an_error_and_earlier_seeds_are_kept(cli, tmp_path):
    options = "--parameter", "raises=2", "--seeds", 3, "--jobs", 1, "--out", tmp_path / "out"
    done = cli("train", corridor(tmp_path), *options)
    assert done.status == 2 and "this seed is unlucky" in done.err and "Traceback" not in done.err
    assert len(stored(tmp_path / "out")) == 2


def test_out_adds_to_a_folder_and_replaces_nothing(tmp_path):
    planshape.train("mario", steps=300, out=tmp_path)
    first = stored(tmp_path)[0]
    before = first.read_bytes()
    planshape.train("mario", steps=300, seeds=2, out=tmp_path)
    planshape.train("mario", steps=300, shaping="none", out=tmp_path)
    table = pd.read_csv(tmp_path / "runs.csv")
    assert first.read_bytes() == before
    assert sorted(zip(table["shaping"], table["seed"], strict=True)) == [
        *(("exponential", 0), ("exponential", 1), ("none", 0))
    ]


def test_a_run_that_goes_otherwise_is_kept_beside_the_first(tmp_path, monkeypatch):
    task = corridor(tmp_path)
    world = task / "corridor_world.py"
    world.write_text(world.read_text().replace("= length,", "= int(os.environ['LENGTH']),"))
    monkeypatch.setenv("LENGTH", "4")
    planshape.train(task, out=tmp_path / "out")
    monkeypatch.setenv("LENGTH", "8")
    with pytest.warns(UserWarning, match="differs from"):
        planshape.train(task, out=tmp_path / "out")
    records = (tmp_path / "out").glob("runs/*/*/run.json")
    assert sorted(json.loads(file.read_text())["length"] for file in records) == [4, 8]


def test_out_leaves_someone_elses_table_alone(cli, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    assert cli("train", "mario", "--out", tmp_path).status == 2
    assert (tmp_path / "runs.csv").read_text() == "mine"


def test_saving_afterwards_stores_what_out_would_have(tmp_path):
    planshape.train("mario", steps=2000, seeds=2, out=tmp_path / "a").save(tmp_path / "b")
    assert len(contents(tmp_path / "a")) == 8
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_stored_policy_takes_the_shortest_way(tmp_path):
    planshape.train("mario", steps=20_000, out=tmp_path)
    policy, world = planshape.load_policy(next(tmp_path.rglob("policy.npz"))), Mario()
    (state,) = world.starts()
    for _ in range(34):
        ((_, state, reward, _),) = world.outcomes(state, policy(world.observe(state)))
    assert reward == 1


def test_a_world_that_cannot_travel_is_trained_in_this_process():
    world = Mario()
    world.stream = (letter for letter in "no generator can be pickled")
    with pytest.warns(UserWarning, match="one process"):
        results = planshape.train("mario", env=world, seeds=2, jobs=2, steps=100)
    assert [run.steps for run in results] == [100, 100]


SCRIPT = """
import os, pathlib, time
import planshape
from planshape.worlds.bundled.mario import Mario

print("started")
caller, mark = os.getpid(), pathlib.Path("a worker ran")

class Mine(Mario):
    def cell(self, state):
        if os.getpid() != caller:
            mark.touch()
        elif not mark.exists():
            time.sleep(0.1)

runs = planshape.train("mario", env=Mine, seeds=150, jobs=2, steps=20, keep_policy=False)
print(len(runs))
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["started", "150"], done.stderr
    assert (tmp_path / "a worker ran").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_bar_moving_within_one_run(monkeypatch, tmp_path):
    reader, writer = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    shown = []
    listener = threading.Thread(target=lambda: shown.extend(_read_all(reader)))
    listener.start()
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        planshape.train("mario", agent="q", steps=10_000_000)
    listener.join()
    shares = {int(share) for share in re.findall(rb"(\d+)%", b"".join(shown))}
    assert any(0 < share < 100 for share in shares)


def _read_all(descriptor):
    with contextlib.suppress(OSError), os.fdopen(descriptor, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            yield chunk
