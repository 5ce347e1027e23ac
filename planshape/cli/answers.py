"""What a command returns for `main` to print: a string, or a `Printout`."""

from typing import NamedTuple

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Printout(NamedTuple):
    text: str | bytes
    """Bytes are written as they are, whatever the terminal's encoding."""
    exit_status: int = 0
