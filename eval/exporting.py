"""Tables of records as files."""

import codecs
import os
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import compute, csv, parquet

from hiddenranks._common import outputs
from hiddenranks._common.errors import InputError, user_path
from hiddenranks._reports import csv_files
from hiddenranks.envs.game import REFEREE
from hiddenranks.envs.records.tables import all_columns, table


def export(
    records: Any, out: str | os.PathLike[str], rows: str = "events", view: str | int = REFEREE
) -> int:
    """Write the table that `records.table` gives to a CSV or Parquet file, as a stream.

    A bad line raises an `InputError`, and the file then holds the games before it.

    Args:
        records: A record file, or `GameRecord`s, all of one game.
        out: A file whose name ends in `.csv` or `.parquet`. Only an earlier export is replaced.
        rows: What a row is: `"games"`, `"decisions"` or `"events"`.
        view: `"referee"`, or a seat, for only what that seat knew.

    Returns:
        The number of rows written.
    """
    if (suffix := (path := user_path(out)).suffix.lower()) not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    written = 0
    failure = None
    batches = table(records, rows, view)
    with outputs.writing(path, outputs.Kind("a table that export wrote", _is_export)) as file:
        if as_csv := suffix == ".csv":
            file.write(codecs.BOM_UTF8)  # Excel reads UTF-8 only after this mark.
        with (csv.CSVWriter if as_csv else parquet.ParquetWriter)(file, batches.schema) as writer:
            try:
                for batch in batches:
                    writer.write_batch(_names_as_text(batch) if as_csv else batch)
                    written += len(batch)
            except InputError as error:
                failure = error
    if failure:
        failure.add_note(f"{path} holds the {written:,} rows before it")
        raise failure
    return written


def _is_export(path: Path) -> bool:
    """A spreadsheet or pandas saves the same table otherwise, and then it is the user's."""
    if path.suffix.lower() == ".csv":
        names = (",".join(f'"{name}"' for name in each) for each in all_columns())
        return outputs.first_line(path) in (f"\ufeff{header}\n".encode() for header in names)
    try:
        schema = parquet.read_schema(path)
    except pa.ArrowException:
        return False
    return not schema.metadata and schema.names in all_columns()


def _names_as_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    for index, name in enumerate(batch.schema.names):
        if name.startswith("agent"):
            coded = compute.dictionary_encode(batch[name])
            safe = pa.array(map(csv_files.text, coded.dictionary.to_pylist()), pa.string())
            batch = batch.set_column(index, name, safe.take(coded.indices))
    return batch
