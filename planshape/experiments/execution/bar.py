"""The progress bar, on standard error and only in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

MoveBar = Callable[[int, float], None]
"""Called with the number of runs finished, and the summed shares of those under way."""


@contextmanager
def progress_bar(done: int, left: int, quiet: bool) -> Iterator[MoveBar]:
    if quiet or not (sys.stderr and sys.stderr.isatty()):
        yield lambda finished, under_way: None
        return
    from rich import console, progress

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[runs]:,} of {task.total:,} runs"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(file=sys.stderr), transient=True
    ) as bar:
        line = bar.add_task("", total=done + left, completed=done, runs=done)
        yield lambda finished, under_way: bar.update(
            line, completed=done + finished + under_way, runs=done + finished
        )
