"""A sweep's files (JSON, tidy CSV and one page), and its table for the terminal."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files, outputs
from hiddenranks._reports import page, report_files
from hiddenranks._reports.report_files import ReportFile, Tables
from hiddenranks._reports.text import table
from hiddenranks.eval.tournaments.report import extremes
from hiddenranks.train.sweeps.config import describe

_Row = Mapping[str, Any]  # a part of a sweep's result, as JSON
Cases = Sequence[_Row]

TABLES = ("runs", "curve", "run_curves", "nash_conv", "seats", "endings", "ratings", "pairs")


def write_report(
    folder: Path, result: Mapping[str, Any], grid: Mapping[str, list[Any]], turn_name: str
) -> None:
    cases = result["cases"]
    trained = result["kind"] == "train"
    if trained:
        blocks = list(_training(cases, result["seeds"], grid))
        summary = f"{len(cases)} cases, each trained with {len(result['seeds'])} seeds."
    else:
        blocks = list(_playing(cases, turn_name))
        summary = f"{len(cases)} cases, {sum(case['games'] for case in cases):,} games in all."
    endings = {
        case["case"]: {row["ending"]: row["share"] for row in case["endings"]} for case in cases
    }
    blocks += [_seats(cases, trained), page.Shares("How games ended", "", endings)]
    title = f"{result['game'].title()} sweep"
    others = {
        "sweep.toml": _config_copy(folder, result["config"]),
        "report.html": page.file(title, f"{summary} All intervals are 95%.", blocks, result),
    }
    report_files.write_report(folder, result, _tables, others)


def _tables(result: Mapping[str, Any]) -> Tables:
    return {name: rows_of(result["cases"], name) for name in ("summary", *TABLES)}


def _config_copy(folder: Path, config: str) -> ReportFile:
    earlier = report_files.earlier_result(folder, _tables) or {}
    ours = config, earlier.get("config")
    kind = outputs.Kind("a copy of this sweep", lambda path: files.read_text(path, None) in ours)
    return ReportFile(kind, lambda path: files.write(path, config.encode()))


def rows_of(cases: Cases, table: str) -> list[dict[str, Any]]:
    """Each row starts with its case, and a column for each varied key."""
    keys = list(dict.fromkeys(key for case in cases for key in case["settings"]))
    return [
        {"case": case["case"], **{key: _setting(case, key) for key in keys}}
        | {key: value for key, value in row.items() if key != "by_seat"}
        for case in cases
        for row in ([_headline(case)] if table == "summary" else case.get(table, []))
    ]


def _setting(case: _Row, key: str) -> Any:
    """A rule has a value also in the cases that leave it alone."""
    head, _, rule = key.partition(".")
    return case["rules"][rule] if head == "rules" and rule else case["settings"].get(key)


def _headline(case: _Row) -> dict[str, Any]:
    if "runs" in case:
        keys = ("score", "low", "high", "mean", "fair_share", "opponent")
        return {key: case[key] for key in keys} | {"seeds": len(case["runs"])}
    return {"games": case["games"]} | {
        f"{name}_{key}": value for name in ("length", "draws") for key, value in case[name].items()
    }


def _common(cases: Cases, key: str) -> Any:
    values = {case[key] for case in cases}
    return values.pop() if len(values) == 1 else None


def _training(
    cases: Cases, seeds: list[int], grid: Mapping[str, list[Any]]
) -> Iterator[page.Block]:
    fair = _common(cases, "fair_share")
    opponent = _common(cases, "opponent") or "its opponent"
    yield page.Intervals(
        "Final score",
        f"Each case's share of wins against {opponent}: the interquartile mean across seeds.",
        rows=[
            page.Interval(
                case["case"],
                case["score"],
                case["low"],
                case["high"],
                {"mean": f"{case['mean']:.1%}", "fair share": f"{case['fair_share']:.1%}"},
            )
            for case in cases
        ],
        reference=fair,
    )
    varied = [key for key, values in grid.items() if len(values) > 1]
    sizes = [len(grid[key]) for key in varied]
    if len(varied) == 2 and math.prod(sizes) == len(cases):
        width = sizes[1]
        scores = [case["score"] for case in cases]
        down, across = ([describe({key: value}) for value in grid[key]] for key in varied)
        cells = [scores[first : first + width] for first in range(0, len(scores), width)]
        note = "The same scores. Blue is above their mean."
        yield page.HeatMap(
            "The grid",
            note,
            rows=down,
            columns=across,
            values=cells,
            centre=sum(scores) / len(scores),
        )
    yield page.Curves(
        "Learning curves",
        f"Against {opponent}, on deals that training never plays: the interquartile mean across "
        "seeds, with its interval as a band.",
        curves={case["case"]: [tuple(point.values()) for point in case["curve"]] for case in cases},
        reference=fair,
    )
    if exact := [case for case in cases if "nash_conv" in case]:
        yield page.Curves(
            "Distance from equilibrium",
            "The exact nash_conv: the mean across seeds, in a band from lowest to highest.",
            curves={
                case["case"]: [tuple(each.values()) for each in case["nash_conv"]] for case in exact
            },
            reference=None,
            axis="nash_conv",
        )
    yield page.HeatMap(
        "Every run",
        "Blue is above the fair share.",
        rows=[case["case"] for case in cases],
        columns=[f"seed {seed}" for seed in seeds],
        values=[[run["score"] for run in case["runs"]] for case in cases],
        centre=[case["fair_share"] for case in cases],
    )


def _playing(cases: Cases, turn_name: str) -> Iterator[page.Block]:
    if "ratings" in cases[0]:
        note = " ".join([f"Elo, with {cases[0]['anchor']} at 0.", *_warnings(cases)])
        rows = [
            page.Interval(f"{case['case']}: {row['agent']}", row["rating"], row["low"], row["high"])
            for case in cases
            for row in case["ratings"]
        ]
        yield page.Intervals("Ratings", note, rows, reference=0, form="{:+z,.0f}")
        cycles = [
            f"{case['case']}: {' beats '.join([*cycle, cycle[0]])}"
            for case in cases
            for cycle in case["cycles"]
        ]
        yield page.Lines("Cycles", "" if cycles else "None found.", cycles)

    def intervals(pick: Callable[[_Row], _Row], key: str = "share") -> list[page.Interval]:
        return [
            page.Interval(case["case"], *(pick(case)[name] for name in (key, "low", "high")))
            for case in cases
        ]

    first = cases[0]["seats"][0]["name"]
    fair = _common(cases, "fair_share")
    note = "Its share of the wins, with a draw or shared win split evenly."
    yield page.Intervals(
        f"The first mover: {first}", note, intervals(lambda case: case["seats"][0]), reference=fair
    )
    lengths = intervals(lambda case: case["length"], "mean")
    yield page.Intervals(
        "Length", f"The mean, in {turn_name}.", lengths, reference=None, form="{:z,.1f}"
    )
    yield page.Intervals(
        "Draws and shared wins", "", intervals(lambda case: case["draws"]), reference=0
    )


def _warnings(cases: Cases) -> list[str]:
    found = ((case["case"], extremes(case.get("pairs", []))) for case in cases)
    return [f"{name}: {warning}" for name, warning in found if warning]


def _seats(cases: Cases, trained: bool) -> page.HeatMap:
    names = max(([seat["name"] for seat in case["seats"]] for case in cases), key=len)
    seats: list[list[Any]] = [
        [*case["seats"], *[{}] * (len(names) - len(case["seats"]))] for case in cases
    ]
    return page.HeatMap(
        "Seat effects",
        "The learner's score in each seat. Blue is above its mean."
        if trained
        else "Each seat's share of the wins; blue is above the fair share. "
        "Point at a cell for its interval.",
        rows=[case["case"] for case in cases],
        columns=names,
        values=[[seat.get("share") for seat in row] for row in seats],
        centre=[case["mean" if trained else "fair_share"] for case in cases],
        tips=[[_span(seat) for seat in row] for row in seats],
    )


def _span(row: _Row) -> str:
    return "" if row.get("low") is None else f"{row['low']:.1%} to {row['high']:.1%}"


def summary(cases: Cases) -> str:
    if "runs" in cases[0]:
        rows = [["case", "score (IQM)", "95% interval", "fair share"]]
        rows += [
            [case["case"], f"{case['score']:.1%}", _span(case), f"{case['fair_share']:.1%}"]
            for case in cases
        ]
        if all("nash_conv" in case for case in cases):
            last = (f"{case['nash_conv'][-1]['nash_conv']:.4f}" for case in cases)
            rows = [[*row, cell] for row, cell in zip(rows, ["nash_conv", *last], strict=True)]
        return table(rows)
    rows = [["case", "games", "length", "draws", "wins by seat, %"]]
    for case in cases:
        seats = " ".join(f"{100 * seat['share']:4.1f}" for seat in case["seats"])
        length = case["length"]["mean"]
        draws = case["draws"]["share"]
        rows.append([case["case"], f"{case['games']:,}", f"{length:.1f}", f"{draws:.1%}", seats])
    if "ratings" in cases[0]:
        best = (
            f"{case['ratings'][0]['agent']} {case['ratings'][0]['rating']:+z.0f}" for case in cases
        )
        rows = [[*row, cell] for row, cell in zip(rows, ["best, Elo", *best], strict=True)]
    return "\n".join([table(rows), *_warnings(cases)])
