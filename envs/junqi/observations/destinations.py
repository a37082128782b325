"""The moves of `rules/moves.py`, read off the maps that `tactics.survey` has made.

The features need those of every piece. So a post is written to a list whether or not it belongs
there, and counted only if it does, which needs no branch.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import choose
from hiddenranks.envs.jit.intrinsics.lanes import load, repeated, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK
from hiddenranks.envs.jit.structs import NOBODY, Int64, Record, dtype_of
from hiddenranks.envs.junqi.board import (
    CAMP,
    COLUMN,
    MOST_POSTS,
    OFF_BOARD,
    RAIL_ENDS,
    RAILS,
    RAILWAY,
    ROADS,
    ROW,
    STEPS,
    TERRAIN,
)
from hiddenranks.envs.junqi.observations.tactics import ASIDE, Tactics, heading
from hiddenranks.envs.junqi.pieces import ENGINEER
from hiddenranks.envs.junqi.state import ByPost, Public, Seat


class Destinations(Record):
    """One piece's, in no order. An engineer's may repeat."""

    quiet: Annotated[Array, np.int16, MOST_POSTS]
    headings: ByPost  # of the quiet moves. By road no one can follow, so those may be ASIDE.
    attacks: Annotated[Array, np.int16, MOST_POSTS]
    quiet_count: Int64
    attack_count: Int64


class _Seen(Record):
    posts: ByPost


DESTINATIONS, _SEEN = dtype_of(Destinations), dtype_of(_Seen)
# _RAYS[board, direction]: from a post's number to those of the posts ahead. A block holds any line.
_RAYS = (STEPS[:, :4, None] * np.arange(1, BLOCK + 1)).astype(np.int16)


@inline
def list_one(public: Public, me: Seat, source: int, target: int, out: Destinations) -> None:
    out.quiet[0] = out.attacks[0] = target
    out.headings[0] = _heading(public.rules.board, source, target)
    out.quiet_count, out.attack_count = me.enemy[target] == 0, me.enemy[target] != 0


@inline
def list_all(public: Public, me: Seat, reach: Tactics, source: int, out: Destinations) -> None:
    board, quiet, attacks = public.rules.board, 0, 0
    store(out.headings, 0, repeated(ASIDE, np.int8, 8))
    for road in range(8 if TERRAIN[board, source] == CAMP else 4):
        there = out.quiet[quiet] = out.attacks[attacks] = ROADS[board, source, road]
        quiet += reach.occupied[there] == 0
        attacks += (me.enemy[there] != 0) & (TERRAIN[board, there] != CAMP)
    out.quiet_count, out.attack_count = quiet, attacks
    if TERRAIN[board, source] == RAILWAY:
        if me.kind[source] == ENGINEER:
            _add_railway_network(board, me, reach, source, out)
        else:
            _add_railway_lines(board, me, reach, source, out)


@inline
def _add_railway_lines(
    board: int, me: Seat, reach: Tactics, source: int, out: Destinations
) -> None:
    quiet, attacks = out.quiet_count, out.attack_count
    for direction in range(4):
        piece = out.attacks[attacks] = reach.next_piece[direction, source]
        attacks += me.enemy[piece] != 0
        last = choose(piece == OFF_BOARD, RAIL_ENDS[board, source, direction], piece)
        along = ROW[board] if direction < 2 else COLUMN[board]
        store(out.quiet, quiet, source + load(_RAYS[board, direction], 0, BLOCK))
        store(out.headings, quiet, repeated(direction, np.int8, BLOCK))
        quiet += abs(along[last] - along[source]) - (piece != OFF_BOARD)
    out.quiet_count, out.attack_count = quiet, attacks


@kernel
def _add_railway_network(
    board: int, me: Seat, reach: Tactics, source: int, out: Destinations
) -> None:
    """A breadth-first search, whose queue is the list of quiet moves."""
    seen, quiet, attacks = scratch(_SEEN).posts, out.quiet_count, out.attack_count
    seen.fill(0)
    here, done = source, quiet
    while True:
        for direction in range(4):
            there = RAILS[board, here, direction]
            there = out.quiet[quiet] = out.attacks[attacks] = choose(there == NOBODY, source, there)
            quiet += reach.occupied[there] | seen[there] == 0
            attacks += (me.enemy[there] != 0) & (seen[there] == 0)
            seen[there] = True
        if done == quiet:
            break
        here = out.quiet[done]
        out.headings[done] = _heading(board, source, here)
        done += 1
    out.quiet_count, out.attack_count = quiet, attacks


@inline
def _heading(board: int, source: int, target: int) -> int:
    rows = ROW[board, target] - ROW[board, source]
    return heading(rows, COLUMN[board, target] - COLUMN[board, source])
