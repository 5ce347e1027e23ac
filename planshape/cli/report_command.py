"""`planshape report`: figures, tables and a page, from a results folder."""

import json

import click

from planshape.cli.answers import json_option
from planshape.cli.long_commands import long_command


@click.command()
@click.argument("results", metavar="DIR")
@click.option("--out", metavar="DIR", help="Where to write.  [default: report, in the results]")
@click.option("--pdf", is_flag=True, help="Write each picture as a PDF too.")
@json_option
@long_command()
def command(results: str, out: str | None, pdf: bool, as_json: bool) -> str:
    """Draw and tabulate the runs in a folder, and gather it all on one HTML page."""
    from planshape.experiments.reporting.report import report
    from planshape.experiments.reporting.summaries import overview

    made = report(results, out, pdf=pdf)
    return json.dumps(made.to_dict()) if as_json else f"{overview(made.study.variants)}\n\n{made}"
