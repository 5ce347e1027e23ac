"""`planshape report`: figures, tables and a page, from a results folder."""

import click

from planshape.cli.training_options import CommandResult, answering


@click.command()
@answering
@click.argument("results", metavar="DIR")
@click.option("--out", metavar="DIR", help="Where to write.  [default: report, in the results]")
def command(results: str, out: str | None) -> CommandResult:
    """Draw and tabulate the runs in a folder, and gather it all on one HTML page."""
    from planshape.experiments.reporting.legends import overview
    from planshape.experiments.reporting.report import report

    made = report(results, out)
    return CommandResult(f"{overview(made.study.variants)}\n\n{made}", made.to_dict())
