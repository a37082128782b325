"""The time and memory that `export` takes for Republic's events, at two numbers of games."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Row, parser_for, report
from hiddenranks.eval import evaluate

_GAMES = 10_000


def _rows() -> Iterator[Row]:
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
            yield [f"{games:,}", f"{seconds:.0f}", f"{usage.ru_maxrss / 1e3:.0f}"]


def main() -> None:
    parser_for("export", __doc__).parse_args()
    report("export", ["games of Republic", "CPU seconds", "peak MB"], _rows())


if __name__ == "__main__":
    main()
