"""Figures for papers: one column wide, and told apart by shape and dashes as well as by colour."""

import io
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hiddenranks._common.errors import InputError
from hiddenranks._reports.page import COLOURS

Rows = list[dict[str, Any]]

_WIDTH, _LINE = 3.3, 0.15  # inches
_LONGEST = 28  # characters of a name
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
        with matplotlib.rc_context(_STYLE):
            figure = _Figure(figsize=(_WIDTH, self.height), dpi=150, layout="constrained")
            self.paint(figure.subplots(), self.rows)
        return figure


class _Figure(Figure):
    def savefig(self, *given: Any, **more: Any) -> None:
        with matplotlib.rc_context(_STYLE):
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
    exact = [{"line": x["case"], **point} for x in cases for point in x.get("nash_conv", [])]
    exact += [{"line": "the learner", **x} for x in result.get("nash_conv", [])]
    for name, rows in (("curves", scores), ("nash_conv", exact)):
        if rows:
            found[name] = Plot(rows, 1.9 + _LINE * len({x["line"] for x in rows}), _curves)
    if not found:
        raise InputError("there is nothing to draw: that takes ratings, or evaluations in training")
    return found


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[:9]}…{name[10 - _LONGEST :]}"


def _ratings(axes: Axes, rows: Rows) -> None:
    places = range(len(rows))
    axes.axvline(0, color="0.7", linewidth=0.6)
    axes.hlines(places, [x["low"] for x in rows], [x["high"] for x in rows], "black", linewidth=1)
    axes.plot([x["rating"] for x in rows], places, "o", color="black", markersize=3)
    axes.set_yticks(places, [_short(x["agent"]) for x in rows])
    axes.set(xlabel="Elo, with 95% interval", ylim=(len(rows) - 0.5, -0.5))


def _pairs(axes: Axes, rows: Rows) -> None:
    names = list(dict.fromkeys(x["agent"] for x in rows))
    places, scores = range(len(names)), np.full((len(names), len(names)), np.nan)
    for x in rows:
        if (score := x["score"]) is not None:
            row, column = names.index(x["agent"]), names.index(x["opponent"])
            scores[row, column], ink = score, "white" if score > 0.55 else "black"
            if len(names) <= 10:
                axes.text(column, row, f"{100 * score:.0f}", ha="center", va="center", color=ink)
    image = axes.imshow(scores, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = min(8, 150 / len(names))
    axes.set_yticks(places, [f"{_short(x)} {at}" for at, x in enumerate(names, 1)], size=size)
    axes.set_xticks(places, [str(at + 1) for at in places], size=size)
    axes.set_xlabel("row's score against column, %")
    if len(names) > 10:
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
    labels = [each[: 2 * _LONGEST] for each in names]
    axes.figure.legend(lines, labels, loc="outside lower center", frameon=False, handlelength=3)
