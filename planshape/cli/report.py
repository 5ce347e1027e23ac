"""`planshape report`: figures, tables and a page, from a results folder."""

import json

import click

from planshape.cli.running import json_option, notes_on_stderr


@click.command()
@click.argument("results", metavar="DIR")
@click.option("--out", metavar="DIR", help="Where to write.  [default: report, in the results]")
@json_option
def command(results: str, out: str | None, as_json: bool) -> None:
    """Draw and tabulate the runs in a folder, and gather it all on one HTML page."""
    from planshape.experiments.labels import overview
    from planshape.experiments.reporting.report import report

    with notes_on_stderr():
        made = report(results, out)
    click.echo(
        json.dumps(made.to_dict()) if as_json else f"{overview(made.study.variants)}\n\n{made}"
    )
