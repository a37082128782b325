"""Each protocol's baselines: the manual's tables, and the CSV files of docs/baselines.

It trains 20 runs for each protocol, and carries on after an interruption.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.matches import WORKERS
from benchmarks.results import RESULTS, Row, parser_for, report, with_interval, work_folder
from hiddenranks import agents
from hiddenranks._reports import csv_files
from hiddenranks.eval import BenchmarkResult, benchmark
from hiddenranks.eval.protocols.protocol import frozen_protocol, protocol_names
from hiddenranks.train import sweep

_SEARCHES = "search", "master"  # They would take hours in a full protocol.
_MEAN = "mean", "mean_low", "mean_high"
_WORST = "worst", "worst_low", "worst_high"
_COLUMNS = {
    "curves": ["case", "seed", "steps", "score", "low", "high", "nash_conv"],
    "agents": ["agent", "method", *_MEAN, *_WORST, "worst_scenario", "nash_conv"],
    "scenarios": ["agent", "scenario", "score", "low", "high"],
}
# The README's table.
_HEADLINE_PROTOCOLS = "republic-v1", "junqi-v1", "junqi-classic-v1"
_HEADLINE_ROWS = {
    "heuristic": "`heuristic`, a script",
    "league": "PPO in a league, 3 million steps",
    "pretrained": "`pretrained`",
    "expert": "`expert`",
    "champion": "`champion`",
}


def _keep(protocol: str, table: str, rows: list[Any]) -> None:
    kept = [{key: _rounded(row[key]) for key in _COLUMNS[table] if key in row} for row in rows]
    folder = RESULTS / "baselines"
    folder.mkdir(parents=True, exist_ok=True)
    csv_files.write(folder / f"{protocol}-{table}.csv", kept)


def _rounded(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else value


def _by_name(result: BenchmarkResult) -> dict[str, Mapping[str, Any]]:
    """The built-in agents and the methods, without the methods' single runs."""
    built_in = {row["agent"]: row for row in result.agents if row["method"] is None}
    return built_in | {row["method"]: row for row in result.methods}


def _rows(result: BenchmarkResult) -> Iterator[Row]:
    mark = ", quick" if result.quick else ""
    for name, row in _by_name(result).items():
        title = f"`{name}`{mark}" if "agent" in row else name
        scores = [with_interval(*(row[key] for key in keys)) for keys in (_MEAN, _WORST)]
        exact = [f"{row['nash_conv']:.3f}"] if "nash_conv" in row else []
        yield [title, *scores, row.get("worst_scenario", "each run's own"), *exact]


def _headlines(results: Mapping[str, BenchmarkResult]) -> Iterator[Row]:
    for name, title in _HEADLINE_ROWS.items():
        rows = [_by_name(results[protocol])[name] for protocol in _HEADLINE_PROTOCOLS]
        yield [title, *(f"{row['mean']:.1%} ({row['worst']:.1%})" for row in rows)]


def _measure(name: str, workers: int) -> BenchmarkResult:
    protocol = frozen_protocol(name)
    folder = work_folder("baselines")
    stem = name.removesuffix("-v1")
    swept = sweep(f"{stem}-baselines", workers=workers, out=folder / stem)
    _keep(name, "curves", swept.to_frame("run_curves").to_dict("records"))

    field = agents.names(protocol.game.name) + ["nash"] * protocol.exact
    if not protocol.exact:
        field = [each for each in field if each not in _SEARCHES]
    shared: dict[str, Any] = {"workers": workers, "progress": True}
    result = benchmark(name, [*field, swept.folder], out=folder / name, **shared)
    _keep(name, "agents", result.agents)
    _keep(name, "scenarios", result.scenarios)
    rows = list(_rows(result))
    if not protocol.exact:
        out = folder / f"{name}-quick"
        rows += _rows(benchmark(name, ["search"], quick=True, out=out, **shared))
    header = [f"`{name}`", "mean", "worst", "worst scenario"] + ["`nash_conv`"] * protocol.exact
    report(f"baselines-{name}", header, rows)
    return result


def main() -> None:
    parser = parser_for("baselines", __doc__)
    parser.add_argument("protocols", nargs="*", default=protocol_names())
    parser.add_argument("--workers", type=int, default=WORKERS)
    options = parser.parse_args()
    results = {name: _measure(name, options.workers) for name in options.protocols}
    if results.keys() >= set(_HEADLINE_PROTOCOLS):
        header = ["mean score (worst scenario)", *(f"`{name}`" for name in _HEADLINE_PROTOCOLS)]
        report("headlines", header, _headlines(results))


if __name__ == "__main__":
    main()
