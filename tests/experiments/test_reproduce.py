import math

import pandas as pd

import planshape
from planshape.experiments.reporting.claims import claims_of
from planshape.experiments.reporting.claims.claim import judged
from planshape.experiments.specification.experiment import read_experiment
from planshape.experiments.specification.papers import experiment_file


def test_the_shaping_experiment_is_the_papers(cli, tmp_path):
    (tmp_path / "copy.toml").write_text(cli("reproduce", "shaping", "--show").out, encoding="utf-8")
    variants = read_experiment(tmp_path / "copy.toml").variants
    figure_4 = [each for each in variants if "figure-4" in each.figures]
    assert len({each.folder for each in figure_4}) == 4 * 4
    assert {(len(each.seeds), each.settings.steps, each.task.gamma) for each in variants} == {
        (10, 500_000, 0.99)
    }
    assert min(each.settings.base for each in variants if "figure-5" in each.figures) <= 1 / 0.99


def test_a_quick_look_draws_the_figures_and_says_that_it_is_one(cli, tmp_path):
    done = cli(
        "reproduce", "shaping", "--out", tmp_path, "--seeds", 1, "--steps", 10_000, "--jobs", 1
    )
    assert done.status == 0 and "not the experiment as written" in done.out
    assert all((tmp_path / "report" / f"figure-{n}.png").exists() for n in (4, 5))
    claims = pd.read_csv(tmp_path / "report" / "claims.csv").set_index("claim")["holds"]
    assert claims["Exponential solves Household"] is False
    assert pd.isna(claims["Exponential solves Minecraft in every run by 150,000 steps"])


def test_a_verdict_follows_the_stored_runs(tmp_path):
    text = experiment_file("shaping").read_text(encoding="utf-8")
    verdicts = []
    for steps in (1, 200_000):
        # Only the runs of one grid are long.
        grid = 'label = "Exponential"\nbase = 32\n\n#'
        longer = f'label = "Exponential"\nsteps = {steps}\n\n#'
        assert grid in text
        changed = text.replace("500_000", "1").replace("seeds = 10", "seeds = 1")
        (tmp_path / "paper.toml").write_text(changed.replace(grid, longer), encoding="utf-8")
        study = planshape.run(tmp_path / "paper.toml", tmp_path / "out", jobs=1).study
        verdicts += [c.holds for c in claims_of(study) if c.claim == "Exponential solves Mario"]
    assert verdicts == [None, True]


def test_a_claim_without_its_figure_is_not_tested():
    claim = judged("1", "It works", "above 0", {"a": 1.0, "b": math.nan}, lambda a, b: a > 0)
    assert (claim.holds, claim.verdict, claim.measured) == (None, "not tested", "a 1; b -")
