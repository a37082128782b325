"""J1: the board, as tables for each of its four widths and for J20's small fields.

The board is the same turned half round, so each side uses these tables from its own seat, where
its half is rows 6 to 11.
"""

import numpy as np

from hiddenranks.envs.jit.structs import ACTION_WORDS, NOBODY

ROWS = 12
FRONT_ROW = 6
SECTORS = (1, 2, 3, 6, 1, 1)  # A board's number is its place here.
TINY, SMALL = 4, 5
FIELDS = {"tiny": TINY, "small": SMALL}
MOST_POSTS = 64 * ACTION_WORDS  # 360, padded to whole words
OFF_BOARD = MOST_POSTS - 1  # Stands for no post where a table is read without a test for NOBODY.

ROAD, RAILWAY, CAMP, HEADQUARTERS = range(4)

# As (rows, columns); the four orthogonal ones first.
DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))

Place = tuple[int, int]


def is_camp(row: int, column: int) -> bool:
    return (row in (2, 4, 7, 9) and column % 5 in (1, 3)) or (row in (3, 8) and column % 5 == 2)


def is_headquarters(row: int, column: int) -> bool:
    return row in (0, 11) and column % 5 in (1, 3)


def is_link(here: Place, there: Place) -> bool:
    """For two posts that touch."""
    if here[0] != there[0] and here[1] != there[1]:
        return is_camp(*here) or is_camp(*there)
    return not ({here[0], there[0]} == {5, 6} and here[1] % 5 in (1, 3))


def is_railway(here: Place, there: Place) -> bool:
    """For two orthogonal neighbours."""
    rows = {here[0], there[0]}
    if len(rows) == 1:
        return here[0] in (1, 5, 6, 10)
    if here[1] % 5 in (0, 4):
        return not rows & {0, 11}
    return here[1] % 5 == 2 and rows == {5, 6}


_SHAPE = (len(SECTORS), MOST_POSTS)
TERRAIN = np.zeros(_SHAPE, np.int8)
ROW = np.zeros(_SHAPE, np.int8)
COLUMN = np.zeros(_SHAPE, np.int8)
NEIGHBOURS = np.full((*_SHAPE, 9), NOBODY, np.int16)  # linked posts, then NOBODY
RAILS = np.full((*_SHAPE, 4), NOBODY, np.int16)  # the next post by rail in each direction
_linked = np.zeros((len(SECTORS), len(DIRECTIONS), MOST_POSTS), np.bool_)


def rows_in_play(board: int) -> range:
    return range(FRONT_ROW - 1, FRONT_ROW + 1) if board >= TINY else range(ROWS)


def _lay_out(board: int, width: int) -> None:
    rows = rows_in_play(board)
    for post in range(ROWS * width):
        here = divmod(post, width)
        neighbours = []
        for direction, (down, across) in enumerate(DIRECTIONS):
            there = (here[0] + down, here[1] + across)
            inside = here[0] in rows and there[0] in rows and 0 <= there[1] < width
            if inside and is_link(here, there):
                neighbours.append(post + down * width + across)
                _linked[board, direction, post] = True
                if direction < 4 and is_railway(here, there):
                    RAILS[board, post, direction] = neighbours[-1]
                    TERRAIN[board, post] = RAILWAY
        NEIGHBOURS[board, post, : len(neighbours)] = neighbours
        ROW[board, post], COLUMN[board, post] = here
        if is_camp(*here):
            TERRAIN[board, post] = CAMP
        elif is_headquarters(*here):
            TERRAIN[board, post] = HEADQUARTERS


for _board, _sectors in enumerate(SECTORS):
    _lay_out(_board, 5 * _sectors)

# The same facts as sets of posts: [board, (direction,) word].
LINKED, CAMPS, HEADQUARTERS_POSTS = (
    np.packbits(posts, axis=-1, bitorder="little").view("<i8").astype(np.int64)
    for posts in (_linked, TERRAIN == CAMP, TERRAIN == HEADQUARTERS)
)

# And in forms that need no branches. STEPS[board, direction] is from a post's number to the next's.
STEPS = np.array([[5 * size * down + across for down, across in DIRECTIONS] for size in SECTORS])
UNLINKED = np.where(_linked, 0, 127).astype(np.int8)  # [board, direction, post]
ROADS = np.full((*_SHAPE, 8), OFF_BOARD, np.int16)  # links but rails; only a camp has over four
RAIL_ENDS = np.zeros((*_SHAPE, 4), np.int16)  # the last post by rail in each direction, or itself
# RAIL_TOURS[board, direction]: each railway line that runs that way, and OFF_BOARD after each.
RAIL_TOURS = np.full((len(SECTORS), 4, 25 * max(SECTORS)), OFF_BOARD, np.int16)
TOUR_LENGTHS = np.zeros((len(SECTORS), 4), np.int64)


def _list_routes(board: int, posts: int) -> None:
    rails, neighbours = RAILS[board].tolist(), NEIGHBOURS[board].tolist()
    tours: list[list[int]] = [[], [], [], []]
    for post in range(posts):
        roads = [there for there in neighbours[post] if there not in (NOBODY, *rails[post])]
        ROADS[board, post, : len(roads)] = roads
        for direction, tour in enumerate(tours):
            line = [post]
            while rails[line[-1]][direction] != NOBODY:
                line.append(rails[line[-1]][direction])
            RAIL_ENDS[board, post, direction] = line[-1]
            if len(line) > 1 and rails[post][direction ^ 1] == NOBODY:
                tour += [*line, OFF_BOARD]
    for direction, tour in enumerate(tours):
        RAIL_TOURS[board, direction, : len(tour)], TOUR_LENGTHS[board, direction] = tour, len(tour)


for _board, _sectors in enumerate(SECTORS):
    _list_routes(_board, ROWS * 5 * _sectors)


def post_name(post: int, width: int) -> str:
    """A post as red sees it: a column letter, then the row counted from red's back row."""
    row, column = divmod(post, width)
    return f"{column_name(column)}{ROWS - row}"


def column_name(column: int) -> str:
    return "a" * (column // 26) + chr(ord("a") + column % 26)
