"""A file of rows of numbers that only grows, so that saving it costs only what is new."""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.arrays import Array

_FORMAT = 1
_CHUNK_ROWS = 1 << 14


class RowLog:
    """A table on disk: one line of JSON, and then the rows as little-endian float64.

    The checkpoint holds its `mark`. Rows beyond that are from a stretch that will be done again.
    """

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path = path
        self._width = len(columns)
        self._head = json.dumps({"format": _FORMAT, "columns": columns}).encode() + b"\n"
        self.saved = 0  # rows
        self._checksum = 0
        self._new: list[Sequence[float]] = []

    @property
    def mark(self) -> tuple[int, int]:
        """The number of rows saved, and their checksum."""
        return self.saved, self._checksum

    def add(self, row: Sequence[float]) -> None:
        self._new.append(row)

    def save(self) -> None:
        if not self._new:
            return
        data = np.array(self._new, "<f8").tobytes()
        with files.naming(self.path), self.path.open("ab") as file:
            file.truncate(self._offset(self.saved) if self.saved else 0)
            file.write(data if self.saved else self._head + data)
            file.flush()
            os.fsync(file.fileno())
        self.saved += len(self._new)
        self._checksum = zlib.crc32(data, self._checksum)
        self._new = []

    def return_to(self, rows: int, checksum: int) -> bool:
        """Carry on from a mark. False, and the log starts empty, if the file does not reach it."""
        found = 0
        if rows > 0 and self.path.exists() and self.path.stat().st_size >= self._offset(rows):
            self.saved = rows
            for chunk in self.chunks():
                found = zlib.crc32(chunk.data, found)
        whole = self.saved == rows and found == checksum
        self.saved = rows if whole else 0
        self._checksum = checksum if whole else 0
        return whole

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        """(rows, columns): the saved rows from `start` up to `stop`."""
        stop = self.saved if stop is None else min(stop, self.saved)
        rows = stop - start
        if rows <= 0:
            return np.empty((0, self._width))
        numbers = np.fromfile(self.path, "<f8", rows * self._width, offset=self._offset(start))
        return numbers.reshape(rows, self._width)

    def chunks(self, start: int = 0) -> Iterator[Array]:
        """The same as `read`, a piece at a time."""
        for first in range(start, self.saved, _CHUNK_ROWS):
            yield self.read(first, first + _CHUNK_ROWS)

    def _offset(self, row: int) -> int:
        return len(self._head) + 8 * self._width * row
