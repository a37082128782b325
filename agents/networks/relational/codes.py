"""A number for what stands on a post, and tables of what each such number means.

A post's *code* is 0 if it is empty, and otherwise names a piece of ours by arm and kind, or an
enemy by arm. To that it adds the piece's marks, and then the terrain.
"""

import itertools
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.junqi.board import CAMP, RAILWAY
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, FLAG, HIDDEN_ARM, MARSHAL, MINE, PAPER

ARMS = PAPER
_OWN_CONTENTS = ARMS * FLAG
_CONTENTS = 1 + _OWN_CONTENTS + HIDDEN_ARM
PER_TERRAIN = 4 * _CONTENTS
_TERRAINS = 4
CODES = _TERRAINS * PER_TERRAIN

# The sum of the first planes, each times its weight, is the code without the terrain.
PLANE_WEIGHTS = np.array(
    [
        *range(1, FLAG + 1),  # OWN_KIND
        *range(0, _OWN_CONTENTS, FLAG),  # OWN_ARM
        *range(_OWN_CONTENTS + 1, _CONTENTS),  # ENEMY
        _CONTENTS,  # REVEALED
        2 * _CONTENTS,  # MOVED
    ],
    np.uint8,
)

AFAR, IN_REACH, HERE = range(3)  # how a mover meets a piece


class _Post(NamedTuple):
    terrain: int
    moved: bool
    revealed: bool
    is_enemy: bool
    arm: int  # 0 if it is empty
    kind: int  # 0 for an enemy


def _list_posts() -> list[_Post]:
    """By code."""
    own = [(False, arm, kind) for arm in range(1, ARMS + 1) for kind in range(1, FLAG + 1)]
    enemies = [(True, arm, 0) for arm in range(1, HIDDEN_ARM + 1)]
    contents = [(False, 0, 0), *own, *enemies]
    marks = itertools.product(range(_TERRAINS), (False, True), (False, True))
    return [_Post(*mark, *content) for mark in marks for content in contents]


_POSTS = _list_posts()


def _relation(post: _Post, mover_arm: int, meeting: int) -> tuple[object, ...]:
    """All that the network is told of a post that a mover of this arm meets."""
    if not post.arm:
        return meeting, "empty", meeting != AFAR and post.terrain
    arm = "hidden" if post.arm == HIDDEN_ARM else (post.arm - mover_arm) % ARMS
    if meeting == AFAR:
        return (meeting, "enemy", arm) if post.is_enemy else (meeting, "own")
    terrain = max(post.terrain, RAILWAY)
    if post.is_enemy:
        return meeting, "enemy", arm, terrain, post.moved and arm == "hidden"
    if meeting == HERE:
        return meeting, "own", terrain, post.revealed, post.moved
    if post.kind >= BOMB:
        return meeting, "own", post.kind
    return meeting, "own", arm, post.revealed and terrain != CAMP


def _number_relations() -> Array:
    numbers: dict[tuple[object, ...], int] = {}
    table = [
        numbers.setdefault(_relation(post, arm, meeting), len(numbers))
        for meeting in (AFAR, IN_REACH, HERE)
        for arm in range(ARMS + 1)
        for post in _POSTS
    ]
    return np.reshape(table, (-1, ARMS + 1, CODES))


def _as_mover(post: _Post) -> list[float]:
    rank = post.kind / MARSHAL if post.kind <= MARSHAL else 0
    special = [post.kind == kind for kind in (ENGINEER, *range(BOMB, FLAG + 1))]
    return [rank, *special, post.revealed, post.terrain == CAMP]


def _tally(post: _Post) -> list[float]:
    is_own = bool(post.arm) and not post.is_enemy
    is_officer = is_own and post.kind <= MARSHAL
    strength = is_officer * post.kind / MARSHAL
    special = [is_own and post.kind == kind for kind in (ENGINEER, BOMB, MINE, FLAG)]
    marks = post.revealed, post.moved, post.terrain == CAMP
    marks_by_side = [side and mark for side in (is_own, post.is_enemy) for mark in marks]
    return [is_own, post.is_enemy, is_officer, strength, *special, *marks_by_side]


RELATIONS = _number_relations()  # [meeting, the mover's arm, code]
NUM_RELATIONS = int(RELATIONS.max()) + 1
OWN_ARMS = np.array([0 if post.is_enemy else post.arm for post in _POSTS])  # [code]
AS_MOVER = np.array([_as_mover(post) for post in _POSTS], np.float32)  # [code, fact]
# [code, fact]: what one post adds to its board's counts. The first two are each side's pieces.
TALLIES = np.array([_tally(post) for post in _POSTS], np.float32)
