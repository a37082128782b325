"""Who reaches each post, what would follow a fight there, and the odds of one: for the features.

A count for each arm is packed into one word a post, so that a piece adds itself in one step.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY, Float, Int64, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, OFFICERS, STATIONARY
from hiddenranks.envs.junqi.beliefs.odds import CHANCES
from hiddenranks.envs.junqi.board import (
    CAMP,
    COLUMN,
    HEADQUARTERS,
    MOST_POSTS,
    NEIGHBOURS,
    RAILS,
    RAILWAY,
    ROW,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import (
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MARSHAL,
    MINE,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi.rules.moves import words
from hiddenranks.envs.junqi.state import REVEALED, Public, Seat

# Bytes of `foes`, the first two by arm: enemies that surely can attack there, the chances of the
# others in _PARTS, and how many those others are.
_SURE, _LIKELY, _UNSURE, _PARTS = -ROCK, 3 - ROCK, 6, 20
# Half-bytes of `friends`, all by arm: our ranked pieces that can move there, our revealed ones that
# a piece there would back up, and the revealed enemies that it could attack.
_MOVERS, _WARDS, _TARGETS = -ROCK, 3 - ROCK, 6 - ROCK

# _AT_LEAST_ONE[enemies, the sum of their chances]
_each = np.arange(256) / _PARTS / np.maximum(np.arange(16), 1)[:, None]
_AT_LEAST_ONE = (1 - np.maximum(1 - _each, 0) ** np.arange(16)[:, None]).astype(np.float32)


class Tactics(Record):
    foes: Annotated[Array, np.int64, MOST_POSTS]
    friends: Annotated[Array, np.int64, MOST_POSTS]
    adds: Annotated[Array, np.int64, MOST_POSTS]  # what the piece on a post adds where it reaches
    flag_share: Float  # of the enemy pieces that may be flags, and are not sure to be
    mine_share: Float  # likewise, of those that are no flags
    movers: Float  # enemy pieces that can move
    suspected_flags: Int64


class Departure(Record):
    """A piece that leaves its post. Whoever stands behind it on a railway can then follow it."""

    source: Int64
    adds: Int64
    foes: Annotated[Array, np.int64, 5]  # by the direction of its move; the last is for any other
    friends: Annotated[Array, np.int64, 5]


class Attack(Record):
    """Chances, but for `rank`: the target's mean one, from 0 for an engineer to 1."""

    win: Float
    loss: Float
    flag: Float
    mine: Float
    rank: Float
    menace: Float  # that the target can beat a revealed piece of ours


class _KindProbs(Record):
    by_kind: Annotated[Array, np.float32, 16]


TACTICS, DEPARTURE, ATTACK, _KIND_PROBS = map(dtype_of, (Tactics, Departure, Attack, _KindProbs))
# _CHANCES[conditions, arms, attacker, win or loss, defender], padded to whole vectors
_CHANCES = np.ascontiguousarray(np.pad(CHANCES.swapaxes(3, 4), [(0, 0)] * 4 + [(0, 16 - KINDS)]))


@kernel
def survey(public: Public, me: Seat, out: Tactics) -> None:
    board = public.rules.board
    for post in range(public.rules.posts):
        out.foes[post] = out.friends[post] = 0
    _share_out(public, me, out)
    out.movers = 0
    for word in range(words(public)):
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM)
        while enemies:
            post, enemies = 64 * word + lowest(enemies), without_lowest(enemies)
            out.adds[post] = _as_foe(public, me, out, post)
            _spread(board, me, post, out.foes, out.adds[post])
            ranked = me.suspects[post] & (OFFICERS | 1 << ENGINEER)
            if me.enemy[post] != HIDDEN_ARM and ranked and TERRAIN[board, post] != CAMP:
                _spread(board, me, post, out.friends, 1 << 4 * (_TARGETS + me.enemy[post]))
        ours = bits_between(me.kind, word, ENGINEER, FLAG)
        while ours:
            post, ours = 64 * word + lowest(ours), without_lowest(ours)
            ranked, terrain, arm = me.kind[post] <= MARSHAL, TERRAIN[board, post], me.arm[post]
            ward = me.marks[post] & REVEALED != 0 and terrain != CAMP
            adds = (terrain != HEADQUARTERS) << 4 * (_MOVERS + arm) | ward << 4 * (_WARDS + arm)
            out.adds[post] = adds * ranked
            _spread(board, me, post, out.friends, out.adds[post])


@kernel
def _share_out(public: Public, me: Seat, out: Tactics) -> None:
    """The flags and mines thought to be left are shared among the pieces that may be them."""
    sure_flags = sure_mines = flags = mines = both = 0
    for post in range(public.rules.posts):
        kinds = me.suspects[post] & ANY_KIND
        sure_flags += kinds == 1 << FLAG
        sure_mines += kinds == 1 << MINE
        flags += has(kinds, FLAG)
        mines += has(kinds, MINE)
        both += has(kinds, FLAG) & has(kinds, MINE)
    out.suspected_flags = flags
    flags_left = max(me.alive[FLAG], 1.0) - sure_flags
    out.flag_share = min(max(flags_left / max(flags - sure_flags, 1), 0.02), 0.98)
    room = max(mines - sure_mines - out.flag_share * both, 1.0)
    out.mine_share = min(max((me.alive[MINE] - sure_mines) / room, 0.05), 0.95)


@inline
def _stationary(me: Seat, maps: Tactics, post: int) -> tuple[float, float]:
    """An enemy piece's chances of being a flag and a mine."""
    kinds = me.suspects[post] & ANY_KIND
    flag = 1.0 if kinds == 1 << FLAG else maps.flag_share * has(kinds, FLAG)
    if not has(kinds, MINE):
        return flag, 0.0
    if not kinds & (OFFICERS | 1 << ENGINEER):
        return flag, 1 - flag
    if me.victim[post]:  # A mine would always have won, an officer about half of the time.
        return flag, 2 * maps.mine_share / (1 + maps.mine_share)
    return flag, (1 - flag) * maps.mine_share


@inline
def _as_foe(public: Public, me: Seat, maps: Tactics, post: int) -> int:
    flag, mine = _stationary(me, maps, post)
    mobile = (1 - flag - mine) * (TERRAIN[public.rules.board, post] != HEADQUARTERS)
    maps.movers += mobile
    if mobile < 0.01:
        return 0
    if mobile > 0.99 and me.enemy[post] != HIDDEN_ARM:
        return 1 << 8 * (_SURE + int(me.enemy[post]))
    arms, adds = scratch(knowledge.ARMS), 1 << 8 * _UNSURE
    knowledge.guess_arm(public, me, post, arms)
    for arm in range(ROCK, PAPER + 1):
        adds |= int(_PARTS * mobile * arms.of[arm] + 0.5) << 8 * (_LIKELY + arm)
    return adds


@inline
def _spread(board: int, me: Seat, post: int, counts: Array, adds: int) -> None:
    """Add to each post that a piece here would reach, engineers' corners apart, were it empty."""
    if not adds:
        return
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        counts[there] += adds
    if TERRAIN[board, post] == RAILWAY:
        for direction in range(4):
            there = RAILS[board, post, direction]
            while there != NOBODY and seat.is_empty(me, there):
                there = RAILS[board, there, direction]
                if there != NOBODY:
                    counts[there] += adds


@inline
def depart(public: Public, me: Seat, maps: Tactics, source: int, out: Departure) -> None:
    board = public.rules.board
    out.source, out.adds = source, maps.adds[source]
    for direction in range(5):
        out.foes[direction] = out.friends[direction] = 0
    if TERRAIN[board, source] == RAILWAY:
        for direction in range(4):
            behind = RAILS[board, source, direction ^ 1]
            while behind != NOBODY and seat.is_empty(me, behind):
                behind = RAILS[board, behind, direction ^ 1]
            if behind != NOBODY and RAILS[board, source, direction] != NOBODY:
                out.foes[direction] = maps.adds[behind] * (me.enemy[behind] != 0)
                out.friends[direction] = maps.adds[behind] * (me.enemy[behind] == 0)


@inline
def arrive(public: Public, maps: Tactics, left: Departure, target: int) -> tuple[int, int]:
    """`foes` and `friends` at `target`, once our piece has moved there."""
    board = public.rules.board
    rows = ROW[board, target] - ROW[board, left.source]
    columns = COLUMN[board, target] - COLUMN[board, left.source]
    direction = (rows > 0) + 0 if columns == 0 else 2 + (columns > 0) if rows == 0 else 4
    # Round a corner, an engineer was never counted. In line with it but blocked, it may not be.
    friends, linked = maps.friends[target], abs(rows) + abs(columns) <= 2
    present = friends | friends >> 1 | friends >> 2 | friends >> 3
    friends -= (linked | (direction < 4)) * (left.adds & present)
    return maps.foes[target] + left.foes[direction], friends + left.friends[direction]


@inline
def risk(foes: int, arm: int) -> float:
    """The chance that an enemy of this arm is among `foes`."""
    unsure = _AT_LEAST_ONE[foes >> 8 * _UNSURE & 15, foes >> 8 * (_LIKELY + arm) & 255]
    return 1.0 if foes >> 8 * (_SURE + arm) & 255 else float(unsure)


@inline
def crowd(foes: int) -> int:
    """How many enemies there are in `foes`."""
    return (foes & 255) + (foes >> 8 & 255) + (foes >> 16 & 255) + (foes >> 8 * _UNSURE & 15)


@inline
def has_mover(friends: int, arm: int) -> bool:
    return friends >> 4 * (_MOVERS + arm) & 15 != 0


@inline
def has_ward(friends: int, arm: int) -> bool:
    return friends >> 4 * (_WARDS + arm) & 15 != 0


@inline
def has_target(friends: int, arm: int) -> bool:
    return friends >> 4 * (_TARGETS + arm) & 15 != 0


@inline
def exposure(public: Public, foes: int, friends: int, arm: int, kind: int) -> float:
    """The pieces that we can expect to be down, as each side in turn avenges a piece of ours."""
    prey, predator = seat.prey(arm), seat.predator(arm)
    outranked = risk(foes, arm) * (MARSHAL - min(kind, MARSHAL)) / MARSHAL
    if public.rules.arms == 1:
        return outranked * (1 - 0.5 * has_mover(friends, arm))
    third = risk(foes, arm) * (1 - has_mover(friends, predator) * (1 - risk(foes, prey)))
    by_arms = risk(foes, predator) * (1 - has_mover(friends, prey) * (1 - third))
    return max(by_arms, 0.5 * outranked * (not has_mover(friends, predator)))


@kernel
def weigh(public: Public, me: Seat, maps: Tactics, source: int, target: int, out: Attack) -> None:
    arms, kinds = scratch(knowledge.ARMS), me.suspects[target] & ANY_KIND
    knowledge.guess_arm(public, me, target, arms)
    out.flag, out.mine = _stationary(me, maps, target)
    total = ranks = 1e-9
    movers = kinds & ~STATIONARY
    while movers:
        kind, movers = lowest(movers), without_lowest(movers)
        total += me.prior[kind]
        ranks += me.prior[kind] * (kind <= MARSHAL) * (kind - ENGINEER)
    each, kind_probs = (1 - out.flag - out.mine) / total, scratch(_KIND_PROBS).by_kind
    for kind in range(len(kind_probs)):
        kind_probs[kind] = me.prior[min(kind, FLAG)] * has(kinds, kind) * each
    kind_probs[FLAG], kind_probs[MINE] = out.flag, out.mine
    out.rank = ranks * each / (MARSHAL - ENGINEER)
    win = loss = menace = 0.0
    for arm in range(ROCK, PAPER + 1):
        against = seat.arm_against(me.arm[source], arm)
        chances = _CHANCES[seat.fight_conditions(public), against, me.kind[source]]
        win += arms.of[arm] * dot(kind_probs, chances[0], len(kind_probs))
        loss += arms.of[arm] * dot(kind_probs, chances[1], len(kind_probs))
        menace += arms.of[arm] * has_ward(maps.friends[target], seat.prey(arm))
    out.win, out.loss, out.menace = win, loss, menace
