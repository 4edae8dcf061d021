"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

Update = Callable[[int, int | None, str], None]

_LOG_SECONDS = 10


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Update]:
    """Yield update(done, total, status)."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    text, status_text = (TextColumn(field, markup=False) for field in ("{task.description}", "{task.fields[status]}"))
    columns = text, BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), status_text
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
