"""J5, J6 and J13: which pieces can move, and where. A side's own record decides both."""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import shift_down
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import ACTION_WORDS, NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import (
    CAMP,
    CAMPS,
    DIRECTIONS,
    HEADQUARTERS_POSTS,
    LINKED,
    MOST_POSTS,
    NEIGHBOURS,
    RAILS,
    RAILWAY,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, FLAG, HIDDEN_ARM, MOBILE_FLAG, ROCK
from hiddenranks.envs.junqi.state import Public, Seat


class Posts(Record):
    """Room for some posts, as a set and as a list."""

    bits: Annotated[Array, np.int64, ACTION_WORDS]
    list: Annotated[Array, np.int16, MOST_POSTS]


POSTS = dtype_of(Posts)
_STEPS = np.array(DIRECTIONS)


@kernel
def words(public: Public) -> int:
    """How many words a set of this board's posts takes."""
    return (public.rules.posts + 63) >> 6


@kernel
def add_movable(public: Public, me: Seat, found: Array) -> None:
    """Add the pieces with a legal move. Every move starts with a link, so one link decides it."""
    board, width = public.rules.board, public.rules.width
    last_kind = MOBILE_FLAG if seat.odd_round(public) else BOMB
    before, here = 0, _enterable(me, board, 0)
    for word in range(words(public)):
        after = _enterable(me, board, min(word + 1, ACTION_WORDS - 1))
        free = 0
        for direction in range(len(_STEPS)):
            rows, columns = _STEPS[direction, 0], _STEPS[direction, 1]
            beside = _window(before, here, after, rows, rows * width + columns)
            free |= LINKED[board, direction, word] & beside
        movers = bits_between(me.kind, word, ENGINEER, last_kind)
        found[word] |= movers & free & ~HEADQUARTERS_POSTS[board, word]
        before, here = here, after


@kernel
def _enterable(me: Seat, board: int, word: int) -> int:
    sheltered = bits_between(me.enemy, word, ROCK, HIDDEN_ARM) & CAMPS[board, word]
    return int(~(bits_between(me.kind, word, ENGINEER, FLAG) | sheltered))


@inline
def _window(before: int, here: int, after: int, rows: int, step: int) -> int:
    """Bit i tells of the post `step` after post i of the word `here`."""
    if rows > 0 or (rows == 0 and step > 0):
        return shift_down(here, step) | after << (64 - step)
    return here << -step | shift_down(before, 64 + step)


@kernel
def add_destinations(public: Public, me: Seat, post: int, found: Array) -> None:
    """Add to the empty set `found` where the movable piece on `post` can go."""
    board = public.rules.board
    if TERRAIN[board, post] == RAILWAY:
        if me.kind[post] == ENGINEER:
            _add_railway_network(board, me, post, found)
        else:
            _add_railway_lines(board, me, post, found)
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        sheltered = (me.enemy[there] != 0) & (TERRAIN[board, there] == CAMP)
        bits.add_if(found, there, (me.kind[there] == 0) & ~sheltered)


@kernel
def _add_railway_lines(board: int, me: Seat, post: int, found: Array) -> None:
    for direction in range(4):
        there = RAILS[board, post, direction]
        while there != NOBODY and not me.kind[there]:
            bits.add(found, there)
            if me.enemy[there]:
                break
            there = RAILS[board, there, direction]


@kernel
def _add_railway_network(board: int, me: Seat, post: int, found: Array) -> None:
    waiting = scratch(POSTS).list
    waiting[0], left = post, 1
    while left:
        left -= 1
        here = waiting[left]
        for there in RAILS[board, here]:
            if there != NOBODY and not me.kind[there] and not bits.contains(found, there):
                bits.add(found, there)
                if not me.enemy[there]:
                    waiting[left] = there
                    left += 1


@kernel
def list_destinations(public: Public, me: Seat, post: int, out: Posts) -> int:
    """Fill `out.list` with where the movable piece on `post` can go, and return how many."""
    bits.clear(out.bits)
    add_destinations(public, me, post, out.bits)
    return bits.list_members(out.bits, out.list)
