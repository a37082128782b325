"""Fixed starts from players' set-ups, and the start of any game as reset options."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks._common.files import blaming
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.game import Start
from hiddenranks.envs.junqi.board import ROWS, SECTORS, TINY
from hiddenranks.envs.junqi.formats import position
from hiddenranks.envs.junqi.formats.setup import Setup, as_setup
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.junqi.render import view as views
from hiddenranks.envs.junqi.rules import turn
from hiddenranks.envs.junqi.rules.armies import ARMIES, HOME, ORDER, ROOM
from hiddenranks.envs.start_files import require_few

_MOST_RIVALS = 8


def from_setups(given: object, sectors: int) -> Start:
    if not isinstance(given, Mapping):
        raise InputError(f'setups must be a dict with "red", "blue" or both, not {brief(given)}')
    rows = []
    for name, value in lower_keys(given).items():
        side = SIDE_NAMES.index(one_of("side", name, SIDE_NAMES))
        with blaming(f"{name}'s set-up"):
            rows += [
                (post, side, ARM_NAMES.index(arm) + 1, KIND_NAMES.index(kind) + 1)
                for post, arm, kind in as_setup(value, sectors).pieces()
            ]
    pieces = np.array(rows, np.int64).reshape(-1, 4)
    return functools.partial(turn.start_from_setups, pieces=pieces)


def pairings(paths: Sequence[Path], sectors: int) -> Iterator[dict[str, Any]]:
    """Each set-up as red, against each of the next few as blue. A lone one meets itself."""
    count = len(paths)
    gaps = range(1, min(max(count, 2), _MOST_RIVALS + 1))
    require_few(count * len(gaps))
    setups = [as_setup(path, sectors) for path in paths]
    return (
        {"setups": {"red": setup, "blue": setups[(index + gap) % count]}}
        for gap in gaps
        for index, setup in enumerate(setups)
    )


@functools.cache
def _in_order(board: int) -> list[tuple[int, int]]:
    """The arm and kind of each of a side's pieces, in J4's order."""
    return [
        (arm, kind)
        for kind in ORDER.tolist()
        for arm, count in enumerate(ARMIES[board, :, kind].tolist())
        for _ in range(count)
    ]


def free_posts(board: int, drawn: Sequence[int]) -> list[int]:
    """Where the next piece may go. Red's come first, and each side numbers its own posts."""
    army = _in_order(board)
    side, placed = divmod(len(drawn), len(army))
    if side == len(SIDE_NAMES):
        return []
    allowed = HOME[board, : ROOM[board, army[placed][1]]].tolist()
    return sorted({*allowed} - {*drawn[side * len(army) :]})


def deployed(board: int, drawn: Sequence[int]) -> dict[str, Any]:
    """The reset options for a post from `free_posts` for every piece, or for none."""
    army, width, pieces = _in_order(board), 5 * SECTORS[board], []
    for index, post in enumerate(drawn):
        side, (arm, kind) = index // len(army), army[index % len(army)]
        pieces.append(
            {
                "post": ROWS * width - 1 - post if side else post,
                "side": SIDE_NAMES[side],
                "arm": ARM_NAMES[arm - 1],
                "kind": KIND_NAMES[kind - 1],
            }
        )
    if pieces and board >= TINY:
        return {"position": {"pieces": pieces}}
    view = {"game": "junqi", "width": width, "pieces": pieces}
    return {"setups": {name: Setup.from_view(view, name) for name in SIDE_NAMES if pieces}}


def start_of(state: Any) -> dict[str, Any]:
    if state.public.from_position:
        seen = position.snapshot(state)
        return {"position": {key: seen[key] for key in ("pieces", "round", "to_move")}}
    view = views.referee_view(state)
    placed = [name for side, name in enumerate(SIDE_NAMES) if state.seats[side].own_count]
    return {"setups": {name: Setup.from_view(view, name).to_text() for name in placed}}
