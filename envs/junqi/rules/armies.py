"""J3, J4 and J20: each board's army, and the posts on which its pieces may start."""

import numpy as np

from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi.board import (
    CAMP,
    FRONT_ROW,
    HEADQUARTERS,
    ROW,
    SECTORS,
    SMALL,
    TERRAIN,
    TINY,
)
from hiddenranks.envs.junqi.pieces import (
    ARMY,
    BOMB,
    FLAG,
    KINDS,
    LIEUTENANT,
    MARSHAL,
    MINE,
    PAPER,
    ROCK,
    SCISSORS,
)

ORDER = np.array([FLAG, MINE, BOMB, *range(MARSHAL, 0, -1)])  # of the kinds, in setting up
ARMIES = np.zeros((len(SECTORS), PAPER + 1, KINDS), np.int8)
# A kind may stand on the first ROOM[board, kind] posts of HOME[board].
HOME = np.full((len(SECTORS), 25 * max(SECTORS)), NOBODY, np.int16)
ROOM = np.zeros((len(SECTORS), KINDS), np.int16)

_MAJOR = LIEUTENANT + 2
_TINY_ARMY = [(ROCK, FLAG), (ROCK, _MAJOR), (SCISSORS, _MAJOR)]
_FIELDS = {
    TINY: (_TINY_ARMY, [30, 32, 34]),
    SMALL: ([*_TINY_ARMY, (PAPER, _MAJOR), (ROCK, BOMB)], [30, 31, 32, 33, 34]),
}


def _muster(board: int, sectors: int) -> None:
    if board in _FIELDS:
        army, posts = _FIELDS[board]
        for arm, kind in army:
            ARMIES[board, arm, kind] = 1
        ROOM[board] = len(posts)
    else:
        arms = 1 if sectors < 3 else 3
        ARMIES[board, ROCK : ROCK + arms] = ARMY * (sectors // arms)
        posts = np.flatnonzero((ROW[board] >= FRONT_ROW) & (TERRAIN[board] != CAMP)).tolist()
        posts.sort(key=lambda post: (TERRAIN[board, post] != HEADQUARTERS, -ROW[board, post]))
        ROOM[board] = [sectors * {FLAG: 2, MINE: 10, BOMB: 20}.get(x, 25) for x in range(KINDS)]
    HOME[board, : len(posts)] = posts


for _board, _sectors in enumerate(SECTORS):
    _muster(_board, _sectors)
SIZES = ARMIES.sum(axis=(1, 2))
