"""Figures as files, each with its data beside it."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from hiddenranks._common import files, folders, outputs
from hiddenranks._common.errors import InputError
from hiddenranks._reports import csv_files, run_tables
from hiddenranks._reports.figures import Rows, plots
from hiddenranks._reports.report_files import RESULTS

FORMATS = ("pdf", "svg", "png")
_CREATOR = "hiddenranks figures"  # In each file, so that it can be known again.
_COLUMNS = {"line", "steps", "anchor", "agent", "opponent", "games", "low", "high"}
_COLUMNS |= {"score", "rating", "nash_conv"}


def save_figures(source: Path, out: Path, suffix: str) -> Iterator[Path]:
    """Draw what a tournament's, a sweep's or a run's folder holds. Yields each figure's file."""
    drawn = _drawn(source)
    with contextlib.ExitStack() as claims:
        for name in drawn:
            claims.enter_context(outputs.claimed(out / f"{name}.csv", _DATA))
            claims.enter_context(outputs.claimed(out / f"{name}.{suffix}", _FIGURE))
        for name, (rows, figure) in drawn.items():
            image = io.BytesIO()
            figure.savefig(image, format=suffix, dpi=300, metadata={"Creator": _CREATOR})
            files.write(out / f"{name}.{suffix}", image.getvalue())
            csv_files.write(out / f"{name}.csv", rows)
            yield out / f"{name}.{suffix}"


def _drawn(source: Path) -> dict[str, tuple[Rows, Figure]]:
    if run_tables.is_run(source):
        found = plots(run_tables.curves_of(source))
        return {name: (plot.rows, plot.draw()) for name, plot in found.items()}
    if not (source / RESULTS).exists():
        raise InputError(f"{source} holds no run, and no finished tournament or sweep")
    with files.blaming(source / RESULTS):
        try:
            result = files.parse_json(files.read_text(source / RESULTS, None))
            files.check_format(result.get("format"), folders.FORMAT)
            return {name: (plot.rows, plot.draw()) for name, plot in plots(result).items()}
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError("it is not a tournament's or a sweep's result") from None


def _is_a_figure(path: Path) -> bool:
    return _CREATOR.encode() in files.read_bytes(path, None)


def _is_its_data(path: Path) -> bool:
    """A report's table may have the same name and columns, but has no figure beside it."""
    header = outputs.first_line(path).removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    beside = (outputs.holds(path.with_suffix(f".{suffix}"), _FIGURE) for suffix in FORMATS)
    return set(header.rstrip("\n").split(",")) <= _COLUMNS and any(beside)


_FIGURE = outputs.Kind("a figure that this command drew", _is_a_figure)
_DATA = outputs.Kind("the data of a figure that this command drew", _is_its_data)
