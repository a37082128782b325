"""`hiddenranks analyse`, `hiddenranks export` and `hiddenranks figures`."""

import contextlib
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._common import files, folders
from hiddenranks._common.errors import InputError, one_of, user_path
from hiddenranks._reports.text import print_json

_Records = Annotated[Path, typer.Argument(metavar="RECORDS", help="A file from --record.")]


def analyse(
    records: _Records,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NETWORK", help="Add its values and turning points in one game."),
    ] = None,
    game: Annotated[
        int, typer.Option(metavar="N", parser=flags.count, help="That game, from 1.")
    ] = 1,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the report. Default: under runs/.")
    ] = None,
    allow_imports: flags.AllowImports = False,
    json: flags.Json = False,
) -> None:
    """Write a report of how each agent in some records plays."""
    from hiddenranks.eval.analysis import api

    folder = user_path(out) if out else folders.unused("analysis")
    with contextlib.redirect_stdout(sys.stderr):
        result = api.analyse(
            records, agent=agent, game=game, out=folder, progress=True, allow_imports=allow_imports
        )
    if json:
        print_json(result.as_dict() | {"folder": str(folder)})
    else:
        print(f"Analysed {result.games:,} games. The report is {folder / 'report.html'}")


def export(
    records: _Records,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .csv or .parquet file.")],
    rows: Annotated[
        str, typer.Option(metavar="games|decisions|events", help="What a row is.")
    ] = "events",
    seat: Annotated[
        str, typer.Option(metavar="N", help="Whose view: a seat from 0, red, blue or referee.")
    ] = "referee",
) -> None:
    """Turn records into a tidy table."""
    from hiddenranks.eval import exporting

    print(f"Wrote {exporting.export(records, out, rows, seat):,} rows to {out}")


def figures(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A tournament's or a sweep's.")],
    format: Annotated[str, typer.Option(metavar="pdf|svg|png", help="Of the figures.")] = "pdf",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: FOLDER/figures.")
    ] = None,
) -> None:
    """Draw figures for a paper, each with its data beside it as CSV."""
    from hiddenranks._reports import csv_files
    from hiddenranks._reports.figures import plots

    kind, source = (
        one_of("format", format, ("pdf", "svg", "png")),
        user_path(folder) / "results.json",
    )
    with files.blaming(source):
        try:
            result = files.parse_json(files.read_text(source, None))
            files.check_format(result.get("format"), folders.FORMAT)
            drawn = [(name, plot.rows, plot.draw()) for name, plot in plots(result).items()]
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError("it is not a tournament's or a sweep's result") from None
    if (place := user_path(out or folder / "figures")).resolve() == source.parent.resolve():
        raise InputError("the figures' data would replace the report's; choose another --out")
    place.mkdir(parents=True, exist_ok=True)
    for name, rows, figure in drawn:
        figure.savefig(image := io.BytesIO(), format=kind, dpi=300)
        files.write(place / f"{name}.{kind}", image.getvalue())
        csv_files.write(place / f"{name}.csv", rows)
        print(f"Wrote {place / name}.{kind} and {name}.csv")
