"""Ctrl-C while a command is still importing, before its own handling begins."""

import sys
from pathlib import Path
from types import TracebackType


def quiet_in_commands() -> None:
    """A program that only imports the package keeps its tracebacks."""
    program = "".join(sys.orig_argv[-len(sys.argv) :][:1])  # the script, or what followed -m
    if Path(program).stem.removeprefix("-m") != "hiddenranks":
        return
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            print("Interrupted.", file=sys.stderr)
        else:
            usual(kind, error, at)

    sys.excepthook = report
