"""Threats and distances for every post, from what one side knows.

The scripted players use all of it, and the features its distances.
"""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK, bits_between, fill_block, nearer_block
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, STATIONARY
from hiddenranks.envs.junqi.board import (
    CAMP,
    COLUMN,
    HEADQUARTERS,
    HEADQUARTERS_POSTS,
    MOST_POSTS,
    NEIGHBOURS,
    RAILS,
    RAILWAY,
    ROW,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import FLAG, HIDDEN_ARM, MINE, PAPER, ROCK
from hiddenranks.envs.junqi.rules.moves import POSTS, words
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


SURVEY = dtype_of(Survey)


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
    for start in range(0, MOST_POSTS, BLOCK):
        fill_block(out.to_enemy, start, FAR)
        fill_block(out.to_flag, start, FAR)
        fill_block(out.to_home, start, FAR)
    for word in range(words(public)):
        flags = bits_between(me.kind, word, FLAG, FLAG)
        while flags:
            _add_origin(public, out.to_home, 64 * word + lowest(flags))
            flags = without_lowest(flags)
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM)
        while enemies:
            post, enemies = 64 * word + lowest(enemies), without_lowest(enemies)
            suspects = me.suspects[post] & ANY_KIND
            if TERRAIN[public.rules.board, post] != CAMP and suspects != 1 << MINE:
                _add_origin(public, out.to_enemy, post)
            if has(suspects, FLAG):
                _add_origin(public, out.to_flag, post)


@kernel
def aim_at_sitting_targets(public: Public, me: Seat, out: Survey) -> None:
    """Make `to_enemy` count links over empty posts, to enemies that may be unable to step aside."""
    board, queue, queued = public.rules.board, scratch(POSTS).list, 0
    for post in range(public.rules.posts):
        out.to_enemy[post] = FAR
        sitting = TERRAIN[board, post] == HEADQUARTERS or me.suspects[post] & STATIONARY != 0
        if me.enemy[post] and sitting and TERRAIN[board, post] != CAMP:
            out.to_enemy[post], queue[queued] = 0, post
            queued += 1
    done = 0
    while done < queued:
        here = queue[done]
        done += 1
        for there in NEIGHBOURS[board, here]:
            if there != NOBODY and out.to_enemy[there] > out.to_enemy[here] + 1:
                out.to_enemy[there], queue[queued] = out.to_enemy[here] + 1, there
                queued += seat.is_empty(me, there)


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


@inline
def _add_origin(public: Public, distances: Array, post: int) -> None:
    rows, columns = ROW[public.rules.board], COLUMN[public.rules.board]
    for start in range(0, public.rules.posts, 3 * BLOCK):
        for block in range(3):
            nearer_block(distances, start + BLOCK * block, rows, columns, post)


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
