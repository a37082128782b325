"""QQ Junqi's `.jql` files, each of which holds one sector of one arm."""

from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, user_path
from hiddenranks.envs.junqi.formats.cells import (
    DEPTH,
    MOST_BYTES,
    SECTOR,
    Cell,
    Rows,
    check_army,
    check_posts,
    where,
)
from hiddenranks.envs.junqi.pieces import KIND_NAMES

_MARK = b"QQGame JQL File\0"
_HEAD = _MARK + b"\x57\x04\0\0"
_KINDS = {2: "flag", 3: "mine", 4: "bomb"} | dict(enumerate(KIND_NAMES[8::-1], 5))
_CODES = {kind: code for code, kind in _KINDS.items()}


def is_jql(data: bytes) -> bool:
    return data.startswith(_MARK)


def read(source: Any, arm: str) -> Rows:
    """From a path or from bytes."""
    if not isinstance(source, bytes):
        with files.blaming(path := user_path(source)):
            return read(files.read_bytes(path, MOST_BYTES), arm)
    size = len(_HEAD) + DEPTH * SECTOR
    if not is_jql(source):
        raise InputError("not a .jql layout: it does not begin with 'QQGame JQL File'")
    if len(source) != size:
        raise InputError(f"a .jql layout has {size} bytes, not {len(source)}")
    cells: list[Cell] = []
    for index, code in enumerate(source[len(_HEAD) :]):
        if code and code not in _KINDS:
            raise InputError(f"{where(*divmod(index, SECTOR))} holds {code}, which is no piece")
        cells.append((arm, _KINDS[code]) if code else None)
    rows = tuple(tuple(cells[first : first + SECTOR]) for first in range(0, len(cells), SECTOR))
    check_posts(rows)
    check_army(rows, (arm,))
    return rows


def write(sector: Rows) -> tuple[bytes, str]:
    """The file, and the arm that it cannot hold."""
    arms = {cell[0] for row in sector for cell in row if cell}
    if len(arms) > 1:
        raise InputError("it mixes arms")
    check_army(sector, tuple(arms))
    codes = bytes(_CODES[cell[1]] if cell else 0 for row in sector for cell in row)
    return _HEAD + codes, arms.pop()
