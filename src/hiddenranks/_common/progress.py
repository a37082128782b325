"""Progress on stderr."""

import contextlib
import html
import sys
import time
from collections.abc import Callable, Iterator

_LOG_SECONDS = 10  # between lines of progress where there is no terminal


@contextlib.contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction, status)`: a bar on a terminal, and else a line now and then."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if shown and console.is_jupyter:
        yield _notebook_bar(title)
        return
    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        progress.TextColumn("{task.description}", markup=False),
    )
    live = shown and console.is_terminal
    bar = progress.Progress(
        *columns, console=console, disable=not live, refresh_per_second=4, redirect_stdout=False
    )
    task = bar.add_task("", total=1)
    logged_at = time.monotonic()

    def show(fraction: float, status: str) -> None:
        nonlocal logged_at
        if live:
            bar.update(task, completed=min(fraction, 1), description=status)
        if shown and not live and (fraction >= 1 or time.monotonic() - logged_at >= _LOG_SECONDS):
            logged_at = time.monotonic()
            print(f"{title}: {min(fraction, 1):.0%}, {status}", file=sys.stderr, flush=True)

    with bar if live else contextlib.nullcontext():
        yield show


def _notebook_bar(title: str) -> Callable[[float, str], None]:
    """Rich's own would need ipywidgets."""
    from IPython.display import HTML, DisplayHandle

    handle = DisplayHandle()
    drawn_at = None

    def show(fraction: float, status: str) -> None:
        nonlocal drawn_at
        if drawn_at is None or fraction >= 1 or time.monotonic() - drawn_at > 0.25:
            bar = f'<progress value="{min(fraction, 1):.3f}"></progress>'
            draw = handle.display if drawn_at is None else handle.update
            draw(HTML(f"{html.escape(title)} {bar} {html.escape(status)}"))
            drawn_at = time.monotonic()

    return show
