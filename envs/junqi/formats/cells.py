"""A set-up as rows of cells, and the checks of J1, J3 and J4 on them."""

import collections
from collections.abc import Sequence
from typing import Any

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks.envs.junqi.board import FRONT_ROW, ROWS, SECTORS, is_camp, is_headquarters
from hiddenranks.envs.junqi.pieces import ARM_NAMES, ARMY, KIND_NAMES

MOST_BYTES = 1 << 16  # of a set-up in any format
DEPTH, SECTOR = ROWS - FRONT_ROW, 5


Cell = tuple[str, str] | None
Rows = tuple[tuple[Cell, ...], ...]  # the front one first


def shaped(rows: Any) -> Rows:
    if not isinstance(rows, list | tuple) or not all(isinstance(row, list | tuple) for row in rows):
        raise InputError(f"a set-up is a list of rows, not {brief(rows)}")
    if len(rows) != DEPTH:
        raise InputError(f"a set-up has {DEPTH} rows, not {len(rows)} (J1)")
    usual = collections.Counter(map(len, rows)).most_common(1)[0][0]
    if usual not in [SECTOR * each for each in SECTORS]:
        raise InputError(f"a set-up has 5, 10, 15 or 30 columns, not {usual} (J1)")
    for number, row in enumerate(rows, 1):
        if len(row) != usual:
            raise InputError(f"row {number} has {len(row)} cells, and the others {usual} (J1)")
    return tuple(tuple(map(_known, row)) for row in rows)


def _known(cell: Any) -> Cell:
    if cell is None:
        return None
    if not is_pair(cell):
        raise InputError(f"a cell is (arm, kind) or None, not {brief(cell)}")
    return one_of("arm", cell[0], ARM_NAMES), one_of("kind", cell[1], KIND_NAMES)


def is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def where(row: int, column: int) -> str:
    return f"row {row + 1}, column {column + 1}"


def check_posts(rows: Sequence[Sequence[Cell]], with_arm: bool = True) -> None:
    """J4. A misplaced piece is named, `with_arm` or without, before the gap that it leaves."""
    cells = [(row, *each) for row in range(DEPTH) for each in enumerate(rows[row])]
    for row, column, cell in cells:
        if cell and (fault := _misplaced(cell[1], FRONT_ROW + row, column)):
            piece = " ".join(cell) if with_arm else cell[1]
            raise InputError(f"the {piece} on {where(row, column)} {fault} (J4)")
    for row, column, cell in cells:
        if not cell and not is_camp(FRONT_ROW + row, column):
            raise InputError(f"{where(row, column)} is empty, and only camps may be (J4)")


def _misplaced(kind: str, row: int, column: int) -> str | None:
    if is_camp(row, column):
        return "is in a camp, and camps start empty"
    if kind == "flag" and not is_headquarters(row, column):
        return "must stand in a headquarters"
    if kind == "mine" and row < ROWS - 2:
        return "must stand in the back two rows"
    return "may not stand in the front row" if kind == "bomb" and row == FRONT_ROW else None


def check_army(rows: Sequence[Sequence[Cell]], arms: Sequence[str] = ()) -> None:
    """J3."""
    sectors = len(rows[0]) // SECTOR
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
