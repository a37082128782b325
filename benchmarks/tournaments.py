"""Whole `hiddenranks tournament` commands, from start-up to the report: time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.results import parser_for, report

_REPUBLIC = "republic random greedy heuristic impeacher opposer"
_TIMED = [
    (_REPUBLIC, 100_000),
    ("republic greedy heuristic", 100_000),
    ("junqi random greedy heuristic", 5000),
    ("junqi greedy heuristic", 5000),
    ("junqi random greedy heuristic hider", 5000),
    ("junqi heuristic hider", 5000),
]
_MANY_GAMES = 1_000_000
_TARGET_SECONDS = 10
_TARGET_SPEED_UP = 1.6  # with two workers


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    kept_mb: float  # the jobs' results

    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.peak_mb:.0f}", f"{self.kept_mb:.1f}"]


def cost(field: str, games: int, workers: int = 1) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-m", "hiddenranks", "tournament", *field.split()]
        line += ["--games", str(games), "--workers", str(workers), "--out", out]
        began = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise SystemExit(f"failed: {' '.join(line)}")
        kept = sum(each.stat().st_size for each in Path(out, "jobs").iterdir())
    return Cost(seconds, usage.ru_maxrss / 1e3, kept / 1e6)


def main() -> None:
    parser_for("tournaments", __doc__).parse_args()
    for field in (_REPUBLIC, "junqi random greedy"):
        cost(field, 1)  # Compile.
    costs = {field: cost(field, games) for field, games in _TIMED}
    alone = cost(_REPUBLIC, _MANY_GAMES)
    shared = cost(_REPUBLIC, _MANY_GAMES, workers=2)
    measured = [(field, games, 1, costs[field]) for field, games in _TIMED]
    measured += [(_REPUBLIC, _MANY_GAMES, 1, alone), (_REPUBLIC, _MANY_GAMES, 2, shared)]
    header = ["tournament", "games", "workers", "seconds", "peak MB of a process", "MB on disk"]
    rows = [
        [f"`{field}`", f"{games:,}", workers, *found.cells()]
        for field, games, workers, found in measured
    ]
    report("tournaments", header, rows)

    speed_up = alone.seconds / shared.seconds
    print("\nTargets:")
    for field, found in costs.items():
        met = "met" if found.seconds < _TARGET_SECONDS else "MISSED"
        print(f"{met}: {field} takes {found.seconds:.1f} s, for a target of {_TARGET_SECONDS}")
    met = "met" if speed_up >= _TARGET_SPEED_UP else "MISSED"
    print(f"{met}: two workers are {speed_up:.2f}x as fast, for a target of {_TARGET_SPEED_UP}x")


if __name__ == "__main__":
    main()
