"""Figures for papers: one column wide, and told apart by shape and dashes as well as by colour."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from rich.cells import cell_len, set_cell_size

from hiddenranks._common.errors import InputError
from hiddenranks._reports import fonts
from hiddenranks._reports.page import COLOURS

Rows = list[dict[str, Any]]

_WIDTH = 3.3  # inches
_LINE = 0.15  # inches, for each name
_LONGEST = 28  # characters of a name
_SMALLEST = 5.5  # points of type
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Many venues refuse Type 3 fonts.
    "svg.hashsalt": "hiddenranks",
}


class Plot(NamedTuple):
    """A figure that is not drawn yet."""

    rows: Rows  # all that it shows
    height: float  # inches
    paint: Callable[[Axes, Rows], None]

    def draw(self) -> Figure:
        names = (cell for row in self.rows for cell in row.values() if isinstance(cell, str))
        with matplotlib.rc_context(_STYLE | {"font.family": fonts.families_for(names)}):
            figure = _Figure(figsize=(_WIDTH, self.height), dpi=150, layout="constrained")
            self.paint(figure.subplots(), self.rows)
        return figure


class _Figure(Figure):
    """A figure that is saved in the style that it was drawn in."""

    def savefig(self, *given: Any, **more: Any) -> None:
        with matplotlib.rc_context(_STYLE), fonts.quiet_about_glyphs():
            super().savefig(*given, **more)

    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot is in use."""
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def plots(result: Mapping[str, Any]) -> dict[str, Plot]:
    """The plots of a tournament's, a sweep's or a run's result, by name."""
    found = {}
    if ratings := result.get("ratings"):
        rows = [{key: row[key] for key in ("agent", "rating", "low", "high")} for row in ratings]
        found["ratings"] = Plot(rows, 0.6 + _LINE * len(rows), _ratings)
        found["pairs"] = Plot(list(result["pairs"]), 0.6 + min(0.3 * len(rows), 2.6), _pairs)
    for name, rows in (("curves", _score_rows(result)), ("nash_conv", _nash_conv_rows(result))):
        if rows:
            found[name] = Plot(rows, 1.9 + _LINE * len({row["line"] for row in rows}), _curves)
    if not found:
        raise InputError("there is nothing to draw: that takes ratings, or games won or lost")
    return found


def _score_rows(result: Mapping[str, Any]) -> Rows:
    rows = _points_of_cases(result, "curve")
    rows += [{"line": f"against {row['anchor']}", **row} for row in result.get("anchors", [])]
    return rows or [{"line": "in training", **row} for row in result.get("training", [])]


def _nash_conv_rows(result: Mapping[str, Any]) -> Rows:
    own = [{"line": "the learner", **row} for row in result.get("nash_conv", [])]
    return _points_of_cases(result, "nash_conv") + own


def _points_of_cases(result: Mapping[str, Any], curve: str) -> Rows:
    cases = result.get("cases", [])
    return [{"line": case["case"], **point} for case in cases for point in case.get(curve, [])]


def _shared_start(paths: Iterable[Iterable[str]]) -> int:
    """How many leading parts all these paths have in common."""
    columns = zip(*paths, strict=False)
    return len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))


def _labels(names: list[str], longest: int = _LONGEST) -> list[str]:
    """Long names lose the folders that they all share, and then their middles. No two are alike."""
    paths = {name: name.split("/") for name in names if cell_len(name) > longest}
    head = _shared_start(paths.values())
    tail = _shared_start(reversed(path) for path in paths.values())
    labels = []
    for name in names:
        path = paths.get(name, [])
        own = path[head : len(path) - tail]
        if own:
            name = ("…/" if head else "") + "/".join(own) + ("/…" if tail else "")
        if cell_len(name) > longest:  # A Chinese character takes the room of two letters.
            end = set_cell_size(name[::-1], longest - 10).rstrip()[::-1]
            name = f"{set_cell_size(name, 9).rstrip()}…{end}"
        labels.append(name)
    return [
        f"{label} ({place})" if labels.count(label) > 1 else label
        for place, label in enumerate(labels, 1)
    ]


def _ratings(axes: Axes, rows: Rows) -> None:
    places = range(len(rows))
    axes.axvline(0, color="0.7", linewidth=0.6)
    axes.hlines(
        places, [row["low"] for row in rows], [row["high"] for row in rows], "black", linewidth=1
    )
    axes.plot([row["rating"] for row in rows], places, "o", color="black", markersize=3)
    axes.set_yticks(places, _labels([row["agent"] for row in rows]))
    axes.set(xlabel="Elo, with 95% interval", ylim=(len(rows) - 0.5, -0.5))


def _pairs(axes: Axes, rows: Rows) -> None:
    names = list(dict.fromkeys(row["agent"] for row in rows))
    places = range(len(names))
    scores = np.full((len(names), len(names)), np.nan)
    labels = [f"{place}. {label}" for place, label in enumerate(_labels(names), 1)]
    size = min(8, 150 / len(names))
    cell = (72 * _WIDTH - 0.6 * size * max(map(cell_len, labels))) / len(names)  # in points
    figures = min(8, cell / 2.2)  # the size at which "100" fits
    for pair in rows:
        score = pair["score"]
        if score is None:
            continue
        row = names.index(pair["agent"])
        column = names.index(pair["opponent"])
        scores[row, column] = score
        if figures >= _SMALLEST:
            ink = "white" if score > 0.55 else "black"
            text = f"{100 * score:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=ink, size=figures)
    image = axes.imshow(scores, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_yticks(places, labels, size=size)
    ticks = places[:: 1 if figures >= _SMALLEST else math.ceil(3 * size / cell)]
    axes.set_xticks(ticks, [str(at + 1) for at in ticks], size=min(size, max(figures, _SMALLEST)))
    axes.figure.supxlabel("row's score against column, %", size=8)
    if figures < _SMALLEST:
        axes.figure.colorbar(image, format=PercentFormatter(1))


def _curves(axes: Axes, rows: Rows) -> None:
    key = "score" if "score" in rows[0] else "nash_conv"
    names = list(dict.fromkeys(row["line"] for row in rows))
    lines = []
    looks = zip(itertools.cycle(COLOURS), itertools.cycle(_DASHES), itertools.cycle(_MARKERS))
    for name, (colour, dashes, marker) in zip(names, looks, strict=False):
        own = [row for row in rows if row["line"] == name]
        points = [[row.get(field) for field in ("steps", key, "low", "high")] for row in own]
        steps, values, lows, highs = np.array(points, float).T
        every = len(steps) // 12 + 1
        lines += axes.plot(steps, values, marker + dashes, c=colour, lw=1, ms=2.5, markevery=every)
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="training steps", ylabel=key, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if key == "score":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    else:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="y", which="minor", labelleft=False)
    labels = _labels(names, 2 * _LONGEST)
    axes.figure.legend(lines, labels, loc="outside lower center", frameon=False, handlelength=3)
