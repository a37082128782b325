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

_Records = Annotated[
    Path, typer.Argument(metavar="RECORDS", help="A record file, as --record writes.")
]


def analyse(
    records: _Records,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NETWORK",
            help="The network that judges the moves of one game. Default: champion.",
        ),
    ] = None,
    game: Annotated[
        int,
        typer.Option(
            metavar="N", parser=flags.count, help="The number of the game to judge, counted from 1."
        ),
    ] = 1,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the report, which must be new, empty or an earlier "
            "analysis's. Default: a new folder under runs/.",
        ),
    ] = None,
    allow_imports: flags.AllowImports = False,
    json: flags.Json = False,
) -> None:
    """Write a report of how each agent in some records plays.

    A network also judges the mistakes and the luck in one of the games.
    """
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
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="The file to write, whose name ends in .csv or .parquet."
        ),
    ],
    rows: Annotated[
        str,
        typer.Option(
            metavar="games|decisions|events",
            help="Choose whether the table has rows for games, for decisions or for events.",
        ),
    ] = "events",
    seat: Annotated[
        str,
        typer.Option(
            metavar="N",
            help="Whose view to take: a seat's number from 0, red, blue, or the referee, who "
            "sees everything. A seat's table holds only what it knew at the time, and the "
            "final result.",
        ),
    ] = "referee",
) -> None:
    """Turn records into a tidy table.

    The records must all be of one game, but may be under any rules.
    """
    from hiddenranks.eval import exporting

    print(f"Wrote {exporting.export(records, out, rows, seat):,} rows to {out}")


def figures(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The folder of a run, a tournament or a sweep.")
    ],
    format: Annotated[
        str, typer.Option(metavar="pdf|svg|png", help="The file format of the figures.")
    ] = "pdf",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write them in. Default: FOLDER/figures."),
    ] = None,
) -> None:
    """Draw the figures of a result for a paper.

    Each figure has its data beside it as CSV.
    """
    from hiddenranks._reports.figure_files import FORMATS, save_figures

    source = user_path(folder)
    suffix = one_of("format", format, FORMATS)
    for path in save_figures(source, user_path(out) if out else source / "figures", suffix):
        print(f"Wrote {path} and {path.stem}.csv")
