import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import planshape
from planshape import InputError

ODD = '[*] a_b & 5% #1 $x$ {y} ~^\\ <b>"q" | γ é --'
GRID = {"task": {"name": ODD, "source": "mario"}, "seeds": range(2), "steps": 2000}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    planshape.run(GRID | {"shaping": ("none", "exponential")}, folder, jobs=1)
    return planshape.report(folder, pdf=True)


def test_each_subgoal_has_a_curve_for_each_learner(made):
    (file,) = made.page.parent.glob("*.rates.csv")
    rates = pd.read_csv(file).pivot(index=["learner", "steps"], columns="subgoal", values="mean")
    success = pd.read_csv(file.with_name("success.csv")).set_index(["learner", "steps"])["mean"]
    assert rates.shape[1] == 4 and set(rates.to_numpy().flat) == {0, 0.5, 1}
    # Mario's last subgoal is its goal, and needs all the others.
    assert rates.iloc[:, -1].to_dict() == success.to_dict() == rates.min(axis=1).to_dict()
    assert [len(axes.lines) for axes in made.figures[file.stem].axes] == [4, 4]


def test_every_picture_is_a_pdf_with_fonts_that_publishers_take(made, tmp_path):
    made.figures["success"].savefig(tmp_path / "own.pdf")
    pdfs = [picture.with_suffix(".pdf") for picture in made.files if picture.suffix == ".png"]
    for content in (pdf.read_bytes() for pdf in [*pdfs, tmp_path / "own.pdf"]):
        assert b"/FontFile2" in content and b"/Type3" not in content


def test_the_table_compiles_and_its_names_stay_text(made, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    table = made.page.with_name("success.tex").read_text(encoding="utf-8")
    start = r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=20in\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{table}\\end{{document}}", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, input=b"")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "paper.pdf", "-"]).decode()
    assert text.replace(" ", "").count('b&5%#1$x${y}~^\\<b>"q"|γ') == 2


def test_a_dict_gives_the_runs_of_its_file(made, tmp_path):
    text = f"task = {{name = '{ODD}', source = 'mario'}}\nseeds = 2\nsteps = 2000"
    (tmp_path / "grid.toml").write_text(text, encoding="utf-8")
    shutil.copytree(made.study.folder, tmp_path / "out")
    assert planshape.run(tmp_path / "grid.toml", tmp_path / "out").reused == 2


def test_a_dict_may_hold_objects_and_replaces_only_one_of_its_own_name(tmp_path):
    plan, labeller = planshape.ready_made("taxi")
    grid = {"task": plan, "env": "Taxi-v4", "labeller": labeller, "steps": 9, "regret": False}

    def gammas(**more):
        planshape.run(grid | more, tmp_path, jobs=1)
        return sorted(row["gamma"] for row in planshape.load_results(tmp_path).rows())

    assert gammas(gamma=np.linspace(0.5, 0.75, 2)) == [0.5, 0.75]
    assert gammas(gamma=0.8) == [0.5, 0.75, 0.8]
    gammas(gamma=0.1, name="mine")
    assert gammas(gamma=0.2, name="mine") == [0.2, 0.5, 0.75, 0.8]
    with pytest.raises(InputError, match=r"^unknown setting 'gama'; did you mean 'gamma'"):
        gammas(gama=0.5)


def test_plans_results_and_checks_draw_themselves_in_a_notebook(made, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = {
        "import planshape; planshape.load_task('mario').plan": 1,
        "planshape.train('mario', steps=500)": 2,
        f"planshape.run({GRID!r}, 'out', jobs=1)": 2,
        "planshape.load_results('out')": 2,
        "(report := planshape.report('out'))": 7,
        "planshape.check('mario')": 0,
    }
    sources = [*cells, "report.figures['success']"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    client = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.execute()
    *pages, figure = (cell.outputs[-1]["data"] for cell in notebook.cells)
    assert [page["text/html"].count("<img") for page in pages] == list(cells.values())
    assert "<table>" in pages[-1]["text/html"] and "image/png" in figure
    assert not any("<b>" in page["text/html"] for page in pages)
