"""The time and memory that `export` takes for Republic's events, at two numbers of games.

Run it as `python -m benchmarks.tables`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hiddenranks.eval import evaluate

_GAMES = 10_000


def main() -> None:
    with tempfile.TemporaryDirectory() as place:
        few, many, out = (Path(place) / name for name in ("few", "many", "events.parquet"))
        evaluate("republic", "heuristic", "pretrained", _GAMES, record=few)
        with many.open("wb") as file:
            for _ in range(10):
                file.write(few.read_bytes())
        for games, source in (_GAMES, few), (10 * _GAMES, many):
            command = [sys.executable, "-m", "hiddenranks", "export", str(source), str(out)]
            usage = os.wait4(subprocess.Popen(command).pid, 0)[2]
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{games:,} games: {seconds:.0f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
