"""How a benchmark hands in what it measured: as tables that name their command and machine.

`python -m benchmarks.publish` then writes those into the manual.
"""

import argparse
import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite.binding import get_host_cpu_name

from hiddenranks import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS = Path("build/results")
Row: TypeAlias = Sequence[object]


def parser_for(module: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)


def work_folder(name: str) -> Path:
    """Where a long benchmark keeps its runs, to carry on from. No other release finds them."""
    return Path("runs", "benchmarks", __version__, name)


def report(name: str, header: Row, rows: Iterable[Row], using: str = "") -> None:
    """Print a table row by row, as it is measured, and keep it once it is whole.

    Args:
        name: that of its place in the manual.
        header: the columns' titles.
        rows: a cell for each column.
        using: what else the figures depend on, such as a card or a peer's version.
    """
    lines = [_line(header), "|---" * len(header) + "|"]
    print("", *lines, sep="\n", flush=True)
    for row in rows:
        if len(row) != len(header):
            raise ValueError(f"{name} has {len(header)} columns, and not those of {row}")
        lines.append(_line(row))
        print(lines[-1], flush=True)
    lines += ["", _caption(using)]
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text("\n".join(lines) + "\n", "utf-8")


def keep_figure(name: str, figure: "Figure") -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    figure.savefig(RESULTS / f"{name}.png", dpi=110)


def with_interval(score: float, low: float, high: float) -> str:
    """In percent."""
    return f"{100 * score:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def rules_in_words(rules: Mapping[str, Any]) -> str:
    return ", ".join(f"`{key}={value}`".lower() for key, value in rules.items()) or "default"


def _line(cells: Row) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _caption(using: str) -> str:
    command = shlex.join(["python", *sys.orig_argv[1:]])
    machine = f"a machine with {os.cpu_count()} cores ({_processor()}, {get_host_cpu_name()})"
    ending = f", with {using}" if using else ""
    return f"*From `{command}`: hiddenranks {__version__} on {machine}{ending}.*"


def _processor() -> str:
    """On Linux, `platform` knows only the architecture."""
    if sys.platform != "linux":
        return platform.processor()
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()
