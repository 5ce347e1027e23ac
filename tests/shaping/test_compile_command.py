import json
import re
import subprocess
import sys

import pytest
from planning.long_tasks import corridor, hanoi
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, written
from shaping.numeric_tasks import CRAFTER

import planshape


def test_it_prints_the_subgoals_their_order_and_the_horizon(cli, tmp_path):
    status, out, err = cli("compile", *written(tmp_path))
    assert (status, err) == (0, "")
    assert "      1  0      (take brass shed)     (holding brass)\n" in out
    assert "base 32: 343.8 steps" in out  # ln 32 / -ln 0.99 - 1


def test_json_is_the_saved_file_and_has_the_contract_s_fields(cli, tmp_path):
    result = cli("compile", *written(tmp_path), "--json", "-o", tmp_path / "task.json")
    assert result.json == json.loads((tmp_path / "task.json").read_text())
    fields = {"format": 2, "plan": list(PLAN), "cost": 5, "optimal": True, "domain": DOMAIN}
    assert result.json.items() >= (fields | {"problem": PROBLEM}).items()
    second = {"id": 1, "action": PLAN[1], "condition": ["(holding brass)"], "after": [0]}
    assert result.json["subgoals"][1].items() >= second.items()


def test_it_shows_a_resource_as_one_item(cli, tmp_path):
    out = cli("compile", *written(tmp_path, CRAFTER), "--graph", tmp_path / "graph.dot").out
    assert re.search(r"\(chop\) x 5 +wood, 5 in all\n", out)
    assert re.search(r" 2 wood +\(place-table\)", out)
    picture = (tmp_path / "graph.dot").read_text()
    assert (picture.count("wood, 5 in all"), picture.count("label=")) == (1, 9)


def test_it_says_when_a_potential_breaks_the_paper_s_conditions(cli, tmp_path):
    status, _, err = cli("compile", *written(tmp_path, corridor(100)), "--base", 1.01)
    assert status == 0
    assert "equation 5" in err
    assert "equation 10" in err
    with pytest.warns(UserWarning, match="equation 5"):
        planshape.compile(*corridor(10), gamma=0.9)


def test_an_invalid_plan_is_used_with_a_warning(cli, tmp_path):
    (tmp_path / "plan").write_text("(take brass shed)\n")
    result = cli("compile", *written(tmp_path), "--plan", tmp_path / "plan", "--json")
    assert (result.status, result.json["optimal"]) == (0, False)
    assert "step 1, (take brass shed), needs (at shed)" in result.err


@pytest.mark.parametrize(
    ("texts", "options", "status", "kind"),
    [
        (edited(("(fits brass vault)", "")), [], 1, "no-plan"),
        (edited(("(at hall)", "(at hal)")), [], 2, "input"),
        ((DOMAIN, PROBLEM), ["--graph", "graph.doc"], 2, "input"),
        ((DOMAIN, PROBLEM), ["--plan", "missing.plan"], 2, "input"),
        ((DOMAIN, PROBLEM), ["--gamma", 1.5], 2, "input"),
        ((DOMAIN, PROBLEM), ["--time-limit", "nan"], 2, "input"),
        (hanoi(30), ["--time-limit", 0.2], 3, "limit"),
    ],
)
def test_a_failure_has_its_status_and_leaves_the_old_output(
    texts, options, status, kind, cli, tmp_path
):
    (output := tmp_path / "task.json").write_text("old")
    result = cli("compile", *written(tmp_path, texts), "-o", output, "--json", *options)
    assert (result.status, result.json["error"]["kind"]) == (status, kind)
    assert result.json["error"]["message"] in result.err
    assert output.read_text() == "old"


def test_it_will_not_write_over_its_input(cli, tmp_path):
    domain, problem = written(tmp_path)
    assert cli("compile", domain, problem, "-o", problem).status == 2
    assert problem.read_text() == PROBLEM


def test_it_loads_no_heavy_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "planshape", "compile", *written(tmp_path)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "planshape.planning.solve" in loaded
    assert not loaded & {"numpy", "numba", "gymnasium", "matplotlib", "unified_planning"}
