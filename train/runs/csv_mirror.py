"""A CSV file that follows a `RowLog`, by adding the lines that it lacks."""

import codecs
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

from hiddenranks._common import files, outputs
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import notify
from hiddenranks._reports import csv_files
from hiddenranks.train.runs.row_log import RowLog

_BLOCK_BYTES = 1 << 20


class CsvMirror:
    """The CSV file beside a log. `cells` turns one of the log's rows into a line's values."""

    def __init__(
        self,
        log: RowLog,
        cells: Callable[[list[float]], Iterable[Any]],
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        self.path = log.path.with_suffix(".csv")
        self._log = log
        self._cells = cells
        self._renamed = renamed or {}
        self._header = b""
        # The file as we left it. While its size is unchanged, its rows need not be counted.
        self._rows = 0
        self._size: int | None = None

    def update(self) -> None:
        """A file that someone has changed, or a kill has cut off, is written again whole."""
        names = [self._renamed.get(name, name) for name in self._log.columns]
        header = csv_files.line(names).encode(errors="backslashreplace")
        if header != self._header:  # The log has gained a column.
            self._header = header
            self._size = None
        if self._holds_other_columns():
            kept = files.keep_aside(self.path)
            notify(f"warning: {self.path} has other columns, so it is kept as {kept.name}.")
        with self.path.open("a+b") as file:  # This fails at once while a spreadsheet has it.
            rows = self._rows if file.tell() == self._size else self._rows_in(file)
            self._size = None  # Unknown, if the writing fails.
            if rows is not None:
                file.writelines(map(self._lines, self._log.chunks(rows)))
        if rows is None:
            with files.replacing(self.path) as whole:
                whole.write(self._header)
                whole.writelines(map(self._lines, self._log.chunks()))
        self._rows = self._log.saved
        self._size = self.path.stat().st_size

    def _holds_other_columns(self) -> bool:
        if not self.path.is_file():
            return False
        header = outputs.first_line(self.path).removeprefix(codecs.BOM_UTF8).rstrip()
        return not self._header.startswith(header)

    def _rows_in(self, file: IO[bytes]) -> int | None:
        """How many of the log's rows the file holds, or None if it holds something else."""
        file.seek(0)
        if file.read(len(self._header)) != self._header:
            return None
        rows = 0
        while block := file.read(_BLOCK_BYTES):
            rows += block.count(b"\n")
        last = self._lines(self._log.read(rows - 1, rows)) if rows else self._header
        file.seek(max(file.tell() - len(last), 0))
        return rows if last and file.read() == last else None

    def _lines(self, rows: Array) -> bytes:
        text = "".join(csv_files.line(self._cells(row)) for row in rows.tolist())
        return text.encode(errors="backslashreplace")
