import json
import os
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from experiment_helpers import corridor, experiment, stored
from PIL import Image

import planshape
from planshape.experiments.reporting.legends import lines_of
from planshape.experiments.reporting.maps import edges_of
from planshape.experiments.specification.experiment import read_experiment
from planshape.experiments.storage.store import Store

ODD = '=<b id=odd>$\\bad$ & "x"</b><script>document.title="ran"</script>'
TEXT = f"""
title = {json.dumps(ODD)}
task = {{ name = {json.dumps(ODD)}, source = "mario" }}
seeds = 4
steps = 3000

[figure.main]
[figure.training]
y = "training_return"
scale = 10
bins = 3
x_scale = "linear"

[[grid]]
label = "_quick"
[[grid]]
label = {json.dumps(ODD)}
agent = "q"
shaping = "none"
steps = 30
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    planshape.run(experiment(folder, TEXT), folder / "out", jobs=1)
    planshape.report(folder / "out")
    return folder / "out"


def table(results, name, learner="_quick"):
    rows = pd.read_csv(results / "report" / name)
    return rows[rows["learner"] == learner]


def quick_runs(results):
    return [record.parent for record in stored(results) if "-explorer-" in str(record.parent)]


def test_the_curve_is_the_mean_and_standard_error_of_the_stored_runs(results):
    runs = pd.concat(pd.read_csv(home / "curve.csv") for home in quick_runs(results))
    expected, drawn = runs.groupby(level=0)["success"], table(results, "main.csv")
    assert drawn["steps"].tolist() == pytest.approx(runs["step"].iloc[: len(drawn)].tolist(), abs=1)
    assert drawn["mean"].tolist() == pytest.approx(expected.mean().tolist())
    assert drawn["standard_error"].tolist() == pytest.approx(expected.sem().tolist())
    assert drawn["standard_error"].max() > 0


def test_training_episodes_are_averaged_in_bins(results):
    means = []
    for home in quick_runs(results):
        with np.load(home / "episodes.npz") as archive:
            episodes = pd.DataFrame(archive["episodes"])
        means.append(episodes.groupby((episodes["step"] - 1) // 1000)["reward"].mean() * 10)
    drawn = table(results, "training.csv")
    assert drawn["steps"].tolist() == [1000, 2000, 3000]
    assert drawn["mean"].tolist() == pytest.approx(np.mean(means, axis=0).tolist())


def test_unsolved_runs_are_counted(results):
    # Thirty steps are fewer than Mario's shortest solution.
    short = table(results, "summary.csv", f"'{ODD}").iloc[0]
    assert (short["runs"], short["solved"], short["unsolved"]) == (4, 0, 4)
    assert np.isnan(short["median_solved_at"])
    solved_at = pd.read_csv(results / "runs.csv")["solved_at"].dropna()
    assert table(results, "summary.csv").iloc[0]["median_solved_at"] == solved_at.median()


def test_subgoals_come_in_order_and_visits_avoid_walls(results):
    (subgoals,), (visits,) = (results.glob(f"report/*.{k}.csv") for k in ("subgoals", "visits"))
    times = table(results, subgoals.name)
    assert times["reached"].tolist() == [4] * 4 and times["median"].is_monotonic_increasing
    cells = table(results, visits.name)
    assert set(cells[cells["row"] == 3]["column"]) == {5, 7}  # The ladder and the tube.


def test_every_picture_is_a_png_and_an_svg_with_names_as_text(results):
    pictures = list(results.glob("report/*.svg"))
    assert {picture.stem.rpartition(".")[2] for picture in pictures} >= {
        *("main", "iqm", "solved", "graph", "subgoals", "visits")
    }
    for picture in pictures:
        with Image.open(picture.with_suffix(".png")) as image:
            assert len(image.getcolors(1 << 24)) > 20
        ElementTree.parse(picture)
    text = " ".join(ElementTree.parse(results / "report" / "main.svg").getroot().itertext())
    assert "$\\bad$" in text and "_quick" in text


PROBE = """<iframe src="index.html" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    title: page.title, heading: page.querySelector('h1').textContent,
    injected: page.querySelectorAll('#odd, script').length,
    widths: [...page.images].map(image => image.naturalWidth),
    captions: [...page.images].map(image => image.alt),
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
  })"></iframe>"""


def test_the_page_stands_alone_in_a_browser(results, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    shutil.copy(results / "report" / "index.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --allow-file-access-from-files"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile, probe = f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()
    dom = subprocess.check_output(
        [browser, *flags.split(), profile, probe], text=True, stderr=subprocess.DEVNULL, timeout=120
    )
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["title"] == seen["heading"] == ODD
    assert seen["injected"] == seen["fetched"] == 0
    assert len(seen["widths"]) == 9 and min(seen["widths"]) > 50
    assert "The subgoal graph." in seen["captions"]


def test_a_report_with_no_finished_run_says_so_and_later_ones_replace_it(cli, tmp_path):
    task, out = corridor(tmp_path), tmp_path / "out"
    assert cli("train", task, "--parameter", "raises=1", "--seed", 1, "--out", out).status == 2
    made = cli("report", out, "--json").json
    assert (made["summary"][0]["failed"], made["summary"][0]["mean"]) == (1, None)
    assert "this seed is unlucky" in (out / "report" / "index.html").read_text(encoding="utf-8")

    (out / "report" / "notes.txt").write_text("mine")
    shutil.rmtree(out / "planshape-index")
    (out / "planshape-index").mkdir()
    planshape.train("mario", episodes=5).report(out)
    names = {file.name for file in (out / "report").iterdir()}
    assert "notes.txt" in names and not any("corridor" in name for name in names)


def test_a_report_replaces_no_one_elses_file(cli, results, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    planshape.train("mario", steps=5, out=tmp_path / "out")
    assert cli("report", tmp_path / "out", "--out", tmp_path).status == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_folder_without_results_is_named(cli, tmp_path):
    done = cli("report", tmp_path / "nowhere")
    assert done.status == 2 and "has no results" in done.err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'shaping = ["none", "linear"]',
            ["mario: explorer, no shaping", "mario: explorer, linear"],
        ),
        ("slip = [0, 0.1]", [f"mario, slip = {s}: explorer, exponential" for s in (0, 0.1)]),
        ('base = [2, 4]\nlabel = "b is {base}"', ["mario: b is 2", "mario: b is 4"]),
        ('gamma = [0.5, 0.9]\nlabel = "A"', ["mario: A, gamma = 0.5", "mario: A, gamma = 0.9"]),
        (
            'agent = "q"\nshaping = "none"\nset.epsilon = [0.1, 0.2]',
            [f"mario: q, no shaping, epsilon = {epsilon}" for epsilon in (0.1, 0.2)],
        ),
        ('agent = ["q", "paper"]', ["mario: q, exponential", "mario: paper, exponential"]),
    ],
)
def test_lines_are_named_by_what_differs(tmp_path, text, expected):
    variants = read_experiment(experiment(tmp_path, f'task = "mario"\n{text}')).variants
    with Store(tmp_path).adding_runs("x", variants):
        lines = lines_of(planshape.load_results(tmp_path).entries)
    assert [f"{line.panel}: {line.label}" for line in lines] == expected


@pytest.mark.parametrize(
    ("rows", "start", "edges"),
    [
        (["###", "#@.", "###"], [1, 1], [-0.5, 0.5, 1.5, 2.5]),
        (["#####", "#.#@#", "#####"], [0, 1], [-0.62, -0.38, 0.38, 0.62, 1.38, 1.62]),
        (["#####", "#.#@#", "#####"], [3, 3], None),
    ],
)
def test_a_map_is_laid_over_its_cells(rows, start, edges):
    found = edges_of(np.array([list(row) for row in rows]), start)
    assert (found and found[1].round(2).tolist()) == edges
