"""Who reaches each post, what would follow a fight there, and the odds of one: for the features.

A count for each arm is packed into one word a post, so that a piece adds itself in one step.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.integers import choose, lowest
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    add_up,
    convert,
    load,
    maximum,
    packed,
    repeated,
    store,
    unpacked,
    where,
)
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK, bits_between
from hiddenranks.envs.jit.structs import NOBODY, Float, Int64, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, STATIONARY
from hiddenranks.envs.junqi.beliefs.odds import CHANCES
from hiddenranks.envs.junqi.board import (
    CAMP,
    COLUMN,
    DIRECTIONS,
    HEADQUARTERS,
    MOST_POSTS,
    OFF_BOARD,
    RAIL_TOURS,
    RAILS,
    ROW,
    STEPS,
    TERRAIN,
    TOUR_LENGTHS,
    UNLINKED,
)
from hiddenranks.envs.junqi.observations import guesses
from hiddenranks.envs.junqi.observations.guesses import RANKED, Guesses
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
from hiddenranks.envs.junqi.state import REVEALED, ByPost, Public, Seat

# Bytes of `foes`, the first two by arm: enemies that surely can attack there, the chances of the
# others in _PARTS, how many those others are, and how many there are in all.
_SURE, _LIKELY, _UNSURE, _CROWD, _PARTS = -ROCK, 3 - ROCK, 6, 7, 20
# Half-bytes of `friends`, all by arm: our ranked pieces that can move there, our revealed ones that
# a piece there would back up, and the revealed enemies that it could attack.
_MOVERS, _WARDS, _TARGETS = -ROCK, 3 - ROCK, 6 - ROCK
_OURS = (1 << 4 * (_TARGETS + ROCK)) - 1

# _AT_LEAST_ONE[enemies, the sum of their chances]
_each = np.arange(256) / _PARTS / np.maximum(np.arange(16), 1)[:, None]
_AT_LEAST_ONE = (1 - np.maximum(1 - _each, 0) ** np.arange(16)[:, None]).astype(np.float32)
_CERTAIN = 255  # No real sum is so high.
_AT_LEAST_ONE[:, _CERTAIN] = 1

# Tables stand in for tests where the compiler would branch, and the processor often guess wrong.
_ANY = np.minimum(np.arange(16.0), 1)  # by a count

# _BY_ROAD[board, direction, post]: all ones where it has a link that way, and no railway.
_roads = UNLINKED == 0
_roads[:, :4] &= RAILS.swapaxes(1, 2) == NOBODY
_BY_ROAD = -_roads.astype(np.int8)

ASIDE = 4  # any direction but the four of the railways
KIND_LANES, _ARM_LANES = 16, PAPER + 1
RANKS = np.array([(kind - ENGINEER) * (RANKED >> kind & 1) for kind in range(KIND_LANES)], float)


class Tactics(Record):
    foes: Annotated[Array, np.int64, MOST_POSTS]
    friends: Annotated[Array, np.int64, MOST_POSTS]
    # What the piece on a post adds to each, where it reaches.
    as_foe: Annotated[Array, np.int64, MOST_POSTS]
    as_friend: Annotated[Array, np.int64, MOST_POSTS]
    # [direction, post]: the first piece by rail that way, or OFF_BOARD.
    next_piece: Annotated[Array, np.int16, 4, MOST_POSTS]
    occupied: ByPost
    prior: Annotated[Array, np.float32, KIND_LANES]  # the seat's, padded
    guesses: Guesses
    movers: Float  # enemy pieces that can move


class Departure(Record):
    """A piece that leaves its post. Whoever stands behind it on a railway can then follow it."""

    source: Int64
    adds: Int64
    foes: Annotated[Array, np.int64, ASIDE + 1]  # by the direction of its move
    friends: Annotated[Array, np.int64, ASIDE + 1]


class Attack(Record):
    """Chances, but for `rank`: the target's mean one, from 0 for an engineer to 1."""

    win: Float
    loss: Float
    flag: Float
    mine: Float
    rank: Float
    menace: Float  # that the target can beat a revealed piece of ours


class _KindProbs(Record):
    by_kind: Annotated[Array, np.float32, KIND_LANES]


class _FoeClasses(Record):
    """What an enemy adds to `foes`, and its chance of being able to move, by its two classes."""

    adds: Annotated[Array, np.int64, guesses.ARM_CLASSES * guesses.KIND_CLASSES]
    mobile: Annotated[Array, np.float64, guesses.ARM_CLASSES * guesses.KIND_CLASSES]


class _Padded(Record):
    """With a block to spare on both sides."""

    as_foe: Annotated[Array, np.int64, MOST_POSTS + 2 * BLOCK]
    as_friend: Annotated[Array, np.int64, MOST_POSTS + 2 * BLOCK]


_FOE_CLASSES, _PADDED = map(dtype_of, (_FoeClasses, _Padded))
TACTICS, DEPARTURE, ATTACK, _KIND_PROBS = map(dtype_of, (Tactics, Departure, Attack, _KindProbs))
# PADDED_CHANCES[conditions, arms, attacker, win or loss, defender], padded to whole vectors
PADDED_CHANCES = np.ascontiguousarray(
    np.pad(CHANCES.swapaxes(3, 4), [(0, 0)] * 4 + [(0, 16 - KINDS)])
)


@kernel
def survey(public: Public, me: Seat, out: Tactics) -> None:
    """A piece counts at each post that it would reach, engineers' corners apart, were it empty."""
    nothing, nowhere = repeated(0, np.int64, BLOCK), repeated(OFF_BOARD, np.int16, BLOCK)
    for start in range(0, public.rules.posts, BLOCK):
        store(out.as_foe, start, nothing)
        for direction in range(4):
            store(out.next_piece[direction], start, nowhere)
        store(out.occupied, start, load(me.kind, start, BLOCK) | load(me.enemy, start, BLOCK))
    out.foes[OFF_BOARD] = out.friends[OFF_BOARD] = 0
    out.as_foe[OFF_BOARD] = out.as_friend[OFF_BOARD] = 0
    out.occupied[OFF_BOARD] = True  # Nothing passes from one line of a tour to the next.
    for kind in range(KIND_LANES):
        out.prior[kind] = me.prior[min(kind, FLAG)]
    guesses.classify(public, me, out.guesses)
    _add_foes(public, me, out)
    _add_friends(public, me, out)
    _spread_by_road(public, out)
    _spread_by_rail(public.rules.board, out)


@inline
def _add_foes(public: Public, me: Seat, out: Tactics) -> None:
    board = public.rules.board
    guessed = out.guesses
    by_class = scratch(_FOE_CLASSES)
    by_class.adds.fill(NOBODY)
    movers = np.float32(0)
    for word in range(words(public)):
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM)
        while enemies:
            post = 64 * word + lowest(enemies)
            enemies = without_lowest(enemies)
            kind_class = guessed.kind_class[post]
            each = guessed.arm_class[post] * guesses.KIND_CLASSES + kind_class
            if by_class.adds[each] == NOBODY:
                guesses.guess_arm(public, me, guessed, post)
                by_class.mobile[each] = 1 - guessed.flag[kind_class] - guessed.mine[kind_class]
                by_class.adds[each] = _as_foe(me, guessed, post, by_class.mobile[each])
            if TERRAIN[board, post] == HEADQUARTERS:
                continue
            out.as_foe[post] = by_class.adds[each]
            if by_class.mobile[each] == 1:  # The same sum, without two slow conversions.
                movers += np.float32(1)
            else:
                movers = np.float32(movers + by_class.mobile[each])
    out.movers = float(movers)


@inline
def _add_friends(public: Public, me: Seat, out: Tactics) -> None:
    """Our ranked pieces, and the revealed enemies that ours might go after."""
    for start in range(0, public.rules.posts, BLOCK):
        terrain = load(TERRAIN[public.rules.board], start, BLOCK)
        kinds = load(me.kind, start, BLOCK)
        ranked = (kinds != 0) & (kinds <= MARSHAL)
        mover = ranked & (terrain != HEADQUARTERS)
        ward = ranked & (terrain != CAMP) & (load(me.marks, start, BLOCK) & REVEALED != 0)
        enemy = load(me.enemy, start, BLOCK)
        target = (enemy != 0) & (enemy != HIDDEN_ARM) & (terrain != CAMP)
        target &= load(me.suspects, start, BLOCK) & RANKED != 0
        roles = convert(mover, np.int32) | convert(ward, np.int32) << 4 * (_WARDS - _MOVERS)
        roles |= convert(target, np.int32) << 4 * (_TARGETS - _MOVERS)
        arms = where(target, enemy, maximum(load(me.arm, start, BLOCK), ROCK))
        shifts = convert(4 * (_MOVERS + arms), np.int64)
        store(out.as_friend, start, convert(roles, np.int64) << shifts)


@inline
def _as_foe(me: Seat, guessed: Guesses, post: int, mobile: float) -> int:
    arms = convert(load(guessed.arms[guessed.arm_class[post]].of, 0, _ARM_LANES), np.float64)
    parts = convert(convert(_PARTS * mobile * arms + 0.5, np.int32), np.int8)
    unsure, sure = (
        packed(parts) << 8 * _LIKELY | 1 << 8 * _UNSURE,
        1 << 8 * (_SURE + me.enemy[post]),
    )
    adds = choose((mobile > 0.99) & (me.enemy[post] != HIDDEN_ARM), sure, unsure)
    return choose(mobile < 0.01, 0, adds | 1 << 8 * _CROWD)


@inline
def _spread_by_road(public: Public, out: Tactics) -> None:
    """Each post gathers from its neighbours, which is the same since roads run both ways."""
    board = public.rules.board
    padded = scratch(_PADDED)
    for start in range(0, public.rules.posts, BLOCK):
        store(padded.as_foe, BLOCK + start, load(out.as_foe, start, BLOCK))
        store(padded.as_friend, BLOCK + start, load(out.as_friend, start, BLOCK))
    for start in range(0, public.rules.posts, BLOCK):
        foes = friends = repeated(0, np.int64, BLOCK)
        for direction in range(len(DIRECTIONS)):
            by_road = convert(load(_BY_ROAD[board, direction], start, BLOCK), np.int64)
            there = BLOCK + start + STEPS[board, direction]
            foes += load(padded.as_foe, there, BLOCK) & by_road
            friends += load(padded.as_friend, there, BLOCK) & by_road
        store(out.foes, start, foes)
        store(out.friends, start, friends)


@inline
def _spread_by_rail(board: int, out: Tactics) -> None:
    """Go along each line both ways. The last piece passed reaches every post up to the next."""
    for direction in range(4):
        passed, behind = OFF_BOARD, out.next_piece[direction ^ 1]
        for post in RAIL_TOURS[board, direction, : TOUR_LENGTHS[board, direction]]:
            out.foes[post] += out.as_foe[passed]
            out.friends[post] += out.as_friend[passed]
            behind[post] = passed
            passed = choose(out.occupied[post], post, passed)


@inline
def depart(public: Public, me: Seat, maps: Tactics, source: int, out: Departure) -> None:
    out.source, out.adds = source, maps.as_friend[source]
    for direction in range(4):
        by_rail = RAILS[public.rules.board, source, direction] != NOBODY
        behind = choose(by_rail, maps.next_piece[direction ^ 1, source], OFF_BOARD)
        out.foes[direction] = maps.as_foe[behind]
        out.friends[direction] = maps.as_friend[behind] & _OURS
    out.foes[ASIDE] = out.friends[ASIDE] = 0


@inline
def heading(rows: int, columns: int) -> int:
    """The direction of a move by so many rows and columns, or ASIDE."""
    return choose(columns == 0, rows > 0, choose(rows == 0, 2 + (columns > 0), ASIDE))


@inline
def arrive(public: Public, maps: Tactics, left: Departure, target: int) -> tuple[int, int]:
    """`foes` and `friends` at `target`, once our piece has moved there."""
    board = public.rules.board
    rows = ROW[board, target] - ROW[board, left.source]
    columns = COLUMN[board, target] - COLUMN[board, left.source]
    direction = heading(rows, columns)
    # Round a corner, an engineer was never counted. In line with it but blocked, it may not be.
    friends, linked = maps.friends[target], abs(rows) + abs(columns) <= 2
    present = friends | friends >> 1 | friends >> 2 | friends >> 3
    friends -= (linked | (direction != ASIDE)) * (left.adds & present)
    return maps.foes[target] + left.foes[direction], friends + left.friends[direction]


@inline
def risk(foes: int, arm: int) -> float:
    """The chance that an enemy of this arm is among `foes`."""
    parts = choose(foes >> 8 * (_SURE + arm) & 255, _CERTAIN, foes >> 8 * (_LIKELY + arm) & 255)
    return np.float64(_AT_LEAST_ONE[foes >> 8 * _UNSURE & 15, parts])


@inline
def crowd(foes: int) -> int:
    """How many enemies there are in `foes`."""
    return foes >> 8 * _CROWD


@inline
def has_mover(friends: int, arm: int) -> bool:
    return friends >> 4 * (_MOVERS + arm) & 15 != 0


@inline
def have_movers(friends: Lanes, arms: Lanes) -> int:
    """`has_mover` for many posts, as bits."""
    return packed(friends >> convert(4 * (_MOVERS + arms), np.int64) & 15 != 0)


@inline
def _avenged(friends: int, arm: int) -> float:
    """`has_mover`, as 0 or 1."""
    return float(_ANY[friends >> 4 * (_MOVERS + arm) & 15])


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
    by_own_arm = risk(foes, arm)
    outranked = by_own_arm * (MARSHAL - min(kind, MARSHAL)) / MARSHAL
    if public.rules.arms == 1:
        return outranked * (1 - 0.5 * _avenged(friends, arm))
    third = by_own_arm * (1 - _avenged(friends, predator) * (1 - risk(foes, prey)))
    by_arms = risk(foes, predator) * (1 - _avenged(friends, prey) * (1 - third))
    return max(by_arms, 0.5 * outranked * (1 - _avenged(friends, predator)))


@kernel
def weigh(public: Public, me: Seat, maps: Tactics, source: int, target: int, out: Attack) -> None:
    guessed, kind_probs = maps.guesses, scratch(_KIND_PROBS).by_kind
    arms, kind_class = guessed.arms[guessed.arm_class[target]], guessed.kind_class[target]
    out.flag, out.mine = guessed.flag[kind_class], guessed.mine[kind_class]
    movers = unpacked(me.suspects[target] & ANY_KIND & ~STATIONARY, KIND_LANES)
    weights = convert(where(movers, load(maps.prior, 0, KIND_LANES), 0), np.float64)
    each = (1 - out.flag - out.mine) / add_up(1e-9, weights)
    ranks = add_up(1e-9, weights * load(RANKS, 0, KIND_LANES))
    out.rank = ranks * each / (MARSHAL - ENGINEER)
    probs = where(unpacked(1 << FLAG, KIND_LANES), out.flag, convert(weights * each, np.float32))
    store(kind_probs, 0, where(unpacked(1 << MINE, KIND_LANES), out.mine, probs))
    win = loss = menace = 0.0
    for arm in range(ROCK, PAPER + 1):
        against = seat.arm_against(me.arm[source], arm)
        chances = PADDED_CHANCES[seat.fight_conditions(public), against, me.kind[source]]
        win += arms.of[arm] * dot(kind_probs, chances[0], KIND_LANES)
        loss += arms.of[arm] * dot(kind_probs, chances[1], KIND_LANES)
        menace += arms.of[arm] * _ANY[maps.friends[target] >> 4 * (_WARDS + seat.prey(arm)) & 15]
    out.win, out.loss, out.menace = win, loss, menace
