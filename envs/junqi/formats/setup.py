"""Players' set-ups (J4), as text grids and as QQ Junqi's `.jql` layouts."""

import collections
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, one_of, user_path
from hiddenranks.envs.junqi.board import FRONT_ROW, ROWS, SECTORS, is_camp, is_headquarters
from hiddenranks.envs.junqi.pieces import ARM_NAMES, ARMY, KIND_NAMES, SIDE_NAMES, SYMBOLS

MOST_BYTES = 1 << 16
_FORMAT = 1
_DEPTH, _SECTOR = ROWS - FRONT_ROW, 5
_JQL_MARK = b"QQGame JQL File\0"
_JQL_HEAD = _JQL_MARK + b"\x57\x04\0\0"
_JQL_KINDS = {2: "flag", 3: "mine", 4: "bomb"} | dict(enumerate(KIND_NAMES[8::-1], 5))
_JQL_CODES = {kind: code for code, kind in _JQL_KINDS.items()}
_CELLS: dict[str, "Cell"] = {
    arm[0].upper() + symbol: (arm, kind)
    for arm in ARM_NAMES
    for kind, symbol in zip(KIND_NAMES, SYMBOLS, strict=True)
}
_CODES = {cell: code for code, cell in _CELLS.items()}
_EMPTY = (".", "..", "()", "-")

Cell = tuple[str, str] | None


@dataclasses.dataclass(frozen=True)
class Setup:
    """One side's army as its owner sees it. Making one checks J3 and J4.

    `rows` holds six rows, the front one first, of `(arm, kind)`, with None for each camp.
    """

    rows: tuple[tuple[Cell, ...], ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", _shaped(self.rows))
        _check_posts(self.rows)
        _check_army(self.rows)

    @classmethod
    def load(cls, path: str | os.PathLike[str], arm: str = "rock") -> Self:
        """A text grid, or a `.jql` layout as one sector of this arm."""
        with files.blaming(found := user_path(path)):
            data = files.read_bytes(found, MOST_BYTES)
            if is_jql(data) or found.suffix.lower() == ".jql":
                return cls.from_jql([data], [arm])
            return cls.from_text(files.decode(data))

    @classmethod
    def from_jql(cls, layouts: Sequence[Any], arms: Sequence[str] | None = None) -> Self:
        """A layout for each sector from the owner's left, as a path or as bytes.

        The arms run rock, scissors, paper and round again, unless `arms` names them.
        """
        if not isinstance(layouts, list | tuple) or len(layouts) not in SECTORS:
            raise InputError(f"give a list of 1, 2, 3 or 6 .jql layouts, not {brief(layouts)}")
        if arms is None:
            arms = ARM_NAMES * (len(layouts) // 3) or ARM_NAMES[:1] * len(layouts)
        if not isinstance(arms, list | tuple) or len(arms) != len(layouts):
            raise InputError(f"give an arm for each of {len(layouts)} layouts, not {brief(arms)}")
        sectors = [
            _read_jql(layout, one_of("arm", arm, ARM_NAMES))
            for layout, arm in zip(layouts, arms, strict=True)
        ]
        return cls(tuple(sum((each[row] for each in sectors), ()) for row in range(_DEPTH)))

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not isinstance(text, str) or len(text) > MOST_BYTES:
            raise InputError(f"a grid is text of at most 64 KB, not {brief(text)}")
        rows = []
        for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
            words = line.partition("#")[0].upper().translate(_SEPARATORS).split()
            with files.blaming(f"line {number}"):
                if words[:1] == ["FORMAT"]:
                    version = " ".join(words[1:])[:20]
                    files.check_format(int(version) if version.isdecimal() else version, _FORMAT)
                elif words:
                    rows.append(tuple(map(_cell, words)))
        return cls(tuple(rows))

    @classmethod
    def from_view(cls, view: Mapping[str, Any], side: str | None = None) -> Self:
        """A side's pieces in `env.view(agent)`, before the first move. By default the viewer's."""
        if not isinstance(view, Mapping) or view.get("game") != "junqi":
            raise InputError(f"give what a Junqi environment's view() returns, not {brief(view)}")
        side = one_of("side", side or SIDE_NAMES[view["seat"] or 0], SIDE_NAMES)
        width = view["width"]
        cells: list[Cell] = [None] * (ROWS * width)
        for piece in view["pieces"]:
            if piece["side"] == side:
                cells[piece["post"] if side == "red" else ~piece["post"]] = (
                    piece["arm"],
                    piece["kind"],
                )
        starts = range(FRONT_ROW * width, ROWS * width, width)
        return cls(tuple(tuple(cells[first : first + width]) for first in starts))

    def to_text(self) -> str:
        lines = [" ".join(_CODES.get(cell, "..") for cell in row) for row in self.rows]
        return "\n".join([f"format {_FORMAT}", *lines, ""])

    def to_jql(self) -> list[tuple[bytes, str]]:
        """Each sector's layout and arm. Only a set-up of whole, one-armed sectors has them."""
        layouts: list[tuple[bytes, str]] = []
        for first in range(0, len(self.rows[0]), _SECTOR):
            sector = tuple(row[first : first + _SECTOR] for row in self.rows)
            arms = {cell[0] for row in sector for cell in row if cell}
            with files.blaming(f"sector {len(layouts) + 1} is no .jql layout, so save a text grid"):
                if len(arms) > 1:
                    raise InputError("it mixes arms")
                _check_army(sector, tuple(arms))
            cells = bytes(_JQL_CODES[cell[1]] if cell else 0 for row in sector for cell in row)
            layouts.append((_JQL_HEAD + cells, arms.pop()))
        return layouts

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write a grid, or for `NAME.jql` a `NAME-1-rock.jql` and so on. Returns the paths."""
        found = user_path(path)
        if found.suffix.lower() != ".jql":
            contents = {found: self.to_text().encode()}
        elif len(layouts := self.to_jql()) == 1:
            contents = {found: layouts[0][0]}
        else:
            contents = {
                found.with_stem(f"{found.stem}-{number}-{arm}"): data
                for number, (data, arm) in enumerate(layouts, 1)
            }
        for each in filter(os.path.exists, contents):
            with files.blaming("only a set-up may be replaced"):
                Setup.load(each)
        for each, data in contents.items():
            files.write(each, data)
        return [str(each) for each in contents]

    def pieces(self) -> Iterator[tuple[int, str, str]]:
        """Each piece's post, as its owner numbers them, with its arm and kind."""
        cells = (cell for row in self.rows for cell in row)
        for post, cell in enumerate(cells, FRONT_ROW * len(self.rows[0])):
            if cell:
                yield post, *cell


_SEPARATORS = str.maketrans(',;|="', "     ")


def is_jql(data: bytes) -> bool:
    return data.startswith(_JQL_MARK)


def as_setup(given: Any, sectors: int) -> Setup:
    """Any form that `reset` takes. One `.jql` layout serves for every sector."""
    if isinstance(given, Setup):
        setup = given
    elif isinstance(given, str) and "\n" in given:
        setup = Setup.from_text(given)
    elif isinstance(given, str | os.PathLike | bytes):
        setup = Setup.from_jql([given]) if isinstance(given, bytes) else Setup.load(given)
        if len(setup.rows[0]) == _SECTOR:
            setup = Setup.from_jql([setup.to_jql()[0][0]] * sectors)
    elif isinstance(given, Mapping):
        setup = Setup.from_jql(list(given.values()), list(given))
    elif isinstance(given, list | tuple) and all(_is_pair(each) for each in given):
        setup = Setup.from_jql([each[0] for each in given], [each[1] for each in given])
    else:
        setup = Setup.from_jql(given)
    if (width := len(setup.rows[0])) != _SECTOR * sectors:
        raise InputError(f"it has {width} columns, and this board has {_SECTOR * sectors} (J1)")
    return setup


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _cell(word: str) -> Cell:
    if word not in _CELLS and word not in _EMPTY:
        raise InputError(
            f"{brief(word)} is no piece: write R, S or P and then 1 (lieutenant) to 8 (marshal), "
            "E (engineer), B (bomb), X (mine) or F (flag), and .. for a camp"
        )
    return _CELLS.get(word)


def _read_jql(layout: Any, arm: str) -> tuple[tuple[Cell, ...], ...]:
    if not isinstance(layout, bytes):
        with files.blaming(path := user_path(layout)):
            return _read_jql(files.read_bytes(path, MOST_BYTES), arm)
    size = len(_JQL_HEAD) + _DEPTH * _SECTOR
    if not is_jql(layout):
        raise InputError("not a .jql layout: it does not begin with 'QQGame JQL File'")
    if len(layout) != size:
        raise InputError(f"a .jql layout has {size} bytes, not {len(layout)}")
    cells: list[Cell] = []
    for index, code in enumerate(layout[len(_JQL_HEAD) :]):
        if code and code not in _JQL_KINDS:
            raise InputError(f"{_where(*divmod(index, _SECTOR))} holds {code}, which is no piece")
        cells.append((arm, _JQL_KINDS[code]) if code else None)
    rows = tuple(tuple(cells[first : first + _SECTOR]) for first in range(0, len(cells), _SECTOR))
    _check_posts(rows)
    _check_army(rows, (arm,))
    return rows


def _where(row: int, column: int) -> str:
    return f"row {row + 1}, column {column + 1}"


def _shaped(rows: Any) -> tuple[tuple[Cell, ...], ...]:
    if not isinstance(rows, list | tuple) or not all(isinstance(row, list | tuple) for row in rows):
        raise InputError(f"a set-up is a list of rows, not {brief(rows)}")
    if len(rows) != _DEPTH:
        raise InputError(f"a set-up has {_DEPTH} rows, not {len(rows)} (J1)")
    usual = collections.Counter(map(len, rows)).most_common(1)[0][0]
    if usual not in [_SECTOR * each for each in SECTORS]:
        raise InputError(f"a set-up has 5, 10, 15 or 30 columns, not {usual} (J1)")
    for number, row in enumerate(rows, 1):
        if len(row) != usual:
            raise InputError(f"row {number} has {len(row)} cells, and the others {usual} (J1)")
    return tuple(tuple(map(_known, row)) for row in rows)


def _known(cell: Any) -> Cell:
    if cell is None:
        return None
    if not _is_pair(cell):
        raise InputError(f"a cell is (arm, kind) or None, not {brief(cell)}")
    return one_of("arm", cell[0], ARM_NAMES), one_of("kind", cell[1], KIND_NAMES)


def _check_posts(rows: Sequence[Sequence[Cell]]) -> None:
    """J4. A misplaced piece is named before the gap that it leaves."""
    cells = [(row, *each) for row in range(_DEPTH) for each in enumerate(rows[row])]
    for row, column, cell in cells:
        if cell and (fault := _misplaced(cell[1], FRONT_ROW + row, column)):
            raise InputError(f"the {cell[0]} {cell[1]} on {_where(row, column)} {fault} (J4)")
    for row, column, cell in cells:
        if not cell and not is_camp(FRONT_ROW + row, column):
            raise InputError(f"{_where(row, column)} is empty, and only camps may be (J4)")


def _misplaced(kind: str, row: int, column: int) -> str | None:
    if is_camp(row, column):
        return "is in a camp, and camps start empty"
    if kind == "flag" and not is_headquarters(row, column):
        return "must stand in a headquarters"
    if kind == "mine" and row < ROWS - 2:
        return "must stand in the back two rows"
    return "may not stand in the front row" if kind == "bomb" and row == FRONT_ROW else None


def _check_army(rows: Sequence[Sequence[Cell]], arms: Sequence[str] = ()) -> None:
    """J3."""
    sectors = len(rows[0]) // _SECTOR
    arms = arms or ARM_NAMES[: 1 if sectors < 3 else 3]
    found = collections.Counter(cell for row in rows for cell in row)
    faults = [
        f"{found[arm, kind]} of {arm} {kind}, not {wanted}"
        for arm in ARM_NAMES
        for number, kind in enumerate(KIND_NAMES, 1)
        if found[arm, kind] != (wanted := ARMY[number] * sectors // len(arms) * (arm in arms))
    ]
    if faults:
        raise InputError(f"the army has {'; '.join(faults[:4])} (J3)")
