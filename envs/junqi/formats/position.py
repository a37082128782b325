"""Positions as users write and read them: a list of pieces, with posts as red numbers them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, user_path, whole
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.junqi.board import rows_in_play
from hiddenranks.envs.junqi.options import Position
from hiddenranks.envs.junqi.pieces import ARM_NAMES, BOMB, KIND_NAMES, RED, SIDE_NAMES
from hiddenranks.envs.junqi.rules.turn import start_from_position
from hiddenranks.envs.junqi.state import PHASES, REVEALED, VICTIM_KIND

# A snapshot holds these beside the position, and may be passed back whole.
_SNAPSHOT_ONLY = ("phase", "idle", "actor", "ending", "winners")
_MOST_BYTES = 1 << 20
_FORMAT = 1


def start_from(states: Array, start: object) -> None:
    if isinstance(start, str | os.PathLike):
        with files.blaming(path := user_path(start)):
            values = files.parse_json(files.read_text(path, _MOST_BYTES))
            if isinstance(values, str):
                raise InputError("a position is a JSON object, not text")
            return start_from(states, values)
    rules = states[0].rules
    try:
        position = _parse(start, int(rules.posts))
        pieces = _as_rows(
            position, rows_in_play(rules.board), int(rules.width), ARM_NAMES[: rules.arms]
        )
    except InputError as error:
        raise InputError(f"bad position: {error}") from None
    turn = 2 * (position.round - 1) + SIDE_NAMES.index(position.to_move)
    start_from_position(states, pieces, turn)
    if reason := _already_over(position, bool(states[0].public.ending)):
        raise InputError(f"bad position: the game is already over, since {reason} (J18)")


def _parse(given: object, posts: int) -> Position:
    if isinstance(given, Mapping):
        given = {
            key: value for key, value in lower_keys(given).items() if key not in _SNAPSHOT_ONLY
        }
        files.check_format(given.pop("format", _FORMAT), _FORMAT)
        pieces = given.get("pieces")
        if isinstance(pieces, list | tuple) and len(pieces) > posts:
            raise InputError(f"{len(pieces)} pieces cannot stand on {posts} posts")
    return Position.parse(given)


def _as_rows(position: Position, field: range, width: int, arms: tuple[str, ...]) -> Array:
    first, last = field.start * width, field.stop * width - 1
    rows: dict[int, tuple[int, ...]] = {}
    for index, piece in enumerate(position.pieces):
        post = whole(f"pieces[{index}].post", piece.post, first, last)
        if post in rows:
            raise InputError(f"pieces[{index}] is a second piece on post {post}")
        if piece.arm not in arms:
            raise InputError(
                f"pieces[{index}].arm must be 'rock' when arms is 1, not {piece.arm!r}"
            )
        arm, kind = arms.index(piece.arm) + 1, KIND_NAMES.index(piece.kind) + 1
        rows[post] = (post, SIDE_NAMES.index(piece.side), arm, kind, piece.revealed)
    return np.array(list(rows.values()), np.int64).reshape(-1, 5)


def _already_over(position: Position, no_move: bool) -> str | None:
    for side in SIDE_NAMES:
        kinds = {piece.kind for piece in position.pieces if piece.side == side}
        if "flag" not in kinds:
            return f"{side} has no flag"
        if kinds.isdisjoint(KIND_NAMES[:BOMB]):
            return f"{side} has no bomb, engineer or officer"
    return f"{position.to_move} has no legal move" if no_move else None


def snapshot(state: Any) -> dict[str, Any]:
    public, posts = state.public, int(state.rules.posts)
    pieces = []
    for side, name in enumerate(SIDE_NAMES):
        own, other = state.seats[side], state.seats[1 - side]
        order = 1 if side == RED else -1
        kinds, arms = own.kind[:posts][::order], own.arm[:posts][::order]
        marks = own.marks[:posts][::order]
        if side == state.mover and state.evicted.any():  # They stand until the turn ends (J16).
            kinds = kinds | state.evicted[:posts] & VICTIM_KIND
            arms = arms | state.evicted[:posts] >> 4
            marks = other.marks[:posts][::-order]
        at = np.flatnonzero(kinds)
        columns = (column.tolist() for column in (at, arms[at], kinds[at], marks[at]))
        pieces += [
            {
                "post": post,
                "side": name,
                "arm": ARM_NAMES[arm - 1],
                "kind": KIND_NAMES[kind - 1],
                "revealed": bool(mark & REVEALED),
            }
            for post, arm, kind, mark in zip(*columns, strict=True)
        ]
    return {
        "pieces": sorted(pieces, key=lambda piece: piece["post"]),
        "round": int(public.turn) // 2 + 1,
        "to_move": SIDE_NAMES[public.turn & 1],
        "phase": "over" if public.ending else PHASES[state.seats[state.actor].phase],
        "idle": public.idle.tolist(),
    }
