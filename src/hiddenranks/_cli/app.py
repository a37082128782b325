"""How commands speak: tables, progress bars, and errors without tracebacks."""

import contextlib
import functools
import io
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import typer

from hiddenranks._cli.flags import with_ray_address
from hiddenranks._common.errors import InputError

_LOG_SECONDS = 10  # between lines of progress where there is no terminal


def run(callback: Callable[..., None] | None = None, /, **commands: Callable[..., None]) -> None:
    """Run a command line. A lone command needs no name typed."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A path may not fit the console's encoding.
            stream.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        callback=callback,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, command in commands.items():
        app.command(name)(_reporting_errors(command))
    app(with_ray_address(sys.argv[1:]))


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        try:
            return command(**options)
        except InputError as error:
            message, status = f"Error: {error}{_notes(error)}", 2
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message, status = f"Error: {place}{error.strerror or error}{_notes(error)}", 1
        except MemoryError:
            message, status = (
                "Error: out of memory; ask for fewer games at once, or a smaller batch",
                1,
            )
        except KeyboardInterrupt as stop:
            message, status = f"Interrupted: {stop}" if stop.args else "Interrupted.", 130
        print(message, file=sys.stderr)
        raise typer.Exit(status)

    return guarded


def _notes(error: BaseException) -> str:
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", []))


def printable(text: str) -> str:
    """Text from a shared file, without the codes that would command a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first to the left, the others to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]
        lines.append("  " + "  ".join(cells).rstrip())
    return "\n".join(lines)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


@contextlib.contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction, status)`: a bar on a terminal, and else a line now and then."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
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
    task, logged_at = bar.add_task("", total=1), time.monotonic()

    def show(fraction: float, status: str) -> None:
        nonlocal logged_at
        bar.update(task, completed=min(fraction, 1), description=status)
        if shown and not live and (fraction >= 1 or time.monotonic() - logged_at >= _LOG_SECONDS):
            logged_at = time.monotonic()
            print(f"{title}: {min(fraction, 1):.0%}, {status}", file=sys.stderr, flush=True)

    with bar if live else contextlib.nullcontext():
        yield show
