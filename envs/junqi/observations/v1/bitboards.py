"""Sets of posts as one vector: a lane for each row, and in it a bit for each column.

A step of every piece in a set is then a few instructions, and so is a slide along the railways.
"""

from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics import lanes
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, load, packed, rearranging, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi.board import COLUMN, RAILS, ROW, ROWS, SECTORS, TERRAIN, UNLINKED
from hiddenranks.envs.layout import ONE

LANES = 16
Bitboard: TypeAlias = Annotated[Array, np.int32, LANES]


class _Stored(Record):
    rows: Bitboard


_STORED = dtype_of(_Stored)


def table_of(chosen: Array) -> Array:
    """Bitboards for booleans by [board, ..., post]."""
    table = np.zeros((*chosen.shape[:-1], LANES), np.int32)
    for board, sectors in enumerate(SECTORS):
        width = 5 * sectors
        grid = chosen[board, ..., : ROWS * width].reshape(*chosen.shape[1:-1], ROWS, width)
        table[board, ..., :ROWS] = grid @ (1 << np.arange(width))
    return table


_BY_TERRAIN = table_of(TERRAIN[:, None] == np.arange(4)[:, None])
_BY_ROW = table_of(ROW[:, None] == np.arange(ROWS)[:, None])
# [board, direction]: the posts that a piece going that way can enter.
_BY_LINK = table_of(UNLINKED[:, [1, 0, 3, 2, 7, 6, 5, 4]] == 0)
_BY_RAIL = table_of(RAILS.swapaxes(1, 2)[:, [1, 0, 3, 2]] != NOBODY)
_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_LONGEST_COLUMN = 9  # links
_up, _down = (rearranging((lane + step) % LANES for lane in range(LANES)) for step in (1, -1))


@inline
def read(stored: Array) -> Lanes:
    return load(stored, 0, LANES)


@inline
def nowhere() -> Lanes:
    return lanes.repeated(0, np.int32, LANES)


@inline
def only(board: int, post: int) -> Lanes:
    return lanes.where(read(_LANE_NUMBERS) == ROW[board, post], 1 << COLUMN[board, post], nowhere())


@inline
def of_terrain(board: int, terrain: int) -> Lanes:
    return read(_BY_TERRAIN[board, terrain])


@inline
def of_row(board: int, row: int) -> Lanes:
    return read(_BY_ROW[board, row])


@inline
def without(posts: Lanes, others: Lanes) -> Lanes:
    left: Lanes = posts & (others ^ -1)
    return left


@inline
def any_in(posts: Lanes) -> bool:
    return packed(posts != 0) != 0


@kernel
def size(posts: Lanes) -> int:
    rows, total = scratch(_STORED).rows, 0
    store(rows, 0, posts)
    for row in range(ROWS):
        total += count(rows[row])
    return total


@inline
def linked(board: int, posts: Lanes) -> Lanes:
    """The posts one link from these."""
    up, down, links = _up(posts), _down(posts), _BY_LINK[board]
    found: Lanes = up & read(links[0]) | down & read(links[1])
    found |= posts >> 1 & read(links[2]) | posts << 1 & read(links[3])
    found |= up >> 1 & read(links[4]) | up << 1 & read(links[5])
    found |= down >> 1 & read(links[6]) | down << 1 & read(links[7])
    return found


@inline
def _by_rail(board: int, posts: Lanes, empty: Lanes) -> Lanes:
    rails, up, down, left, right = _BY_RAIL[board], posts, posts, posts, posts
    for _ in range(_LONGEST_COLUMN - 1):
        up |= _up(up) & empty & read(rails[0])
        down |= _down(down) & empty & read(rails[1])
    leftward: Lanes = empty & read(rails[2])
    rightward: Lanes = empty & read(rails[3])
    for doubling in range(5):  # Kogge and Stone's fill
        gap = 1 << doubling
        left |= left >> gap & leftward
        right |= right << gap & rightward
        leftward &= leftward >> gap
        rightward &= rightward << gap
    found: Lanes = _up(up) & read(rails[0]) | _down(down) & read(rails[1])
    found |= left >> 1 & read(rails[2]) | right << 1 & read(rails[3])
    return found


@kernel
def reached(board: int, posts: Lanes, empty: Lanes) -> Lanes:
    """J5: the posts, empty or not, one move from these, for any piece but an engineer."""
    found: Lanes = linked(board, posts) | _by_rail(board, posts, empty)
    return found


@kernel
def reached_round_corners(board: int, posts: Lanes, empty: Lanes) -> Lanes:
    """The same for an engineer."""
    found, turning = nowhere(), posts
    while any_in(turning):
        more = _by_rail(board, turning, empty)
        found, turning = found | more, without(more, found) & empty
    found |= linked(board, posts)
    return found


@kernel
def expand(board: int, posts: Lanes, empty: Lanes, rings: Array) -> None:
    """Fill `rings` with the posts within one move of these, within two moves, and so on."""
    found = nowhere()
    for ring in range(len(rings)):
        found |= reached(board, posts, empty)
        store(rings[ring], 0, found)
        posts = found & empty


@inline
def nearness(rings: Array, posts: Lanes) -> int:
    """As a feature: 1 if any of the posts is in the first ring, down to 0 if none is in any."""
    met = 0
    for ring in range(len(rings)):
        met += any_in(read(rings[ring]) & posts)
    return ONE * met // len(rings)
