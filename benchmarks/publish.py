"""Write the tables, charts and data that benchmarks have left in build/results into the manual."""

import shutil
from pathlib import Path

from benchmarks.results import RESULTS
from manual.blocks import ROOT, write_blocks


def publish(results: Path, root: Path) -> list[str]:
    """Returns the names of the files that it took."""
    tables = sorted(results.glob("*.md"))
    write_blocks({table.stem: table.read_text("utf-8") for table in tables}, root)
    others = sorted([*results.glob("*.png"), *results.glob("baselines/*.csv")])
    for file in others:
        shutil.copyfile(file, root / "docs" / file.relative_to(results))
    return [file.name for file in (*tables, *others)]


if __name__ == "__main__":
    published = publish(RESULTS, ROOT)
    if not published:
        raise SystemExit(f"{RESULTS} is empty: run a benchmark first, as in `make bench`")
    print("Published", ", ".join(published))
