"""What all commands share: common flags, progress bars, and errors without tracebacks."""

import contextlib
import functools
import io
import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from hiddenranks.envs._errors import InputError, brief

_LOG_SECONDS = 10  # between lines of progress where there is no terminal

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Rules = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="NAME=VALUE", help="Set a rulebook option. May be repeated."),
]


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
    app()


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        try:
            return command(**options)
        except InputError as error:
            message, status = f"Error: {error}", 2
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message, status = f"Error: {place}{error.strerror or error}", 1
        except MemoryError:
            message, status = "Error: out of memory; ask for fewer games at once", 1
        except KeyboardInterrupt as stop:
            message, status = f"Interrupted: {stop}" if stop.args else "Interrupted.", 130
        print(message, file=sys.stderr)
        raise typer.Exit(status)

    return guarded


def count(text: str | int) -> int:
    """A whole number as people type it: 1000000, 1_000_000 or 1e6."""
    value = _typed(str(text))
    if isinstance(value, bool | str) or not float(value).is_integer():
        raise typer.BadParameter(f"{brief(text)} is not a whole number")
    return int(value)


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for assignment in assignments or []:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(
                f"--rule takes NAME=VALUE, as in num_players=5, not {brief(assignment)}"
            )
        values[name.strip().lower().replace("-", "_")] = _typed(text.strip().strip("'\""))
    return values


def _typed(text: str) -> bool | int | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text[:100])
    return text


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
