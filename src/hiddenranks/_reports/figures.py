"""Figures for papers: one column wide, and told apart by shape and dashes as well as by colour."""

import io
import itertools
import math
from collections.abc import Callable, Mapping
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

_WIDTH, _LINE = 3.3, 0.15  # inches
_LONGEST = 28  # characters of a name
_SMALLEST = 5.5  # points of type
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Many venues refuse Type 3 fonts.
    "svg.hashsalt": "hiddenranks",
}


class Plot(NamedTuple):
    rows: Rows  # all that it shows
    height: float
    paint: Callable[[Axes, Rows], None]

    def draw(self) -> Figure:
        names = (cell for row in self.rows for cell in row.values() if isinstance(cell, str))
        with matplotlib.rc_context(_STYLE | {"font.family": fonts.families_for(names)}):
            figure = _Figure(figsize=(_WIDTH, self.height), dpi=150, layout="constrained")
            self.paint(figure.subplots(), self.rows)
        return figure


class _Figure(Figure):
    def savefig(self, *given: Any, **more: Any) -> None:
        with matplotlib.rc_context(_STYLE), fonts.quiet_about_glyphs():
            super().savefig(*given, **more)

    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot is in use."""
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def plots(result: Mapping[str, Any]) -> dict[str, Plot]:
    """Of a tournament's, a sweep's or a run's result."""
    found = {}
    if ratings := result.get("ratings"):
        rows = [{key: x[key] for key in ("agent", "rating", "low", "high")} for x in ratings]
        found["ratings"] = Plot(rows, 0.6 + _LINE * len(rows), _ratings)
        found["pairs"] = Plot(list(result["pairs"]), 0.6 + min(0.3 * len(rows), 2.6), _pairs)
    cases = result.get("cases", [])
    scores = [{"line": x["case"], **point} for x in cases for point in x.get("curve", [])]
    scores += [{"line": f"against {x['anchor']}", **x} for x in result.get("anchors", [])]
    scores = scores or [{"line": "in training", **x} for x in result.get("training", [])]
    exact = [{"line": x["case"], **point} for x in cases for point in x.get("nash_conv", [])]
    exact += [{"line": "the learner", **x} for x in result.get("nash_conv", [])]
    for name, rows in (("curves", scores), ("nash_conv", exact)):
        if rows:
            found[name] = Plot(rows, 1.9 + _LINE * len({x["line"] for x in rows}), _curves)
    if not found:
        raise InputError("there is nothing to draw: that takes ratings, or games won or lost")
    return found


def _labels(names: list[str], longest: int = _LONGEST) -> list[str]:
    """Long names lose the folders that they all share, and then their middles. No two are alike."""
    parts = {name: name.split("/") for name in names if cell_len(name) > longest}
    shared = [
        len(list(itertools.takewhile(lambda alike: len({*alike}) == 1, zip(*way, strict=False))))
        for way in (parts.values(), map(reversed, parts.values()))
    ]
    labels = []
    for name in names:
        if name in parts and (own := parts[name][shared[0] : len(parts[name]) - shared[1]]):
            name = "/".join(["…"] * bool(shared[0]) + own + ["…"] * bool(shared[1]))
        if cell_len(name) > longest:  # A Chinese character takes the room of two letters.
            end = set_cell_size(name[::-1], longest - 10).rstrip()[::-1]
            name = f"{set_cell_size(name, 9).rstrip()}…{end}"
        labels.append(name)
    return [f"{x} ({at})" if labels.count(x) > 1 else x for at, x in enumerate(labels, 1)]


def _ratings(axes: Axes, rows: Rows) -> None:
    places = range(len(rows))
    axes.axvline(0, color="0.7", linewidth=0.6)
    axes.hlines(places, [x["low"] for x in rows], [x["high"] for x in rows], "black", linewidth=1)
    axes.plot([x["rating"] for x in rows], places, "o", color="black", markersize=3)
    axes.set_yticks(places, _labels([x["agent"] for x in rows]))
    axes.set(xlabel="Elo, with 95% interval", ylim=(len(rows) - 0.5, -0.5))


def _pairs(axes: Axes, rows: Rows) -> None:
    names = list(dict.fromkeys(x["agent"] for x in rows))
    places, scores = range(len(names)), np.full((len(names), len(names)), np.nan)
    labels = [f"{at}. {x}" for at, x in enumerate(_labels(names), 1)]
    size = min(8, 150 / len(names))
    cell = (72 * _WIDTH - 0.6 * size * max(map(cell_len, labels))) / len(names)  # in points
    figures = min(8, cell / 2.2)  # the size at which "100" fits
    for x in rows:
        if (score := x["score"]) is not None:
            row, column = names.index(x["agent"]), names.index(x["opponent"])
            scores[row, column], ink = score, "white" if score > 0.55 else "black"
            if figures >= _SMALLEST:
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
    names, lines = list(dict.fromkeys(x["line"] for x in rows)), []
    looks = zip(*map(itertools.cycle, (COLOURS, ("-", "--", "-.", ":"), "os^Dv")), strict=False)
    for name, (colour, dashes, marker) in zip(names, looks, strict=False):
        points = [
            [x.get(y) for y in ("steps", key, "low", "high")] for x in rows if x["line"] == name
        ]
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
