"""`planshape compile`: plan a PDDL task, and show or save its subgoal graph."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from planshape import limits
from planshape.cli.answers import json_option
from planshape.shaping import MEASURES, potential
from planshape.text import count

if TYPE_CHECKING:
    from planshape.shaping.plan import CompiledPlan

WIDEST_COLUMN = 44
"""A longer cell overflows its column, so that one long name does not widen every row."""


@click.command("compile")
@click.argument("domain")
@click.argument("problem", required=False)
@click.option("-o", "--output", metavar="FILE", help="Save the compiled plan, as JSON.")
@click.option("--graph", metavar="FILE", help="Draw the graph to a .svg, .png, .pdf or .dot file.")
@click.option(
    "--planner",
    metavar="NAME",
    help="auto (the default), builtin, fast-downward, kairos or a unified-planning engine.",
)
@click.option("--plan", metavar="FILE", help="Use this plan, valid or not, one action to a line.")
@click.option(
    "--progress",
    type=click.Choice(MEASURES, case_sensitive=False),
    default="plan",
    show_default=True,
    help="The measure of progress.",
)
@click.option(
    "--gamma",
    default=potential.GAMMA,
    show_default=True,
    help="The discount to check the potentials for.",
)
@click.option("--base", type=float, help="The exponential potential's base, to check it.")
@click.option(
    "--time-limit", default=limits.SECONDS, show_default=True, help="Seconds to find a plan in."
)
@json_option
def command(
    domain: str,
    problem: str | None,
    gamma: float,
    base: float | None,
    as_json: bool,
    **options: Any,
) -> str:
    """Plan a PDDL task, and turn the plan into a graph of subgoals.

    Leave out PROBLEM if one file holds both definitions.
    """
    from planshape.shaping.compiler import compile  # Here, so that `--help` starts quickly.
    from planshape.shaping.plan_file import dumps

    plan = compile(domain, problem, gamma=gamma, base=base, **options)
    for warning in _warnings(plan):
        click.echo(f"warning: {warning}", err=True)
    for path in filter(None, (options["output"], options["graph"])):
        click.echo(f"wrote {path}", err=True)
    if as_json:
        return dumps(plan.to_dict()).rstrip()
    return "\n".join([*_describe(plan), *_potentials(plan.size, gamma, base)])


def _describe(plan: "CompiledPlan") -> Iterator[str]:
    from planshape.shaping.display.outline import outline

    quality = "optimal" if plan.optimal else "not shown to be optimal"
    source = "your own" if plan.planner == "user" else f"planner: {plan.planner}"
    yield f"A plan of {count(len(plan.plan), 'action')}, cost {plan.cost}, {quality} ({source})."
    if not plan.plan and not plan.flaw:
        yield "The goal holds at the start, so there is nothing to shape."
    if idle := len(plan.plan) - len(plan.subgoals):
        yield f"Left out, for supplying nothing: {count(idle, 'action')}."
    yield from _table(
        ["subgoal", "after", "action", "achieved when"],
        [
            [each.ids, _listed(each.after), each.action, " ".join(each.conditions)]
            for each in outline(plan.subgoals)
        ],
    )
    yield from _table(
        ["landmark", "after", "reached when"],
        [
            [each.ids, _listed(each.after), " ".join(each.conditions)]
            for each in outline(plan.landmarks)
        ],
    )
    if plan.progress == "distance":
        yield f"\nProgress is distance: the goal is {count(plan.size, 'action')} from the start."


def _listed(parents: list[str]) -> str:
    return (" " if all(map(str.isdigit, parents)) else ", ").join(parents) or "-"


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        widths = [
            min(WIDEST_COLUMN, max(map(len, cells))) for cells in zip(header, *rows, strict=True)
        ]
        yield ""
        for first, *rest in [header, *rows]:
            yield "  ".join([first.rjust(widths[0]), *map(str.ljust, rest, widths[1:])]).rstrip()


def _potentials(size: int, gamma: float, base: float | None) -> Iterator[str]:
    """For how many steps each potential's reward for a subgoal pays for seeking the next."""

    def lasting(before: float, after: float) -> str:
        steps = potential.exploration_horizon(before, after, gamma)
        return "without end" if steps == float("inf") else f"{max(0.0, steps):.1f} steps"

    if size:
        base = base or potential.default_base(size)
        yield f"\nExploration horizon (equation 14) at gamma {gamma:g}:"
        yield f"  exponential, base {base:.4g}: {lasting(1, base)} after each subgoal"
        yield f"  linear: {lasting(size - 1, size)} after the last subgoal, more after earlier ones"


def _warnings(plan: "CompiledPlan") -> Iterator[str]:
    if plan.flaw:
        yield f"your plan is not valid in the model, so its order is kept: {plan.flaw}"
    if plan.subgoals and not plan.size:
        yield f"'{plan.progress}' finds nothing to count in this task; use --progress plan"
