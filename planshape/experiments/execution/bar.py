"""The progress bar, on standard error and only in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Show = Callable[[int, float], None]
"""Told how many runs are over, and how much of those under way is done."""


@contextmanager
def progress_bar(total: int, done: int = 0, quiet: bool = False) -> Iterator[Show]:
    if quiet or done == total or not (sys.stderr and sys.stderr.isatty()):
        yield lambda over, under_way: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[over]:,} of {task.total:,} runs"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(file=sys.stderr)
    with progress.Progress(*columns, console=console, transient=True) as bar:
        line = bar.add_task("", total=total, completed=done, over=done)
        yield lambda over, under_way: bar.update(line, completed=over + under_way, over=over)
