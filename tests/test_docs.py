"""The manual's examples run, and its links lead somewhere.

Each page runs in an empty folder of its own. A comment before a block can make it a file,
`<!-- file: NAME -->`, or leave it out, `<!-- not run -->`. With `<!-- exact -->`, a command must
print what is shown, where `...` stands for any text.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import planshape
from planshape.cli.group import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<kind>\w*)\n(?P<text>.*?)```", re.DOTALL)

COMMAND_RUNNER = """
import contextlib, doctest, io
from planshape.cli import main

def _command(arguments, shown, exact):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(arguments)
        except SystemExit as stop:
            fails = shown.startswith("error:")
            assert bool(stop.code) == fails, f"planshape {arguments} exited with {stop.code}"
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(shown, printed.getvalue(), flags)
    assert matches or not exact, f"planshape {arguments} printed:\\n{printed.getvalue()}"
"""


def script_of(page):
    """One script for the page, so that its blocks can build on each other."""
    lines = []
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        note, kind, text = block["note"] or "", block["kind"], block["text"]
        if note.startswith("file: "):
            write = f"write_text({text!r}, encoding='utf-8')"
            lines.append(f"import pathlib; pathlib.Path({note[6:]!r}).{write}")
        elif note == "not run":
            continue
        elif kind == "python":
            lines.append(text)
        elif kind == "console":
            for session in text.replace("\\\n", "").split("$ planshape ")[1:]:
                command, _, shown = session.partition("\n")
                arguments = shlex.split(command, comments=True)
                lines.append(f"_command({arguments!r}, {shown!r}, {note == 'exact'})")
    return "\n".join(lines)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda p: p.name)
def test_a_page_s_examples_run(page, tmp_path):
    command = [sys.executable, "-c", COMMAND_RUNNER + script_of(page)]
    finished = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-3000:]


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    titles = re.findall(r"^#+ (.*)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_has_every_command_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"planshape {name}" not in reference] == []
    assert [name for name in planshape.__all__ if f"`{name}" not in reference] == []
