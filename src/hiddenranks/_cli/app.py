"""Running a command line, with errors as messages and exit statuses."""

import contextlib
import functools
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import typer

from hiddenranks._cli import flags
from hiddenranks._common import interruptible
from hiddenranks._common.errors import FaultError, IgnoredWarning, InputError, notify

# Imports make many objects that live to the end. Python's default would keep looking through them.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run(callback: Callable[..., None] | None = None, /, **commands: Callable[..., None]) -> None:
    """Run a command line. A lone command needs no name typed."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A path may not fit the console's encoding.
            stream.reconfigure(errors="backslashreplace")
    app = build_app(callback, commands)
    app(sys.argv[1:])


def build_app(
    callback: Callable[..., None] | None, commands: Mapping[str, Callable[..., None]]
) -> typer.Typer:
    """The command line, not yet run. `callback` has the flags that come before a command."""
    app = typer.Typer(
        callback=callback,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, command in commands.items():
        app.command(name, cls=flags.Command)(_reporting_errors(command))
    return app


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        try:
            with _sigterm_as_ctrl_c(), _plain_warnings():
                return command(**options)
        except InputError as error:
            message = f"Error: {error}{_notes(error)}"
            status = 2
        except FaultError as error:
            message = f"Error: {error}{_notes(error)}"
            status = 1
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"Error: {place}{error.strerror or error}{_notes(error)}"
            status = 1
        except MemoryError:
            message = "Error: out of memory; ask for fewer games at once, or a smaller batch"
            status = 1
        except KeyboardInterrupt as stop:
            message = f"Interrupted: {stop}" if stop.args else "Interrupted."
            status = 130
        print(message, file=sys.stderr, flush=True)
        if interruptible.abandoned():  # Python would wait for it to end.
            sys.stdout.flush()
            os._exit(status)
        raise typer.Exit(status)

    return guarded


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Ours are about flags, and a line of our source would not help."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if category is IgnoredWarning:
            notify(f"warning: {message}")
        else:
            usual(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", IgnoredWarning)
        warnings.showwarning = show
        yield


def _notes(error: BaseException) -> str:
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", []))
