"""The terminal progress bar of the typed client and the CLI."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress() -> Iterator[Callable[[str, float], None]]:
    """Show a transient progress bar on standard error, if that is a terminal.

    Yields:
        A function that takes a description of the current stage and the completed fraction in [0, 1].
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task_id = progress.add_task("", total=1)
        yield lambda stage, fraction: progress.update(task_id, description=stage, completed=fraction)
