"""Running a command line, with errors as messages and exit statuses."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any

import typer

from hiddenranks._cli import flags
from hiddenranks._common.errors import InputError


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
        app.command(name, cls=flags.Command)(_reporting_errors(command))
    app(sys.argv[1:])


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
