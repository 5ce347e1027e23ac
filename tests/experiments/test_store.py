import errno
import json
import os
import shutil
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from experiment_helpers import DOMAIN, PROBLEM, corridor, experiment, stored

import planshape
from planshape.experiments.storage.store import Store

SAMPLES = Path(__file__).parents[1] / "stored"
TEXT = 'task = ["d.pddl", "p.pddl"]\nagent = "q"\nsteps = 100\nseeds = 2\n'


@pytest.fixture
def run(tmp_path):
    (tmp_path / "d.pddl").write_text(DOMAIN)
    (tmp_path / "p.pddl").write_text(PROBLEM)

    def again(text=TEXT):
        return planshape.run(experiment(tmp_path, text), tmp_path / "out", jobs=1).to_dict()

    return again


def test_pandas_reads_every_file(run, tmp_path):
    run()
    home = stored(tmp_path / "out")[1].parent
    (record,) = pd.read_json(home / "run.json", lines=True).to_dict("records")
    assert (record["format"], record["seed"], record["agent"], record["steps"]) == (2, 1, "q", 100)
    assert record["set"]["epsilon"] == 0.1 and record["versions"]["numpy"] == np.__version__
    assert pd.read_csv(home / "curve.csv")["step"].tolist() == list(range(1, 101))
    with np.load(home / "episodes.npz") as archive:
        episodes = pd.DataFrame(archive["episodes"])
    assert len(episodes) == record["episodes"]
    assert episodes["length"].cumsum().tolist() == episodes["step"].tolist()
    assert pd.read_csv(tmp_path / "out" / "runs.csv")["length"].tolist() == [2, 2]


def test_more_seeds_add_to_those_stored(run):
    assert run()["reused"] == 0
    assert (
        run(TEXT.replace("seeds = 2", "seeds = 5")).items() >= {"reused": 2, "finished": 5}.items()
    )


@pytest.mark.parametrize(
    "change",
    [
        *("gamma = 0.9", "slip = 0.1", "goal_reward = 2", "episode_steps = 9", "base = 3"),
        *('shaping = "linear"', 'progress = "distance"', "set.epsilon = 0.5", "regret = false"),
        'success = "reward"',
    ],
)
def test_a_changed_setting_reuses_nothing_and_loses_nothing(run, tmp_path, change):
    run()
    assert run(TEXT + change)["reused"] == 0
    assert len(pd.read_csv(tmp_path / "out" / "runs.csv")) == 2
    assert run()["reused"] == 2


def test_spelling_out_a_default_changes_nothing(run):
    run()
    assert (
        run(TEXT + 'gamma = 0.99\nshaping = "exponential"\nset.epsilon = 0.1\nlabel = "Q"')[
            "reused"
        ]
        == 2
    )


def test_changed_pddl_is_run_afresh(run, tmp_path):
    run()
    (tmp_path / "p.pddl").write_text(PROBLEM.replace("(:init)", "(:init (halfway))"))
    assert run()["reused"] == 0
    assert pd.read_csv(tmp_path / "out" / "runs.csv")["length"].tolist() == [1, 1]


def test_changed_code_is_another_variant(tmp_path):
    world = corridor(tmp_path) / "corridor_world.py"
    planshape.train(world.parent, out=tmp_path / "out")
    world.write_text(world.read_text().replace("length=6", "length=4"))
    planshape.train(world.parent, out=tmp_path / "out")
    assert sorted(pd.read_csv(tmp_path / "out" / "runs.csv")["length"]) == [4, 6]


def test_a_later_format_is_not_taken_for_damage(run, tmp_path):
    run()
    record = stored(tmp_path / "out")[0]
    record.write_text(json.dumps({"format": 3}))
    with pytest.raises(planshape.InputError, match="upgrade planshape"):
        run()
    assert record.exists()


def test_a_full_disk_is_named_and_keeps_what_was_finished(run, tmp_path, monkeypatch):
    write = Path.write_bytes

    def filling(path, content):
        if stored(tmp_path / "out"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(planshape.InputError, match="No space left"):
        patch.setattr(Path, "write_bytes", filling)
        run()
    assert run().items() >= {"reused": 1, "finished": 2, "failed": 0}.items()


def test_two_experiments_share_a_folder(run, tmp_path):
    run()
    assert run(TEXT + 'name = "other"\nshaping = "none"')["total"] == 2
    assert len(pd.read_csv(tmp_path / "out" / "runs.csv")) == 4


def test_two_experiments_of_one_name_keep_each_others_rows(tmp_path):
    for folder, steps in (("a", 20), ("b", 30), ("b", 40)):
        (tmp_path / folder).mkdir(exist_ok=True)
        planshape.run(experiment(tmp_path / folder, f'task = "mario"\nsteps = {steps}'), tmp_path)
    assert sorted(pd.read_csv(tmp_path / "runs.csv")["steps"]) == [20, 40]


def test_an_experiment_that_was_moved_is_not_listed_twice(tmp_path):
    file = experiment(tmp_path, 'task = "mario"\nsteps = 20')
    planshape.run(file, tmp_path / "out")
    (tmp_path / "moved").mkdir()
    assert planshape.run(file.rename(tmp_path / "moved" / file.name), tmp_path / "out").reused == 1
    assert len(planshape.load_results(tmp_path / "out").experiments) == 1


def test_results_of_format_2_still_open():
    (row,) = planshape.load_results(SAMPLES / "results-2").rows()
    assert (row["task"], row["status"], row["length"]) == ("mario", "finished", 34)


def test_results_of_format_1_alone_open_without_a_warning():
    with warnings.catch_warnings(action="error"):
        (row,) = planshape.load_results(SAMPLES / "results-1").rows()
    assert (row["success_rule"], row["solved_at"]) == ("format 1", 795)


@pytest.mark.parametrize(("edit", "rules"), [("", ["goal"]), ("\nseed = 1", ["goal", "format 1"])])
def test_an_experiment_replaces_only_its_own_runs_of_format_1(tmp_path, edit, rules):
    folder = shutil.copytree(SAMPLES / "results-1", tmp_path / "results")
    (index,), text = folder.glob("planshape-index/*"), 'task = "mario"\nsteps = 20'
    about = {"name": "experiment", "text": text}
    index.write_text(json.dumps(json.loads(index.read_text()) | about))
    planshape.run(experiment(tmp_path, text + edit), folder)
    assert pd.read_csv(folder / "runs.csv")["success_rule"].tolist() == rules
    assert len(stored(folder)) == 2


@pytest.mark.skipif(os.name == "nt", reason="has no such permissions")
def test_the_table_keeps_its_permissions_through_an_interruption(run, tmp_path, monkeypatch):
    run()
    (table := tmp_path / "out" / "runs.csv").chmod(0o640)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "record", mock.Mock(side_effect=KeyboardInterrupt))
        run(TEXT + "seed = 1")
    assert not table.exists()
    run(TEXT + "seed = 1")
    assert table.stat().st_mode & 0o777 == 0o640 and pd.read_csv(table)["seed"].tolist() == [1, 2]


def test_results_of_format_1_keep_their_meaning_beside_new_runs(tmp_path):
    folder = shutil.copytree(SAMPLES / "results-1", tmp_path / "results")
    planshape.train("mario", steps=1500, out=folder)
    with pytest.warns(UserWarning, match="runs of format 1, where success was"):
        made = planshape.report(folder)
    new, old = made.study.rows()
    assert (old["success_rule"], old["solved_at"], old["length"]) == ("format 1", 795, 34)
    assert new["folder"] != old["folder"] and new["success_rule"] != "format 1"
    assert [line["runs"] for line in made.summary] == [1, 1]
    assert "termination on a positive reward" in made.page.read_text(encoding="utf-8")
