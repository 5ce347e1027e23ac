"""Results folders that were damaged, edited, or filled with links."""

import json
import os
import shutil
from pathlib import Path

import pytest
from experiment_helpers import contents, experiment, stored

import planshape
from planshape.experiments.reporting.report_builder import ReportBuilder
from planshape.experiments.storage.records import to_json

FORMAT_1 = Path(__file__).parents[1] / "stored" / "results-1"
DAMAGE = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[:-40],
    "zeroed": lambda content: bytes(len(content)),
    "holed": lambda content: content[:100] + bytes(8) + content[108:],
}
posix = pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")


@pytest.fixture
def run(tmp_path):
    file = experiment(tmp_path, 'task = "mario"\nsteps = 200\nregret = false')
    planshape.run(file, tmp_path / "out")
    return lambda: planshape.run(file, tmp_path / "out").to_dict()


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes seconds, and changes nothing about where files go."""
    monkeypatch.setattr(ReportBuilder, "compare", lambda *_: None)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def statuses(folder):
    with pytest.warns(UserWarning):
        return [row["status"] for row in planshape.load_results(folder).rows()]


@pytest.mark.parametrize("name", ["run.json", "curve.csv", "episodes.npz", "policy.npz"])
def test_a_damaged_run_is_run_again(run, tmp_path, name):
    whole = contents(tmp_path / "out")
    file = stored(tmp_path / "out")[0].with_name(name)
    for damage in DAMAGE.values():
        file.write_bytes(damage(file.read_bytes()))
        with pytest.warns(UserWarning, match="seed-0 is damaged"):
            assert run()["reused"] == 0
        assert contents(tmp_path / "out") == whole


@pytest.mark.parametrize(
    "change", [{"success": 0.5}, {"seconds": "long"}, {"files": {}}, {"format": 1}, {"format": "2"}]
)
def test_an_edited_record_counts_as_missing(run, tmp_path, change):
    edit(stored(tmp_path / "out")[0], **change)
    assert statuses(tmp_path / "out") == ["missing"]


def test_a_copy_of_another_seeds_run_is_not_taken_for_this_ones(tmp_path):
    planshape.train("mario", steps=50, seeds=2, jobs=1, regret=False, out=tmp_path)
    first, second = (record.parent for record in stored(tmp_path))
    shutil.copytree(first, second, dirs_exist_ok=True)
    assert statuses(tmp_path) == ["finished", "missing"]


def test_the_hidden_files_that_macos_adds_to_a_copy_are_no_damage(run, tmp_path):
    for file in list((tmp_path / "out").rglob("*")):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
    assert run()["reused"] == 1


def test_changed_line_ends_are_no_damage(run, tmp_path):
    for file in (*tmp_path.rglob("*.json"), *tmp_path.rglob("*.csv")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert run()["reused"] == 1


@pytest.mark.parametrize("pattern", ["planshape-index/*", "tasks/*/plan.json", "tasks/*/map.json"])
def test_a_report_names_a_damaged_file_and_running_again_mends_it(
    run, cli, tmp_path, pattern, monkeypatch
):
    for picture in ("curves", "solved_shares"):
        monkeypatch.setattr(f"planshape.experiments.reporting.plots.{picture}", lambda *_, **__: 0)
    monkeypatch.setattr(ReportBuilder, "_picture", lambda *_: None)
    (file,) = (tmp_path / "out").glob(pattern)
    whole = file.read_bytes()
    edit(file, rows=7)
    done = cli("report", tmp_path / "out")
    assert done.status == 2 and f"{file} is damaged" in done.err
    assert run()["reused"] == 1 and file.read_bytes() == whole


@pytest.mark.parametrize("name", ["run.json", "curve.csv", "episodes.npz", "policy.npz"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_in_format_1_too(tmp_path, name, damage):
    folder = shutil.copytree(FORMAT_1, tmp_path / "results")
    (file,) = folder.glob(f"runs/*/*/{name}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert statuses(folder) == ["missing"]


@pytest.mark.parametrize(
    "change",
    [
        {"success": 0.5},
        {"solved_at": "795"},
        {"states": 10**400},
        {"cell_visits": [[1]]},
        {"first_reached": 3},
    ],
)
def test_an_edited_record_of_format_1_counts_as_missing(tmp_path, change):
    edit(stored(shutil.copytree(FORMAT_1, tmp_path / "results"))[0], **change)
    assert statuses(tmp_path / "results") == ["missing"]


@pytest.mark.parametrize("change", [{"task_folder": ".."}, {"folder": "/tmp"}, {"seeds": "all"}])
def test_an_edited_index_of_format_1_is_named(cli, tmp_path, change):
    (index,) = shutil.copytree(FORMAT_1, tmp_path / "results").glob("planshape-index/*")
    edit(index, variants=[json.loads(index.read_text())["variants"][0] | change])
    done = cli("report", tmp_path / "results")
    assert done.status == 2 and f"{index} is damaged" in done.err


@posix
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_links_to_files_are_replaced_and_not_followed(run, tmp_path, no_pictures, link):
    out, notes = tmp_path / "out", tmp_path / "notes.txt"
    notes.write_text("mine")
    planshape.report(out)
    for file in (out / "report/index.html", *out.glob("tasks/*/*"), *out.glob("planshape-index/*")):
        file.unlink()
        link(file, notes)
    run()
    assert "<html" in planshape.report(out).page.read_text(encoding="utf-8")
    assert notes.read_text() == "mine"


@posix
@pytest.mark.parametrize("name", ["report", "runs", "tasks", ".drafts"])
def test_a_link_to_another_folder_is_refused(run, tmp_path, no_pictures, name):
    shutil.rmtree(link := tmp_path / "out" / name, ignore_errors=True)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    link.symlink_to(elsewhere)
    with pytest.raises(planshape.InputError, match="only inside"):
        run()
        planshape.report(tmp_path / "out")
    assert not list(elsewhere.iterdir())


def test_a_reports_list_of_files_removes_nothing_outside(run, tmp_path, no_pictures):
    (notes := tmp_path / "notes.txt").write_text("mine")
    (folder := tmp_path / "out" / "report").mkdir()
    (folder / "report.json").write_bytes(to_json({"files": ["../../notes.txt", str(notes), ".."]}))
    planshape.report(tmp_path / "out")
    assert notes.exists()
