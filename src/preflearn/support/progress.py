"""Long work reports to a callback. This file can draw those reports on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

#: Called with the task's name, the steps done, and the steps in all (`None` if unknown).
Progress: TypeAlias = Callable[[str, int, int | None], None]


def silent(task: str, done: int, total: int | None) -> None:
    """The callback that shows nothing."""


@contextmanager
def reporting(verbose: bool) -> Iterator[Progress]:
    """Give a callback that draws a bar for each task if `verbose`, and is otherwise silent."""
    if not verbose:
        yield silent
        return

    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=console,
        transient=console.is_terminal,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(task: str, done: int, total: int | None) -> None:
        if task not in tasks:
            tasks[task] = display.add_task(task, total=total)
        display.update(tasks[task], completed=done, total=total)

    with display:
        yield report
