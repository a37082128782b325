"""Ctrl-C while a command is still importing, before its own handling begins."""

import sys
from pathlib import Path
from types import TracebackType


def quiet_in_commands() -> None:
    """A program that only imports the package keeps its tracebacks."""
    if _program().partition(".")[0] != "hiddenranks":
        return
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            print("Interrupted.", file=sys.stderr)
        else:
            usual(kind, error, at)

    sys.excepthook = report


def _program() -> str:
    """The name of the script or module that Python was asked to run."""
    if sys.argv[:1] == ["-m"] and len(sys.argv) < len(sys.orig_argv):
        # Until the module is found, only the original arguments hold its name.
        return sys.orig_argv[-len(sys.argv)].removeprefix("-m")
    return Path(sys.argv[0]).name if sys.argv else ""
