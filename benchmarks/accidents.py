"""Kill training, a tournament and a sweep at random moments, and compare with undisturbed ones."""

import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.results import Row, parser_for, report

_SWEEP = 'game = "republic"\nsteps = {size}\nseeds = 2\ngrid.ppo.entropy = [0.01, 0.1]\n'
# The command, its steps or games, and the most seconds before a kill.
_CASES = ("train", 4_000_000, 22), ("tournament", 400_000, 8), ("sweep", 1_000_000, 14)


class Outcome(NamedTuple):
    kills: int
    most_lost: float  # the longest that a process had run without saving when it was killed
    same: bool


def _line(kind: str, size: int, out: Path) -> list[str]:
    if kind == "train":
        resuming = (out / "config.toml").exists()
        words = "train --resume" if resuming else f"train republic --steps {size} --out"
    elif kind == "tournament":
        words = f"tournament republic greedy heuristic pretrained --games {size} --workers 2 --out"
    else:
        (out.parent / "sweep.toml").write_text(_SWEEP.format(size=size))
        words = "sweep sweep.toml --workers 2 --out"
    return [sys.executable, "-m", "hiddenranks", *words.split(), out.name]


def _results(out: Path) -> list[object]:
    found: list[object] = [each.read_bytes() for each in sorted(out.rglob("weights.safetensors"))]
    found += [each.read_bytes() for each in sorted(out.glob("*.csv")) if each.name != "metrics.csv"]
    return [*found, *(json.loads(each.read_text()) for each in out.glob("results.json"))]


def _last_saved(out: Path) -> float:
    times = [0.0]
    for path in out.rglob("[!.]*.safetensors"):
        with contextlib.suppress(OSError):  # An orphan may still be renaming it.
            times.append(path.stat().st_mtime)
    return max(times)


def disturb(kind: str, size: int, kills: int, longest: float, seed: int = 0) -> Outcome:
    """Each kill comes up to `longest` seconds after a start. Finished runs begin again."""
    rng, killed, most_lost, same = random.Random(seed), 0, 0.0, True
    with tempfile.TemporaryDirectory() as place:

        def run(out: Path, seconds: float | None) -> None:
            done = subprocess.run(
                _line(kind, size, out), cwd=place, timeout=seconds, capture_output=True, text=True
            )
            if done.returncode:
                raise AssertionError(done.stderr)

        run(calm := Path(place, "calm"), None)
        out = Path(place, "0")
        while killed < kills:
            began = time.time()
            try:
                run(out, rng.uniform(0.2, longest))
            except subprocess.TimeoutExpired:  # `run` has sent SIGKILL, to the parent alone.
                killed += 1
                most_lost = max(most_lost, time.time() - max(began, _last_saved(out)))
            else:
                same &= _results(out) == _results(calm)
                out = Path(place, str(int(out.name) + 1))
        run(out, None)
        return Outcome(killed, most_lost, same and _results(out) == _results(calm))


def _rows(kills: int) -> Iterator[Row]:
    for kind, size, longest in _CASES:
        found = disturb(kind, size, kills, longest)
        yield [f"`{kind}`", found.kills, f"{found.most_lost:.0f}", "yes" if found.same else "NO"]


def main() -> None:
    parser = parser_for("accidents", __doc__)
    parser.add_argument("--kills", type=int, default=15, help="of each command")
    header = ["command", "kills", "most seconds lost", "same results"]
    report("accidents", header, _rows(parser.parse_args().kills))


if __name__ == "__main__":
    main()
