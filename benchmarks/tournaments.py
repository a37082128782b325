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
_TARGET_SECONDS = 10
_TARGET_SPEED_UP = 1.6  # with two workers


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
    print("| tournament | games | seconds, one worker |\n|---|---|---|")
    costs = {}
    for field, games in _TIMED:
        costs[field] = found = cost(field, games)
        print(f"| `{field}` | {games:,} | {found.seconds:.1f} |", flush=True)
    short, long, shared = costs[_REPUBLIC], cost(_REPUBLIC, 10**6), cost(_REPUBLIC, 10**6, 2)
    speed_up = long.seconds / shared.seconds
    print(
        "\n| the first tournament | measured |\n|---|---|\n"
        f"| a million games, one worker | {long.seconds:.1f} s |\n"
        f"| a million games, two workers | {shared.seconds:.1f} s, {speed_up:.2f}x as fast |\n"
        f"| peak memory, 100,000 games | {short.peak_mb:.0f} MB |\n"
        f"| peak memory, a million games | {long.peak_mb:.0f} MB |\n"
        f"| results on disk, 100,000 games | {short.kept_mb:.1f} MB |\n"
        f"| results on disk, a million games | {long.kept_mb:.1f} MB |"
    )
    print("\nTargets:")
    for field, found in costs.items():
        met = "met" if found.seconds < _TARGET_SECONDS else "MISSED"
        print(f"{met}: {field} takes {found.seconds:.1f} s, for a target of {_TARGET_SECONDS}")
    met = "met" if speed_up >= _TARGET_SPEED_UP else "MISSED"
    print(f"{met}: two workers are {speed_up:.2f}x as fast, for a target of {_TARGET_SPEED_UP}x")


if __name__ == "__main__":
    main()
