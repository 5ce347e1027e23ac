"""The papers that planshape reproduces: for each, an experiment file and a module of claims."""

from pathlib import Path

PAPERS = ("shaping", "revision")


def experiment_file(paper: str) -> Path:
    return Path(__file__).with_name(f"{paper}.toml")
