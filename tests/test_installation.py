"""What a user gets from the wheel, and what it costs to start."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked into a folder with a space and an accent in its name."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site") / "é x"
    for name in ("planshape", "domains"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def test_the_wheel_has_every_file_of_the_package_and_of_the_bundled_tasks(installed):
    tasks = {"domains" / path for path in files_in(ROOT / "domains")}
    assert files_in(installed / "planshape") == files_in(ROOT / "planshape") | tasks


def test_the_wheel_trains_a_bundled_task_outside_the_checkout(installed, tmp_path):
    script = (
        "import planshape, planshape.domains as tasks; print(ascii(tasks.__file__));"
        "print(planshape.train('office', agent='q', steps=50_000)[0].success)"
    )
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-c", script]
    shown = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert shown.splitlines() == [ascii(str(installed / "planshape/domains/__init__.py")), "1.0"]


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["train", "--help"], ["compile", "domain.pddl", "problem.pddl", "--json"]],
)
def test_help_and_compile_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "planshape", *arguments]
    folder = ROOT / "domains/household"
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "gymnasium", "matplotlib"}


def test_version(cli):
    assert version("planshape") in cli("--version").out


def test_the_shell_completes_commands_and_choices(cli, monkeypatch):
    monkeypatch.setenv("_PLANSHAPE_COMPLETE", "bash_complete")
    for words, expected in [("rep", ["report", "reproduce"]), ("train --agent s", ["sarsa"])]:
        monkeypatch.setenv("COMP_WORDS", f"planshape {words}")
        monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
        assert cli().out.split() == [f"plain,{word}" for word in expected]


def test_every_package_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = (file.parent.relative_to(ROOT) for file in ROOT.glob("planshape/**/__init__.py"))
    expected = {"planshape.domains", *(".".join(folder.parts) for folder in folders)}
    assert set(settings["tool"]["setuptools"]["packages"]) == expected
