"""A benchmark's files (JSON, tidy CSV, a page and a LaTeX table), and its text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files, outputs
from hiddenranks._reports import latex, page, report_files
from hiddenranks._reports.report_files import ReportFile, Result, Tables
from hiddenranks._reports.text import printable, table
from hiddenranks.eval import incidents

TABLES = "agents", "scenarios", "methods", "forfeits", "replies"
_LATEX_MARK = "% A table from hiddenranks benchmark. It needs \\usepackage{booktabs}.\n"

_Row = Mapping[str, Any]


def notes(result: Result) -> list[str]:
    found = []
    if result["quick"]:
        found.append("This quick run is not the protocol: it has fewer games, on other deals.")
    for row in result["agents"]:
        if rivals := row["trained_against"]:
            found.append(
                f"{row['agent']} trained against {rivals}, so its scores are not held out."
            )
        if row.get("nash_conv", 0) is None:
            found.append(f"{row['agent']} has no policy(env), so it has no nash_conv.")
    return found + incidents.notes_on_agents(result)


def write_report(folder: Path, result: Result) -> None:
    title = f"Benchmark: {result['protocol']}"
    scenarios = len(result["scenarios"]) // len(result["agents"])
    about = f"{scenarios} scenarios, and {result['games']:,} games in all. All intervals are 95%."
    kind = outputs.Kind(
        "a benchmark's table", lambda path: files.read_text(path, None).startswith(_LATEX_MARK)
    )
    others = {
        "report.html": page.file(title, about, list(_blocks(result)), result),
        "table.tex": ReportFile(kind, lambda path: files.write(path, as_latex(result).encode())),
    }
    report_files.write_report(folder, result, _tables, others)


def _tables(result: Result) -> Tables:
    """Each row names the protocol, so that a quick run's cannot be taken for a full one's."""
    return {name: [{"protocol": result["protocol"]} | x for x in result[name]] for name in TABLES}


def _headlines(result: Result) -> list[tuple[str, _Row]]:
    """The agents by themselves, and then each method in place of its runs."""
    alone = [(row["agent"], row) for row in result["agents"] if row["method"] is None]
    methods = [(f"{row['method']} ({_runs(row)})", row) for row in result["methods"]]
    return alone + methods


def _runs(method: _Row) -> str:
    return f"{method['runs']} {'run' if method['runs'] == 1 else 'runs'}"


def _blocks(result: Result) -> Iterator[page.Block]:
    def intervals(rows: Sequence[tuple[str, _Row]], key: str) -> list[page.Interval]:
        return [
            page.Interval(
                label=name,
                value=row[key],
                low=row.get(f"{key}_low"),
                high=row.get(f"{key}_high"),
                more=_worst_scenario(row) if key == "worst" else {},
            )
            for name, row in rows
            if row.get(key) is not None
        ]

    if warnings := notes(result):
        yield page.Lines("Notes", "", warnings)
    headlines = _headlines(result)
    across = " For a method it is the interquartile mean of its runs." * bool(result["methods"])
    fair = result["fair_share"]
    note = f"The share of wins, with every scenario counted equally.{across}"
    yield page.Intervals("Mean", note, intervals(headlines, "mean"), reference=fair)
    note = f"It is picked on one set of deals, and measured on another.{across}"
    yield page.Intervals("Worst scenario", note, intervals(headlines, "worst"), reference=None)
    if exact := intervals(headlines, "nash_conv"):
        note = f"The exact nash_conv, which is 0 at an equilibrium.{across}"
        yield page.Intervals("Exploitability", note, exact, reference=0, form="{:z.4f}")

    by_scenario = _by_scenario(result)
    yield page.HeatMap(
        "Every scenario",
        "Blue is above the fair share. Point at a cell for its interval.",
        rows=list(by_scenario),
        columns=[row["agent"] for row in result["agents"]],
        values=[[row["score"] for row in rows] for rows in by_scenario.values()],
        centre=fair,
        tips=[[_span(x["low"], x["high"]) for x in rows] for rows in by_scenario.values()],
    )
    if runs := [(row["agent"], row) for row in result["agents"] if row["method"] is not None]:
        yield page.Intervals("Every run", "Its mean.", intervals(runs, "mean"), reference=fair)


def _worst_scenario(row: _Row) -> dict[str, str]:
    return {"scenario": _worst_in(row)}


def _worst_in(row: _Row) -> str:
    return str(row.get("worst_scenario", "each run's own"))


def _by_scenario(result: Result) -> dict[str, list[_Row]]:
    found: dict[str, list[_Row]] = {}
    for row in result["scenarios"]:
        found.setdefault(row["scenario"], []).append(row)
    return found


def _span(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{low:.1%} to {high:.1%}"


def _has_exact(result: Result) -> bool:
    return "nash_conv" in result["agents"][0]


def _exact(row: _Row) -> str:
    return "" if row.get("nash_conv") is None else f"{row['nash_conv']:.4f}"


def as_latex(result: Result) -> str:
    def percent(row: _Row, key: str) -> str:
        low, high = row[f"{key}_low"], row[f"{key}_high"]
        span = "" if low is None else f" [{100 * low:.1f}, {100 * high:.1f}]"
        return f"{100 * row[key]:.1f}{span}"

    rows = [["Agent", "Mean", "Worst", "Worst scenario", "NashConv"]]
    for name, row in _headlines(result):
        marked = f"{name} (not held out)" if row["trained_against"] else name
        figures = [percent(row, "mean"), percent(row, "worst")]
        rows.append([marked, *figures, _worst_in(row), _exact(row)])
    columns = "lrrlr" if _has_exact(result) else "lrrl"
    caption = (
        f"Percent of wins in hiddenranks' {result['protocol']}, with 95% intervals."
        + " A method's figures are interquartile means of its runs." * bool(result["methods"])
        + " This quick run is not the protocol." * result["quick"]
    )
    return _LATEX_MARK + latex.table([row[: len(columns)] for row in rows], columns, caption)


def summary(result: Result) -> str:
    rows = [["agent", "mean", "95% interval", "worst", "95% interval", "in", "nash_conv"]]
    for name, row in _headlines(result):
        cells = [printable(name)]
        for key in ("mean", "worst"):
            cells += [f"{row[key]:.1%}", _span(row[f"{key}_low"], row[f"{key}_high"])]
        rows.append([*cells, printable(_worst_in(row)), _exact(row)])
    title = (
        f"{result['protocol']}: {result['games']:,} games; fair share {result['fair_share']:.1%}"
    )
    parts = [title, table(rows if _has_exact(result) else [row[:-1] for row in rows])]
    if len(result["agents"]) <= 3:  # More would not fit, and are in the report.
        cells_by_scenario = [
            [printable(name), *(f"{x['score']:.1%} ({_span(x['low'], x['high'])})" for x in each)]
            for name, each in _by_scenario(result).items()
        ]
        heading = ["scenario", *(printable(row["agent"]) for row in result["agents"])]
        parts += ["", table([heading, *cells_by_scenario])]
    return "\n".join([*parts, *map(printable, notes(result))])
