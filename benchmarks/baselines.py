"""Each protocol's baselines: the manual's table, and the CSV files in docs/baselines/.

It trains 20 runs for each protocol, and carries on from whatever `--out` holds.
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks import agents
from hiddenranks._reports import csv_files
from hiddenranks.eval import BenchmarkResult, benchmark
from hiddenranks.eval.protocols.protocol import frozen_protocol, protocol_names
from hiddenranks.train import sweep

_FOLDER = Path(__file__).parents[1] / "docs" / "baselines"
_SEARCHES = "search", "master"  # They would take hours in a full protocol.
_FIGURES = "mean", "mean_low", "mean_high", "worst", "worst_low", "worst_high"
_COLUMNS = {
    "curves": ["case", "seed", "steps", "score", "low", "high", "nash_conv"],
    "agents": ["agent", "method", *_FIGURES, "worst_scenario", "nash_conv"],
    "scenarios": ["agent", "scenario", "score", "low", "high"],
}


def write(protocol: str, table: str, rows: list[Any]) -> None:
    kept = [{key: _rounded(row[key]) for key in _COLUMNS[table] if key in row} for row in rows]
    _FOLDER.mkdir(exist_ok=True)
    csv_files.write(_FOLDER / f"{protocol}-{table}.csv", kept)


def _rounded(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else value


def lines(result: BenchmarkResult) -> Iterator[str]:
    """Of a Markdown table."""

    def cells(row: Mapping[str, Any]) -> str:
        found = [
            "{:.1f} ({:.1f} to {:.1f})".format(*(100 * row[key] for key in keys))
            for keys in (_FIGURES[:3], _FIGURES[3:])
        ]
        found.append(row.get("worst_scenario", ""))
        found += [f"{row['nash_conv']:.3f}"] if "nash_conv" in row else []
        return " | ".join(found)

    mark = ", quick" if result.quick else ""
    for row in result.agents:
        if row["method"] is None:
            yield f"| `{row['agent']}`{mark} | {cells(row)} |"
    for row in result.methods:
        yield f"| {row['method']} | {cells(row)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.baselines", description=__doc__)
    parser.add_argument("protocols", nargs="*", default=protocol_names())
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--no-searches", action="store_true", help="Leave out search and master.")
    options = parser.parse_args()
    for name in options.protocols:
        protocol = frozen_protocol(name)
        stem = name.removesuffix("-v1")
        swept = sweep(f"{stem}-baselines", workers=options.workers, out=options.out / stem)
        write(name, "curves", swept.to_frame("run_curves").to_dict("records"))

        field = agents.names(protocol.game.name) + ["nash"] * protocol.exact
        slow = [] if protocol.exact else [each for each in field if each in _SEARCHES]
        field = [each for each in field if each not in slow]
        shared: dict[str, Any] = {"workers": options.workers, "progress": True}
        results = [benchmark(name, [*field, swept.folder], out=options.out / name, **shared)]
        write(name, "agents", results[0].agents)
        write(name, "scenarios", results[0].scenarios)
        if slow and not options.no_searches:
            out = options.out / f"{name}-quick"
            results.append(benchmark(name, slow, quick=True, out=out, **shared))
        print(name, *(line for result in results for line in lines(result)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
