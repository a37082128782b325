"""Sets of posts as one vector: a lane for each row, and in it a bit for each column.

A step of every piece in a set is then a few instructions, and so is a slide along the railways.
A lane has 16 bits, or 32 on the double board. A kernel that takes a `Grid` is compiled for each.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics import lanes
from hiddenranks.envs.jit.intrinsics.choices import if_none, pick
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, load, packed, rearranging, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi.board import COLUMN, RAILS, ROW, ROWS, SECTORS, TERRAIN, UNLINKED
from hiddenranks.envs.layout import ONE

LANES = 16
_DOWN_A_COLUMN, _ALONG_A_ROW = 3, 5  # doublings of a slide's length
Bitboard: TypeAlias = Annotated[Array, np.int32, LANES]
WIDEST_NARROW = 15  # columns; the sign bit stays clear
NARROW, WIDE = None, True  # Not False and True, which would have the same type.


class Ways(Record):
    """The railways as far as they are clear. It is worked out once, for many moves.

    Entry k of a direction has the posts that a piece can enter after 2 ** k empty ones in a row.
    """

    empty: Bitboard
    up: Annotated[Array, np.int32, _DOWN_A_COLUMN, LANES]
    down: Annotated[Array, np.int32, _DOWN_A_COLUMN, LANES]
    left: Annotated[Array, np.int32, _ALONG_A_ROW, LANES]
    right: Bitboard  # entry 0 alone


class Grid(NamedTuple):
    """A board, the size of its lanes, and what is clear on it."""

    board: int
    wide: bool | None
    ways: Ways


def dtypes_of(record: type[Record]) -> tuple[Any, Any]:
    """A record whose bitboards are declared with 32 bits, in both sizes. `pick` takes one."""
    return dtype_of(record, {np.int32: np.int16}), dtype_of(record)


def table_of(chosen: Array) -> tuple[Array, Array]:
    """Bitboards for booleans by [board, ..., post], in both sizes."""
    table = np.zeros((*chosen.shape[:-1], LANES), np.int32)
    for board, sectors in enumerate(SECTORS):
        width = 5 * sectors
        grid = chosen[board, ..., : ROWS * width].reshape(*chosen.shape[1:-1], ROWS, width)
        table[board, ..., :ROWS] = grid @ (1 << np.arange(width))
    return table.astype(np.int16), table


WAYS = dtypes_of(Ways)
_BY_TERRAIN = table_of(TERRAIN[:, None] == np.arange(4)[:, None])
_BY_ROW = table_of(ROW[:, None] == np.arange(ROWS)[:, None])
# [board, direction]: the posts that a piece going that way can enter.
_BY_LINK = table_of(UNLINKED[:, [1, 0, 3, 2, 7, 6, 5, 4]] == 0)
_BY_RAIL = table_of(RAILS.swapaxes(1, 2)[:, [1, 0, 3, 2]] != NOBODY)
_LANE_NUMBERS = np.arange(LANES, dtype=np.int16), np.arange(LANES, dtype=np.int32)


def _rolling(rows: int) -> Callable[[Lanes], Lanes]:
    return rearranging((lane + rows) % LANES for lane in range(LANES))


_up, _up_2, _up_4 = map(_rolling, (1, 2, 4))
_down, _down_2, _down_4 = map(_rolling, (-1, -2, -4))


@inline
def read(stored: Array) -> Lanes:
    return load(stored, 0, LANES)


@inline
def nowhere(grid: Grid) -> Lanes:
    return lanes.repeated(0, if_none(grid.wide, np.int16, np.int32), LANES)


@inline
def vacant(grid: Grid) -> Lanes:
    return read(grid.ways.empty)


@inline
def only(grid: Grid, post: int) -> Lanes:
    in_row = read(pick(grid.wide, _LANE_NUMBERS)) == ROW[grid.board, post]
    return lanes.where(in_row, 1 << COLUMN[grid.board, post], nowhere(grid))


@inline
def of_terrain(grid: Grid, terrain: int) -> Lanes:
    return read(pick(grid.wide, _BY_TERRAIN)[grid.board, terrain])


@inline
def of_row(grid: Grid, row: int) -> Lanes:
    return read(pick(grid.wide, _BY_ROW)[grid.board, row])


@inline
def without(posts: Lanes, others: Lanes) -> Lanes:
    left: Lanes = posts & (others ^ -1)
    return left


@inline
def any_in(posts: Lanes) -> bool:
    return packed(posts != 0) != 0


@inline
def if_any(posts: Lanes) -> int:
    """As a feature."""
    return ONE * any_in(posts)


@inline
def size(posts: Lanes) -> int:
    return int(lanes.add_up(0, lanes.bit_counts(posts)))


@inline
def first_in(posts: Lanes, width: int, room: Array) -> int:
    """The lowest of some posts. `room` is a bitboard that it may write over."""
    row = lowest(packed(posts != 0))
    store(room, 0, posts)
    return row * width + lowest(int(room[row]))


@inline
def linked(grid: Grid, posts: Lanes) -> Lanes:
    """The posts one link from these."""
    up = _up(posts)
    down = _down(posts)
    links = pick(grid.wide, _BY_LINK)[grid.board]
    found: Lanes = up & read(links[0]) | down & read(links[1])
    found |= posts >> 1 & read(links[2]) | posts << 1 & read(links[3])
    found |= up >> 1 & read(links[4]) | up << 1 & read(links[5])
    found |= down >> 1 & read(links[6]) | down << 1 & read(links[7])
    return found


@inline
def _doublings(grid: Grid) -> int:
    """Along a row. The last would shift a narrow lane by its whole width, which is undefined."""
    return _ALONG_A_ROW - 1 if grid.wide is None else _ALONG_A_ROW


@kernel
def find_ways(grid: Grid, empty: Lanes) -> None:
    """Fill in `grid.ways`."""
    rails = pick(grid.wide, _BY_RAIL)[grid.board]
    out = grid.ways
    store(out.empty, 0, empty)
    up = _up(empty) & read(rails[0])
    store(out.up[0], 0, up)
    up &= _up(up)
    store(out.up[1], 0, up)
    store(out.up[2], 0, up & _up_2(up))
    down = _down(empty) & read(rails[1])
    store(out.down[0], 0, down)
    down &= _down(down)
    store(out.down[1], 0, down)
    store(out.down[2], 0, down & _down_2(down))
    left = empty >> 1 & read(rails[2])
    for doubling in range(_doublings(grid)):
        store(out.left[doubling], 0, left)
        left &= left >> (1 << doubling)
    store(out.right, 0, empty << 1 & read(rails[3]))


@inline
def _by_rail(grid: Grid, posts: Lanes) -> Lanes:
    """One step, and then Kogge and Stone's fill. The longest column has nine links."""
    rails = pick(grid.wide, _BY_RAIL)[grid.board]
    ways = grid.ways
    up = _up(posts) & read(rails[0])
    up |= _up(up) & read(ways.up[0])
    up |= _up(up) & read(ways.up[0])
    up |= _up_2(up) & read(ways.up[1])
    up |= _up_4(up) & read(ways.up[2])
    down = _down(posts) & read(rails[1])
    down |= _down(down) & read(ways.down[0])
    down |= _down(down) & read(ways.down[0])
    down |= _down_2(down) & read(ways.down[1])
    down |= _down_4(down) & read(ways.down[2])
    left = posts >> 1 & read(rails[2])
    for doubling in range(_doublings(grid)):
        left |= left >> (1 << doubling) & read(ways.left[doubling])
    # Toward the higher bits, the carry of a sum runs along the whole way at once.
    right = posts << 1 & read(rails[3])
    clear = read(ways.right)
    onward = right << 1 & clear
    right |= onward | without(clear, clear + onward)
    found: Lanes = up | down | left | right
    return found


@kernel
def reached(grid: Grid, posts: Lanes) -> Lanes:
    """J5: the posts, empty or not, one move from these, for any piece but an engineer."""
    found: Lanes = linked(grid, posts) | _by_rail(grid, posts)
    return found


@kernel
def reached_round_corners(grid: Grid, posts: Lanes) -> Lanes:
    """The same for an engineer."""
    found = nowhere(grid)
    turning = posts
    while any_in(turning):
        more = _by_rail(grid, turning)
        turning = without(more, found) & vacant(grid)
        found |= more
    found |= linked(grid, posts)
    return found


@kernel
def reached_past(grid: Grid, posts: Lanes, vacated: Lanes) -> Lanes:
    """`reached`, were one more post empty."""
    opened = Grid(grid.board, grid.wide, scratch(pick(grid.wide, WAYS)))
    find_ways(opened, vacant(grid) | vacated)
    return reached(opened, posts)


@inline
def expand(grid: Grid, posts: Lanes, rings: Array) -> None:
    """Fill `rings` with the posts within one move of these, within two moves, and so on."""
    expand_through(grid, posts, vacant(grid), rings)


@kernel
def expand_through(grid: Grid, posts: Lanes, stops: Lanes, rings: Array) -> None:
    """`expand`, where a move may end on any of `stops`, as it does when an attack wins."""
    found = nowhere(grid)
    for ring in range(len(rings)):
        if any_in(posts):
            more = reached(grid, posts)
            posts = without(more, found) & stops
            found |= more
        store(rings[ring], 0, found)


@inline
def nearness(rings: Array, posts: Lanes) -> int:
    """As a feature: 1 if any of the posts is in the first ring, down to 0 if none is in any."""
    missed = 0
    half = len(rings) // 2
    while half:  # Each ring holds those before it, so they can be searched by halves.
        missed += half * (not any_in(read(rings[missed + half - 1]) & posts))
        half //= 2
    missed += not any_in(read(rings[missed]) & posts)
    return ONE // len(rings) * (len(rings) - missed)


@inline
def nearness_of_post(rings: Array, row: int, column: int) -> int:
    """`nearness` for one post."""
    met = 0
    for ring in range(len(rings)):
        met += rings[ring, row] & 1 << column
    return ONE // len(rings) * (met >> column)
