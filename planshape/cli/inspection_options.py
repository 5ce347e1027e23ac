"""The options that `check` and `play` share."""

import click

from planshape.cli.answers import json_option
from planshape.cli.task_options import Command, task_options
from planshape.learning.settings import SHAPINGS

_OPTIONS = [
    json_option,
    click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The seed."),
    click.option("--base", type=float, metavar="B", help="The exponential potential's base."),
    click.option("--shaping", type=click.Choice(SHAPINGS, False), help="[default: the learner's]"),
    click.option(
        "--agent",
        metavar="NAME",
        help="The learner whose reward to use.  [default: explorer, but ppo with a network]",
    ),
    click.option(
        "--deterministic", is_flag=True, help="Have an SB3 actor-critic act greedily, not sample."
    ),
    click.option(
        "--policy",
        metavar="FILE|MODULE:NAME",
        help="A saved policy or Stable-Baselines3 model, or your function or model.",
    ),
]


def inspection_options(command: Command) -> Command:
    for option in _OPTIONS:
        command = option(command)
    return task_options(command)
