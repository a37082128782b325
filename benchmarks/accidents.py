"""Kill training, a tournament and a sweep at random moments, and compare with undisturbed ones."""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_SWEEP = 'game = "republic"\nsteps = {size}\nseeds = 2\ngrid.ppo.entropy = [0.01, 0.1]\n'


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accidents", description=__doc__)
    parser.add_argument("--kills", type=int, default=15, help="of each command")
    kills = parser.parse_args().kills
    print("| command | kills | most seconds lost | same results |\n|---|---|---|---|")
    for kind, size, longest in [
        ("train", 10**6, 22),
        ("tournament", 10**5, 8),
        ("sweep", 200_000, 14),
    ]:
        found = disturb(kind, size, kills, longest)
        same = "yes" if found.same else "NO"
        print(f"| `{kind}` | {found.kills} | {found.most_lost:.0f} | {same} |", flush=True)


if __name__ == "__main__":
    main()
