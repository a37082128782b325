"""Threats and distances for every post, from what one side knows.

The scripted players use all of it, and the features its distances.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import load, minimum, packed, repeated, store, where
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK, bits_between, fill_block
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, STATIONARY
from hiddenranks.envs.junqi.board import (
    CAMP,
    HEADQUARTERS,
    HEADQUARTERS_POSTS,
    MOST_POSTS,
    NEIGHBOURS,
    RAILS,
    RAILWAY,
    ROWS,
    SECTORS,
    STEPS,
    TERRAIN,
    UNLINKED,
)
from hiddenranks.envs.junqi.pieces import FLAG, HIDDEN_ARM, MINE, PAPER, ROCK
from hiddenranks.envs.junqi.rules.moves import words
from hiddenranks.envs.junqi.state import ByPost, Public, Seat

FAR = 48  # further than any two posts are apart

# Who can reach a post, relative to one of our arms.
BY_SAME, BY_PREY, BY_PREDATOR, BY_UNKNOWN = range(4)


class Survey(Record):
    """Distances count rows plus columns, and ignore what stands in the way."""

    reach: ByPost  # a bit for each arm, and HIDDEN_ARM, of the enemies one move away
    to_enemy: ByPost  # to one that can be attacked
    to_flag: ByPost  # to a piece suspected of being a flag
    to_home: ByPost  # to one of our flags


class _Origins(Record):
    """For each distance of a `Survey`, the columns in each row that it is measured from."""

    enemies: Annotated[Array, np.int64, ROWS]
    flags: Annotated[Array, np.int64, ROWS]
    homes: Annotated[Array, np.int64, ROWS]


class _Padded(Record):
    """Room for a byte a post, with a block to spare on both sides."""

    bytes: Annotated[Array, np.int8, MOST_POSTS + 2 * BLOCK]


SURVEY, _ORIGINS, _PADDED = map(dtype_of, (Survey, _Origins, _Padded))

# _ALONG_ROW[sector, a set of its five columns]: each column's distance from the nearest of them.
_gaps = abs(np.arange(5 * max(SECTORS)).reshape(-1, 1, 5, 1) - np.arange(BLOCK))
_chosen = np.arange(32)[:, None, None] >> np.arange(5)[:, None] & 1
_ALONG_ROW = np.where(_chosen, _gaps, FAR).min(2).astype(np.int8)


@kernel
def survey(public: Public, me: Seat, out: Survey) -> None:
    board = public.rules.board
    measure(public, me, out)
    for start in range(0, MOST_POSTS, BLOCK):
        fill_block(out.reach, start, 0)
    for word in range(words(public)):
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM) & ~HEADQUARTERS_POSTS[board, word]
        while enemies:
            post, enemies = 64 * word + lowest(enemies), without_lowest(enemies)
            if me.suspects[post] & ANY_KIND & ~STATIONARY:
                _mark_reach(board, me, post, out.reach)


@kernel
def measure(public: Public, me: Seat, out: Survey) -> None:
    """The distances alone."""
    origins, width, terrain = scratch(_ORIGINS), public.rules.width, TERRAIN[public.rules.board]
    for row in range(ROWS):  # A block holds the widest row.
        first = row * width
        suspects = load(me.suspects, first, BLOCK) & ANY_KIND
        enemies = packed(load(me.enemy, first, BLOCK) != 0)
        unsheltered = packed(load(terrain, first, BLOCK) != CAMP)
        origins.enemies[row] = enemies & unsheltered & packed(suspects != 1 << MINE)
        origins.flags[row] = enemies & packed(suspects & 1 << FLAG != 0)
        origins.homes[row] = packed(load(me.kind, first, BLOCK) == FLAG)
    _distance_transform(origins.enemies, width, out.to_enemy)
    _distance_transform(origins.flags, width, out.to_flag)
    _distance_transform(origins.homes, width, out.to_home)


@kernel
def _distance_transform(origins: Array, width: int, out: Array) -> None:
    """Distances along each row, then carried up the board and down again."""
    from_below, nearest = scratch(_PADDED).bytes, repeated(FAR, np.int8, BLOCK)
    for row in range(ROWS - 1, -1, -1):
        nearest, columns = nearest + 1, origins[row]
        for sector in range(len(_ALONG_ROW)):
            if 5 * sector < width:
                along = _ALONG_ROW[sector, columns >> 5 * sector & 31]
                nearest = minimum(nearest, load(along, 0, BLOCK))
        store(from_below, BLOCK * row, nearest)
    for row in range(ROWS):  # Each spills into the next, so they are written in order.
        nearest = minimum(nearest + 1, load(from_below, BLOCK * row, BLOCK))
        store(out, width * row, nearest)


@kernel
def aim_at_sitting_targets(public: Public, me: Seat, out: Survey) -> None:
    """Make `to_enemy` count links over empty posts, to enemies that may be unable to step aside."""
    board, onward = public.rules.board, scratch(_PADDED).bytes
    for start in range(0, len(onward), BLOCK):
        fill_block(onward, start, FAR)
    for start in range(0, public.rules.posts, BLOCK):
        terrain = load(TERRAIN[board], start, BLOCK)
        sitting = (terrain == HEADQUARTERS) | (load(me.suspects, start, BLOCK) & STATIONARY != 0)
        sitting &= (load(me.enemy, start, BLOCK) != 0) & (terrain != CAMP)
        store(out.to_enemy, start, where(sitting, 0, repeated(FAR, np.int8, BLOCK)))
    changed = 1
    while changed:  # Each round takes every path one link further.
        for start in range(0, public.rules.posts, BLOCK):
            links = load(out.to_enemy, start, BLOCK)
            empty = load(me.kind, start, BLOCK) | load(me.enemy, start, BLOCK) == 0
            store(onward, BLOCK + start, where(empty | (links == 0), links + 1, FAR))
        changed = 0
        for start in range(0, public.rules.posts, BLOCK):
            links = before = load(out.to_enemy, start, BLOCK)
            for direction in range(8):
                offered = load(onward, BLOCK + start + STEPS[board, direction], BLOCK)
                links = minimum(links, offered | load(UNLINKED[board, direction], start, BLOCK))
            store(out.to_enemy, start, links)
            changed |= packed(links != before)


@inline
def _mark_reach(board: int, me: Seat, post: int, reach: Array) -> None:
    """Where an enemy piece could attack if it is no engineer, were one of ours to stand there."""
    arm = 1 << me.enemy[post]
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        reach[there] |= arm
    if TERRAIN[board, post] == RAILWAY:
        for direction in range(4):
            there = RAILS[board, post, direction]
            while there != NOBODY:
                reach[there] |= arm
                if not seat.is_empty(me, there):
                    break
                there = RAILS[board, there, direction]


@kernel
def company(public: Public, maps: Survey, post: int, arm: int) -> int:
    """The enemies one move from `post`, as BY_* bits for a piece of ours of this arm."""
    reach = maps.reach[post]
    known = reach >> ROCK & 0b111
    relative = (known | known << PAPER) >> (arm - ROCK) & 0b111
    hidden = BY_SAME if public.rules.arms == 1 else BY_UNKNOWN
    return int(relative | has(reach, HIDDEN_ARM) << hidden)


@kernel
def threats(public: Public, maps: Survey, post: int, arm: int) -> int:
    """`company`, but nothing in a camp, where no piece can be attacked."""
    return company(public, maps, post, arm) * int(TERRAIN[public.rules.board, post] != CAMP)


@kernel
def danger(threatened_by: int) -> float:
    """From 0 to 1: the rough chance of losing to the worst of these threats."""
    uncertain = has(threatened_by, BY_SAME) | has(threatened_by, BY_UNKNOWN)
    return max(2 * has(threatened_by, BY_PREDATOR), int(uncertain)) / 2
