"""The files of a report: its results as JSON, its tables as CSV, and a page."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common import files, folders, outputs
from hiddenranks._reports import csv_files

RESULTS = "results.json"

Result = Mapping[str, Any]
Tables = Mapping[str, Sequence[Mapping[str, Any]]]  # rows, by the file's stem


class ReportFile(NamedTuple):
    kind: outputs.Kind
    write: Callable[[Path], None]


def earlier_result(folder: Path, tables_of: Callable[[Result], Tables]) -> Result | None:
    """What `results.json` holds there, if it is the kind of result that `tables_of` takes."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        result: Result = files.parse_json(files.read_text(folder / RESULTS, None))
        files.check_format(result["format"], folders.FORMAT)
        tables_of(result)
        return result
    return None


def write_report(
    folder: Path,
    result: Result,
    tables_of: Callable[[Result], Tables],
    others: Mapping[str, ReportFile],
) -> None:
    """Write all of the files, or none if one of their names holds something else.

    They can be made again, so one that a spreadsheet holds open stops nothing. The caller must
    have locked the folder.
    """
    earlier = earlier_result(folder, tables_of)
    old_tables = tables_of(earlier) if earlier else {}
    results = outputs.Kind("an earlier result of this kind", lambda _: earlier)
    wanted = {RESULTS: ReportFile(results, lambda path: folders.write_json(path, result))}
    for stem, rows in tables_of(result).items():
        name = f"{stem}.csv"
        kind = csv_files.kind(*map(csv_files.columns_of, (rows, old_tables.get(stem, []))))
        if rows:
            wanted[name] = ReportFile(kind, csv_files.writer(rows))
        elif outputs.holds(folder / name, kind):  # The earlier result had this table.
            wanted[name] = ReportFile(kind, Path.unlink)
    wanted |= others

    for name, file in wanted.items():
        outputs.require_free(folder / name, file.kind)
    derived = files.DerivedFiles("when the same command is run again")
    for name, file in wanted.items():
        with derived.writing(folder / name) as path:
            file.write(path)
