"""A set-up as a grid of text, with two characters for each post."""

import unicodedata

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.junqi.formats.cells import MOST_BYTES, Cell, Rows
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SYMBOLS

_FORMAT = 1
_CELLS: dict[str, Cell] = {
    arm[0].upper() + symbol: (arm, kind)
    for arm in ARM_NAMES
    for kind, symbol in zip(KIND_NAMES, SYMBOLS, strict=True)
}
_CODES = {cell: code for code, cell in _CELLS.items()}
_EMPTY = (".", "..", "()", "-")
# A Chinese input method types these for a full stop and a comma, and normalising leaves them be.
_PUNCTUATION = str.maketrans(',;|="、。', "      .")


def read(text: str) -> Rows:
    if not isinstance(text, str) or len(text) > MOST_BYTES:
        raise InputError(f"a grid is text of at most 64 KB, not {brief(text)}")
    rows = []
    for number, line in enumerate(
        unicodedata.normalize("NFKC", text).lstrip("\ufeff").splitlines(), 1
    ):
        words = line.partition("#")[0].upper().translate(_PUNCTUATION).split()
        with files.blaming(f"line {number}"):
            if words[:1] == ["FORMAT"]:
                version = " ".join(words[1:])[:20]
                files.check_format(int(version) if version.isdecimal() else version, _FORMAT)
            elif words:
                rows.append(tuple(map(_cell, words)))
    return tuple(rows)


def write(rows: Rows) -> str:
    lines = [" ".join(_CODES.get(cell, "..") for cell in row) for row in rows]
    return "\n".join([f"format {_FORMAT}", *lines, ""])


def _cell(word: str) -> Cell:
    if word not in _CELLS and word not in _EMPTY:
        raise InputError(
            f"{brief(word)} is no piece: write R, S or P and then 1 (lieutenant) to 8 (marshal), "
            "E (engineer), B (bomb), X (mine) or F (flag), and .. for a camp"
        )
    return _CELLS.get(word)
