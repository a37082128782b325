"""A file of rows of numbers that only grows, so that saving it costs only what is new."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from hiddenranks._common import files, outputs
from hiddenranks._common.arrays import Array

_FORMAT = 1
_CHUNK_ROWS = 1 << 14
_EMPTY = np.uint64(0x7FF8_0000_0000_0E00)  # a NaN that no calculation gives, for an empty cell


class RowLog:
    """A table on disk: one line of JSON, and then the rows as little-endian float64.

    The checkpoint holds its `mark`. Rows beyond that are from a stretch that will be done again.
    A row with a new name adds a column, and the file is then written again. The mark leaves out
    empty cells, so it holds for both files.
    """

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path = path
        self.columns = list(columns)  # of the saved rows
        self.saved = 0  # rows
        self._checksum = 0
        self._new: list[Mapping[str, float]] = []

    @property
    def mark(self) -> tuple[int, int]:
        """The number of rows saved, and their checksum."""
        return self.saved, self._checksum

    def add(self, row: Mapping[str, float]) -> None:
        self._new.append(row)

    def save(self) -> None:
        if not self._new:
            return
        self._widen(list(dict.fromkeys([*self.columns, *(x for row in self._new for x in row)])))
        places = {name: place for place, name in enumerate(self.columns)}
        rows = _empty(len(self._new), len(self.columns))
        for cells, row in zip(rows, self._new, strict=True):
            cells[[places[name] for name in row]] = list(row.values())
        with files.naming(self.path), self.path.open("ab") as file:
            file.truncate(self._offset(self.saved) if self.saved else 0)
            file.write(rows.tobytes() if self.saved else _head(self.columns) + rows.tobytes())
            file.flush()
            os.fsync(file.fileno())
        self.saved += len(rows)
        self._checksum = _checksum(rows, self._checksum)
        self._new = []

    def _widen(self, columns: list[str]) -> None:
        if self.saved and columns != self.columns:
            with files.replacing(self.path) as file:
                file.write(_head(columns))
                for chunk in self.chunks():
                    wider = _empty(len(chunk), len(columns))
                    wider[:, : len(self.columns)] = chunk
                    file.write(wider.tobytes())
        self.columns = columns

    def return_to(self, rows: int, checksum: int) -> bool:
        """Carry on from a mark. False, and the log starts empty, if the file does not reach it."""
        first_columns = self.columns
        found = 0
        if rows > 0 and self.path.exists():
            self.columns = self._columns_in_file()
            if self.path.stat().st_size >= self._offset(rows):
                self.saved = rows
                for chunk in self.chunks():
                    found = _checksum(chunk, found)
        whole = self.saved == rows and found == checksum
        self.columns = self.columns if whole else first_columns
        self.saved = rows if whole else 0
        self._checksum = checksum if whole else 0
        return whole

    def _columns_in_file(self) -> list[str]:
        """Ours, with any that were added. If its first line is damaged, the checksum will tell."""
        try:
            columns = [str(x) for x in json.loads(outputs.first_line(self.path))["columns"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            return self.columns
        return columns if columns[: len(self.columns)] == self.columns else self.columns

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        """(rows, columns): the saved rows from `start` up to `stop`, with NaN in empty cells."""
        stop = self.saved if stop is None else min(stop, self.saved)
        rows = stop - start
        width = len(self.columns)
        if rows <= 0:
            return np.empty((0, width))
        numbers = np.fromfile(self.path, "<f8", rows * width, offset=self._offset(start))
        return numbers.reshape(rows, width)

    def chunks(self, start: int = 0) -> Iterator[Array]:
        """The same as `read`, a piece at a time."""
        for first in range(start, self.saved, _CHUNK_ROWS):
            yield self.read(first, first + _CHUNK_ROWS)

    def _offset(self, row: int) -> int:
        return len(_head(self.columns)) + 8 * len(self.columns) * row


def _head(columns: Sequence[str]) -> bytes:
    return json.dumps({"format": _FORMAT, "columns": columns}).encode() + b"\n"


def _empty(rows: int, columns: int) -> Array:
    return np.full((rows, columns), _EMPTY, "<u8").view("<f8")


def _checksum(rows: Array, earlier: int) -> int:
    return zlib.crc32(rows[rows.view("<u8") != _EMPTY].tobytes(), earlier)
