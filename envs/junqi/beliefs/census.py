"""Drawing an enemy army that fits what one side knows.

Every piece of the starting army is either on the board or in a grave. So a draw is a matching of
those pieces to these places, in which each place gets a piece that it could hold.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth
from hiddenranks.envs.jit.structs import NOBODY, Int64, Record, dtype_of
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, OFFICERS
from hiddenranks.envs.junqi.board import MOST_POSTS
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    HIDDEN_ARM,
    KINDS,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi.state import GRAVE_ARMS, GRAVES, Public, Seat

_PIECES = 64  # A piece is 16 x its arm + its kind, so a set of pieces is one word.
_ANY_ARM = 0b111 << ROCK
_SWAPS = 16  # tried for each place, to even the draw out


class Census(Record):
    """By place, in a random order."""

    places: Int64
    post: Annotated[Array, np.int16, MOST_POSTS]  # or NOBODY less the grave's number
    kinds: Annotated[Array, np.int16, MOST_POSTS]
    arms: Annotated[Array, np.int8, MOST_POSTS]
    allowed: Annotated[Array, np.int64, MOST_POSTS]
    piece: Annotated[Array, np.int8, MOST_POSTS]  # 0 until it is matched
    # By piece.
    spare: Annotated[Array, np.int16, _PIECES]
    via: Annotated[Array, np.int16, _PIECES]
    unplaced: Int64  # the pieces with a spare


CENSUS = dtype_of(Census)


@kernel
def draw(public: Public, me: Seat, key: int, out: Census) -> None:
    """Give each place an arm and a kind in `out.piece`, with as few changes of kind as will do."""
    _list_places(public, me, prng.fold_in(key, 0), out)
    out.unplaced = 0
    for arm in range(ROCK, PAPER + 1):
        for kind in range(KINDS):
            out.spare[arm << 4 | kind] = public.armies[1 - me.side, arm, kind]
            out.unplaced |= (out.spare[arm << 4 | kind] > 0) << (arm << 4 | kind)
    for steps in range(MARSHAL + 1):
        if steps and not out.unplaced:
            break
        for place in range(out.places):
            out.allowed[place] = _allowed(public, me, out, place, steps)
        for place in range(out.places):
            if not out.piece[place]:
                _match(out, place, prng.fold_in(key, 1 + place))
    for place in range(out.places):
        out.allowed[place] = _allowed(public, me, out, place, 0)
    _shuffle(out, prng.fold_in(key, -1))
    for place in range(out.places):
        arm, kind = out.piece[place] >> 4, out.piece[place] & 15
        if not arm:  # Only in a game played on from an earlier draw, whose history is made up.
            arm, kind = lowest(out.arms[place]), lowest(out.kinds[place])
        out.piece[place] = arm << 4 | _nearest(out.kinds[place], kind)


@kernel
def _list_places(public: Public, me: Seat, key: int, out: Census) -> None:
    out.places = 0
    for post in range(public.rules.posts):
        if me.enemy[post]:
            arms = _ANY_ARM if me.enemy[post] == HIDDEN_ARM else 1 << me.enemy[post]
            # Without the kinds that it could only have been made into: those are no starting piece.
            _add_place(out, post, arms, me.suspects[post] & ANY_KIND, key)
    for dead in range(me.enemies_at_start - me.enemy_count):
        grave = int(me.graves[dead]) if dead < GRAVES else 0
        grave = grave if grave else -1
        _add_place(out, NOBODY - dead, grave >> GRAVE_ARMS & _ANY_ARM, grave << 1 & ANY_KIND, key)


@kernel
def _add_place(out: Census, post: int, arms: int, kinds: int, key: int) -> None:
    last = out.places
    at = prng.randint(prng.fold_in(key, last), last + 1)
    out.post[last], out.arms[last], out.kinds[last] = out.post[at], out.arms[at], out.kinds[at]
    out.post[at], out.arms[at], out.kinds[at] = post, arms, kinds
    out.piece[last] = 0
    out.places += 1


@kernel
def _allowed(public: Public, me: Seat, census: Census, place: int, steps: int) -> int:
    """The starting pieces that could be on a place now, after so many changes of rank or kind."""
    pieces = 0
    for arm in range(ROCK, PAPER + 1):
        kinds = census.kinds[place] * bits.has(census.arms[place], arm)
        pieces |= (_origins(public, me, arm, kinds, steps) if steps else kinds) << (arm << 4)
    return pieces


@kernel
def _origins(public: Public, me: Seat, arm: int, kinds: int, steps: int) -> int:
    rules, made = public.rules, kinds & (1 << BOMB | 1 << MINE | 1 << MOBILE_FLAG)
    won = me.enemy_wins[arm] > 0
    rises = won and (rules.promotion or rules.counter_promotion or rules.veteran_promotion)
    for step in range(steps):
        ranks = kinds & OFFICERS
        kinds |= ((ranks >> 1) * rises | (ranks << 1) * rules.demotion) & OFFICERS
        if made and won and rules.conversion:
            kinds |= 1 << max(MARSHAL - step, ENGINEER)
        if bits.has(made, BOMB) and rules.last_stand and knowledge.arm_may_lack_flags(public, me):
            kinds |= 2 << ENGINEER + step & OFFICERS
    return kinds


@kernel
def _match(census: Census, place: int, key: int) -> None:
    """Find a piece for a place, moving others along a shortest chain if need be."""
    reached = census.allowed[place]
    _point(census, reached, place)
    while not reached & census.unplaced:
        before = reached
        for other in range(census.places):
            if census.piece[other] and bits.has(before, census.piece[other]):
                _point(census, census.allowed[other] & ~reached, other)
                reached |= census.allowed[other]
        if reached == before:
            return
    free = reached & census.unplaced
    piece = nth(free, prng.randint(key, count(free)))
    census.spare[piece] -= 1
    census.unplaced ^= (census.spare[piece] == 0) << piece
    while piece:
        taker = census.via[piece]
        census.piece[taker], piece = piece, int(census.piece[taker])


@kernel
def _point(census: Census, pieces: int, place: int) -> None:
    while pieces:
        census.via[lowest(pieces)] = place
        pieces = bits.without_lowest(pieces)


@kernel
def _shuffle(census: Census, key: int) -> None:
    """Random swaps that keep both places content, which tend to a uniform matching."""
    pieces, allowed = census.piece, census.allowed
    for attempt in range(_SWAPS * census.places):
        subkey = prng.fold_in(key, attempt)
        one, two = prng.randint(subkey, census.places), prng.randint(subkey << 32, census.places)
        first, second = pieces[one], pieces[two]
        swap = bits.has(allowed[one], second) & bits.has(allowed[two], first)
        pieces[one], pieces[two] = (second, first) if swap else (first, second)


@kernel
def _nearest(kinds: int, kind: int) -> int:
    """What a piece that started as `kind` has become, if it is now one of `kinds`."""
    if bits.has(kinds, kind):
        return kind
    if kinds & OFFICERS and kind != ENGINEER:
        for gap in range(1, MARSHAL):
            near = kinds & OFFICERS & (1 << kind + gap | 1 << max(kind - gap, 0))
            if near:
                return lowest(near)
    return MINE if bits.has(kinds, MINE) else BOMB if bits.has(kinds, BOMB) else MOBILE_FLAG
