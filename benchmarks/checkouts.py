"""Timing this checkout beside another, each in a process of its own."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

_MEASURES = Path(__file__).with_name("measures.py")


@contextlib.contextmanager
def measuring(checkout: Path | None) -> Iterator[Callable[..., Any]]:
    """What calls a function of `measures.py` by name, in a process that lasts."""
    environment = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", str(_MEASURES)]
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def call(name: str, **keywords: Any) -> Any:
            assert process.stdin is not None
            assert process.stdout is not None
            print(json.dumps([name, keywords]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


def ratios(sides: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """The median of each later side's rate over the first's, round by round."""
    by_round = in_turns(sides, rounds)
    return [
        statistics.median(rates[index] / rates[0] for rates in by_round)
        for index in range(1, len(sides))
    ]


def in_turns(
    sides: Sequence[Callable[[], float]], rounds: int, warms_up: bool = True
) -> list[list[float]]:
    """Each side's rate in each round. Every other round has them in the reverse order."""
    for side in sides if warms_up else ():  # It may have to compile.
        side()
    found = []
    for number in range(rounds):
        order = sorted(range(len(sides)), reverse=number % 2 == 1)
        rates = {index: sides[index]() for index in order}
        found.append([rates[index] for index in range(len(sides))])
    return found


def with_range(ratios: Sequence[float]) -> str:
    """Their median, as a table shows it."""
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
