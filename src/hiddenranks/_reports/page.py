"""A report as one HTML page with no script and no outside request. The template escapes names."""

import dataclasses
import io
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from hiddenranks._common import files, outputs
from hiddenranks._reports.report_files import ReportFile

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("solid", "dashed", "dotted")
_ABOVE = (33, 102, 172)
_BELOW = (203, 84, 38)


class Interval(NamedTuple):
    """A row of `Intervals`. `more` holds further columns, by heading."""

    label: str
    value: float
    low: float | None
    high: float | None
    more: Mapping[str, str] = {}


@dataclasses.dataclass
class Block:
    """A section of a page. The template draws it by its `kind`."""

    title: str
    note: str

    @property
    def kind(self) -> str:
        return type(self).__name__


@dataclasses.dataclass
class Lines(Block):
    """Lines of plain text."""

    lines: Sequence[str]


@dataclasses.dataclass
class Intervals(Block):
    """Values with their intervals on one scale, and a line at `reference`."""

    rows: Sequence[Interval]
    reference: float | None
    form: str = "{:z.1%}"

    def __post_init__(self) -> None:
        ends = [
            each for row in self.rows for each in (row.value, row.low, row.high, self.reference)
        ]
        known = [each for each in ends if each is not None]
        self._least = min(known)
        self._span = (max(known) - min(known)) or 1

    def at(self, value: float) -> str:
        """Its place along the scale, as a CSS length."""
        return f"{3 + 94 * (value - self._least) / self._span:.2f}%"


@dataclasses.dataclass
class HeatMap(Block):
    """A table of `values`, [rows, columns], coloured by their distance from `centre`."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    centre: float | Sequence[float]  # the value, or each row's, that gets no colour
    tips: Sequence[Sequence[str]] | None = None
    form: str = "{:z.1%}"

    def __post_init__(self) -> None:
        centre = self.centre
        self._centres = centre if isinstance(centre, Sequence) else [centre] * len(self.rows)
        gaps = [
            abs(value - middle)
            for row, middle in zip(self.values, self._centres, strict=True)
            for value in row
            if value is not None
        ]
        self._reach = max([*gaps, 0.1])  # The floor keeps noise pale.

    def style(self, row: int, value: float) -> str:
        gap = (value - self._centres[row]) / self._reach
        colour = [round(255 + abs(gap) * (each - 255)) for each in (_ABOVE if gap > 0 else _BELOW)]
        ink = "#fff" if abs(gap) > 0.8 else "#111"
        return f"background:rgb({','.join(map(str, colour))});color:{ink}"


@dataclasses.dataclass
class Shares(Block):
    """A stacked bar for each row, from the shares of its parts."""

    rows: Mapping[str, Mapping[str, float]]

    @property
    def colours(self) -> dict[str, str]:
        names = dict.fromkeys(name for row in self.rows.values() for name in row)
        return dict(zip(names, itertools.cycle(COLOURS)))


@dataclasses.dataclass
class Curves(Block):
    """Named lines, with their intervals as bands."""

    curves: Mapping[str, Sequence[Sequence[Any]]]  # points of (steps, value, low, high)
    reference: float | None
    axis: str = "share of wins"
    across: str = "training steps"

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        return [
            (name, COLOURS[at % len(COLOURS)], _DASHES[at // len(COLOURS) % len(_DASHES)])
            for at, name in enumerate(self.curves)
        ]

    def svg(self) -> str:
        """It holds none of the user's text: the template writes the legend."""
        import matplotlib
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, PercentFormatter

        figure = Figure(figsize=(9, 3.8), layout="constrained")
        axes = figure.subplots()
        for name, colour, dashes in self.legend:
            steps, values, lows, highs = zip(*self.curves[name], strict=True)
            axes.plot(steps, values, color=colour, linestyle=dashes, marker="o", markersize=2.5)
            if None not in lows:
                axes.fill_between(steps, lows, highs, color=colour, alpha=0.15, linewidth=0)
        if self.reference is not None:
            axes.axhline(self.reference, color="0.5", linestyle="--", linewidth=0.8)
        axes.set(xlabel=self.across, ylabel=self.axis, xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if self.axis == "nash_conv":
            axes.set_yscale("log")
        elif self.axis == "share of wins":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        image = io.StringIO()
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with matplotlib.rc_context({"svg.hashsalt": self.title}):  # The same page every time.
            figure.savefig(image, format="svg", metadata=blank)
        text = image.getvalue()
        return text[text.index("<svg") :]


def file(
    title: str, summary: str, blocks: Sequence[Block], result: Mapping[str, Any]
) -> ReportFile:
    """`result` gives what reproduces the page: `command`, `versions`, and any of the rest."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(
        title=title, summary=summary, blocks=blocks, result=result
    )
    kind = outputs.Kind("a report that hiddenranks wrote", _is_report)
    return ReportFile(kind, lambda path: files.write(path, html.encode(errors="backslashreplace")))


def _is_report(path: Path) -> bool:
    return b"<h2>To reproduce this</h2>" in files.read_bytes(path, None)
