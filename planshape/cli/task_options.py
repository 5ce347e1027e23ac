"""The arguments that name a task, shared by `train`, `check` and `play`."""

import functools
import tomllib
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]


def name_values(ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    """An option's NAME=VALUE pairs as a dict. A value is read as TOML, or else as text."""
    parameters = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write it as NAME=VALUE, not '{pair}'")
        try:
            literal = text.lower() if text in ("True", "False") else text
            parameters[name.strip()] = tomllib.loads(f"value = {literal}")["value"]
        except tomllib.TOMLDecodeError:
            parameters[name.strip()] = text
    return parameters


_OPTIONS: dict[str, dict[str, Any]] = {
    "env": {
        "metavar": "ID|MODULE:NAME",
        "help": "A Gymnasium ID, or your env, world, or function that makes one.",
    },
    "labeller": {
        "metavar": "MODULE:NAME",
        "help": "labeller(env, observation, info) gives the atoms.  [default: info['atoms']]",
    },
    "state": {
        "metavar": "MODULE:NAME",
        "help": "state(observation) gives a discrete state, where observations are continuous.",
    },
    "success": {
        "metavar": "RULE",
        "help": "goal, reward, or MODULE:NAME of success(env, observation, info).  "
        "[default: the env's own flag, or else goal]",
    },
    "world": {
        "nargs": 2,
        "metavar": "DOMAIN PROBLEM",
        "help": "Other PDDL files to act as the world, which the plan may be wrong about.",
    },
    "parameter": {
        "multiple": True,
        "metavar": "NAME=VALUE",
        "callback": name_values,
        "help": "A parameter of the world or env, such as size=25. May be repeated.",
    },
    "slip": {"type": float, "metavar": "P", "help": "The chance of a random action instead."},
    "progress": {"metavar": "NAME", "help": "plan, landmarks or distance.  [default: plan]"},
    "gamma": {"type": float, "metavar": "G", "help": "The discount.  [default: the task's]"},
    "goal_reward": {
        "type": float,
        "metavar": "R",
        "help": "The highest potential.  [default: the task's]",
    },
    "episode_steps": {
        "type": int,
        "metavar": "N",
        "help": "Cut an episode off after N steps.  [default: the task's]",
    },
}


def task_options(command: Command, planless: bool = False) -> Command:
    """Give `command` the task's arguments. It is called with the loaded task, as `task`."""

    @functools.wraps(command)
    def with_task(source: tuple[str, ...], **options: Any) -> Any:
        from planshape.tasks.loading import load_task

        chosen = {name: options.pop(name) for name in _OPTIONS}
        chosen["parameters"] = chosen.pop("parameter")
        chosen["planless"] = planless or options.get("revise", False)
        return command(task=load_task(*source, **chosen), **options)

    decorated: Command = with_task
    for name, settings in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    names = click.argument("source", nargs=-1, metavar="TASK | FILE | DOMAIN PROBLEM")
    return names(decorated)
