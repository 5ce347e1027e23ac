"""`planshape report`: figures, tables and a page, from a results folder."""

import click

from planshape.cli.running import Answer, answering


@click.command()
@answering
@click.argument("results", metavar="DIR")
@click.option("--out", metavar="DIR", help="Where to write.  [default: report, in the results]")
def command(results: str, out: str | None) -> Answer:
    """Draw and tabulate the runs in a folder, and gather it all on one HTML page."""
    from planshape.experiments.labels import overview
    from planshape.experiments.reporting.report import report

    made = report(results, out)
    return Answer(f"{overview(made.study.variants)}\n\n{made}", made.to_dict())
