"""The `planshape` command: parse, call, print."""

from planshape.cli.group import main

__all__ = ["main"]
