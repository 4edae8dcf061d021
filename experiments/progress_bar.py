"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

Update = Callable[[int, int | None, str], None]

_LOG_SECONDS = 10


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Update]:
    """Yield update(done, total, status)."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    console.width = max(console.width - len("^C "), 1)  # or the echo of Ctrl-C wraps, and half the bar stays
    columns = (
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=console.width // 4)),
        BarColumn(20),  # the only column that gives way in a narrow terminal
        MofNCompleteColumn(table_column=Column(no_wrap=True)),
        TimeElapsedColumn(table_column=Column(no_wrap=True)),
        TextColumn("{task.fields[status]}", markup=False),
    )
    live = shown and (console.is_terminal or console.is_jupyter)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5)
    task, logged = bar.add_task(title, total=None, status="starting"), time.monotonic()

    def update(done: int, total: int | None, status: str) -> None:
        nonlocal logged
        if live:
            bar.update(task, completed=done, total=total, status=status)
        elif shown and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            console.print(f"{title} {done}/{total} {status}")

    with bar if live else nullcontext():
        yield update
