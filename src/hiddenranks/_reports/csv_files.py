"""Tidy CSV whose text stays text when a spreadsheet opens it."""

import codecs
import csv
import functools
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files, outputs

# A formula, or a name that would turn into a number, a date or a truth value.
_NOT_TAKEN_FOR_TEXT = re.compile(
    r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]|[\d.][\d\s.,:/%e+-]*$|(true|false)$",
    re.IGNORECASE,
)


@functools.lru_cache(1024)
def text(value: str) -> str:
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
    value = re.sub(r"([;\t\r\n][\s\"]*)(?=[=+\-@])", r"\1'", value)
    return f"'{value}" if _NOT_TAKEN_FOR_TEXT.match(value) else value


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:z.6g}"
    if isinstance(value, bool | list | dict):
        return json.dumps(value)
    return text(value) if isinstance(value, str) else value


def line(cells: Iterable[Any]) -> str:
    written = io.StringIO()
    csv.writer(written, lineterminator="\r\n").writerow(map(_cell, cells))  # It quotes both.
    return written.getvalue()[:-2] + "\n"


def columns_of(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def kind(*headers: Sequence[str]) -> outputs.Kind:
    """A table that we wrote with one of these lists of columns."""
    known = {line(each).encode(errors="backslashreplace") for each in headers if each}

    def recognises(path: Path) -> bool:
        return outputs.first_line(path).removeprefix(codecs.BOM_UTF8) in known

    return outputs.Kind("a table that this command wrote", recognises)


def writer(rows: Sequence[Mapping[str, Any]]) -> Callable[[Path], None]:
    return functools.partial(write, rows=rows)


def write(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    columns = columns_of(rows)
    body = "".join(line(row.get(key) for key in columns) for row in rows)
    write_ready(path, columns, [body], (body + "".join(columns)).isascii())


def write_ready(path: Path, columns: Sequence[str], body: Iterable[str], is_ascii: bool) -> None:
    """For lines that are safe already, and may be too many to hold."""
    with files.replacing(path) as file:
        if not is_ascii:  # Excel reads UTF-8 only after this mark.
            file.write(codecs.BOM_UTF8)
        for part in itertools.chain([line(columns)], body):
            file.write(part.encode(errors="backslashreplace"))
