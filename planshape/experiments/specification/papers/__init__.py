"""The experiment file of each paper that planshape reproduces."""

from pathlib import Path

PAPERS = ("shaping", "revision")


def experiment_file(paper: str) -> Path:
    return Path(__file__).with_name(f"{paper}.toml")
