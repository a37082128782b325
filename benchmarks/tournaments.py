"""Whole `hiddenranks tournament` commands, from start-up to the report: time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_REPUBLIC = "republic random greedy heuristic impeacher opposer"
_TIMED = [
    (_REPUBLIC, 100_000),
    ("republic greedy heuristic", 100_000),
    ("junqi random greedy heuristic", 5000),
    ("junqi greedy heuristic", 5000),
    ("junqi random greedy heuristic hider", 5000),
    ("junqi heuristic hider", 5000),
]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    kept_mb: float  # the jobs' results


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
    for field in (_REPUBLIC, "junqi random greedy"):
        cost(field, 1)  # Compile.
    print("| tournament | games | seconds, one worker | target 10 s |\n|---|---|---|---|")
    costs = {}
    for field, games in _TIMED:
        costs[field] = found = cost(field, games)
        met = "met" if found.seconds < 10 else "missed"
        print(f"| `{field}` | {games:,} | {found.seconds:.1f} | {met} |", flush=True)
    short, long, shared = costs[_REPUBLIC], cost(_REPUBLIC, 10**6), cost(_REPUBLIC, 10**6, 2)
    print(
        f"\nA million games of the first: {long.seconds:.1f} s, and {shared.seconds:.1f} s "
        f"with two workers: {long.seconds / shared.seconds:.2f} times as fast (target 1.6).\n"
        f"Peak memory: {short.peak_mb:.1f} MB, and {long.peak_mb:.1f} MB at ten times the games, "
        f"whose results grow from {short.kept_mb:.1f} MB to {long.kept_mb:.1f} MB."
    )


if __name__ == "__main__":
    main()
