"""`hiddenranks analyse`, `hiddenranks export` and `hiddenranks figures`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._common import folders
from hiddenranks._common.errors import one_of, user_path
from hiddenranks._reports.text import print_json

_Records = Annotated[Path, typer.Argument(metavar="RECORDS", help="A file from --record.")]


def analyse(
    records: _Records,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NETWORK", help="It judges one game. Default: champion."),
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
        counted = f"Analysed {result.games:,} games on {result.deals:,} deals."
        print(counted, *result.notes(), f"The report is {folder / 'report.html'}")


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
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A run, tournament or sweep.")],
    format: Annotated[str, typer.Option(metavar="pdf|svg|png", help="Of the figures.")] = "pdf",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: FOLDER/figures.")
    ] = None,
) -> None:
    """Draw figures for a paper, each with its data beside it as CSV."""
    from hiddenranks._reports.figure_files import FORMATS, save_figures

    source = user_path(folder)
    suffix = one_of("format", format, FORMATS)
    for path in save_figures(source, user_path(out) if out else source / "figures", suffix):
        print(f"Wrote {path} and {path.stem}.csv")
