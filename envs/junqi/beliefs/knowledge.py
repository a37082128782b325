"""J19: what public events and a side's own fights leave possible for each enemy piece.

`Seat.suspects` holds the kinds that a piece can be, and the truth is always among `possible`.
Fights give only a floor to a rank, so a promotion never takes a piece outside its suspects.
Beside these proofs a seat keeps running estimates, which only weigh the possibilities.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import entry, inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, RAILS, ROW, TERRAIN
from hiddenranks.envs.junqi.pieces import (
    ARMY,
    BOMB,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    LIEUTENANT,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
    OUTCOMES,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi.rules.moves import words
from hiddenranks.envs.junqi.state import GRAVE_ARMS, GRAVES, MOVED, PASSED, SHOWN, Public, Seat

ANY_KIND = (1 << KINDS) - 2
OFFICERS = (2 << MARSHAL) - (1 << LIEUTENANT)
STATIONARY = 1 << MINE | 1 << FLAG
# Suspects that only J12 or J15 could supply. They stay apart, so that guesses can leave them out.
_MADE_BOMB, _MADE_MINE = 1, 1 << KINDS

_UNLIKELY = 0.02  # the weight of a kind that only a promotion or conversion could supply
# After J4, a third of the posts that could hold a mine do, and half of the headquarters hold flags.
_SET_UP_PRIOR = np.array([*np.maximum(ARMY[:MINE], _UNLIKELY), 10.5, 31.5], np.float32)

# _FOES[conditions, enemy attacks, our arm against theirs, our kind, outcome]: the enemy kinds
# with which a fight ends so.
_FOES = np.stack([OUTCOMES, OUTCOMES[:, [0, 2, 1]].swapaxes(2, 3)], 1)
_FOES = ((_FOES[..., None, :] == np.arange(4)[:, None]) << np.arange(KINDS)).sum(-1) & ANY_KIND


class Arms(Record):
    """A number for each arm, by the arm's own number."""

    of: Annotated[Array, np.float32, PAPER + 1]


ARMS = dtype_of(Arms)


@kernel
def possible(suspects: int) -> int:
    made = (suspects & _MADE_BOMB != 0) << BOMB | (suspects & _MADE_MINE != 0) << MINE
    return suspects & ANY_KIND | made


@entry
def possible_kinds(suspects: int) -> int:
    return possible(suspects)


@kernel
def _narrow(me: Seat, post: int, kinds: int) -> None:
    made = has(kinds, BOMB) * _MADE_BOMB | has(kinds, MINE) * _MADE_MINE
    left = me.suspects[post] & (kinds | made)
    left = left if left else kinds  # A game played on from a drawn army may surprise.
    me.suspects[post] = left if left & ANY_KIND & ~(1 << MOBILE_FLAG) else possible(left)


@kernel
def expect_army(public: Public, me: Seat) -> None:
    """Start the estimates from the enemy's army, and each of its pieces from where it stands."""
    army, present = public.armies[1 - me.side], 0
    for kind in range(ENGINEER, KINDS):
        for arm in range(ROCK, PAPER + 1):
            me.hidden[arm] += army[arm, kind]
            me.alive[kind] += army[arm, kind]
        present |= (me.alive[kind] > 0) << kind
        me.prior[kind] = me.alive[kind] + _UNLIKELY if public.from_position else _SET_UP_PRIOR[kind]
    present |= OFFICERS * (present & OFFICERS != 0)
    for word in range(words(public)):
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM)
        while enemies:
            post, enemies = 64 * word + lowest(enemies), without_lowest(enemies)
            if me.enemy[post] != HIDDEN_ARM:
                me.hidden[me.enemy[post]] -= 1
            if me.marks[post] & MOVED:
                me.suspects[post] = present & ~STATIONARY
            else:
                me.suspects[post] = present & _by_set_up(public, post)


@kernel
def _by_set_up(public: Public, post: int) -> int:
    """J4: the kinds that an enemy piece can be where it was set up."""
    row, kinds = ROW[public.rules.board, post], ANY_KIND
    kinds ^= (TERRAIN[public.rules.board, post] != HEADQUARTERS) << FLAG
    kinds ^= (row > 1) << MINE
    kinds ^= (row == 5) << BOMB
    return ANY_KIND if public.from_position else int(kinds)


@kernel
def note_move(public: Public, me: Seat, source: int, target: int) -> None:
    """The enemy piece on `source` is moving."""
    board = public.rules.board
    rows = ROW[board, target] - ROW[board, source]
    columns = target - source - rows * public.rules.width
    by_camp = (TERRAIN[board, source] == CAMP) | (TERRAIN[board, target] == CAMP)
    movers = ANY_KIND & ~STATIONARY & ~((not seat.odd_round(public)) << MOBILE_FLAG)
    _narrow(me, source, 1 << ENGINEER if (rows != 0) & (columns != 0) & ~by_camp else movers)
    me.marks[source] |= MOVED


@kernel
def note_flag(me: Seat, post: int) -> None:
    me.marks[post] |= SHOWN
    me.suspects[post] = 1 << FLAG


@kernel
def note_arm(me: Seat, post: int, arm: int) -> None:
    """J8."""
    if me.enemy[post] == HIDDEN_ARM:
        me.hidden[arm] -= 1
        if me.marks[post] & PASSED << arm:
            me.bluffs += 1
        elif me.marks[post] >> ROCK & 0b111 * PASSED:
            me.true_passes += 1
    me.enemy[post] = arm


@kernel
def note_passes(public: Public, me: Seat, revealed: int, word: int) -> None:
    """The enemy let these pieces of ours be, though it knows their arms.

    So those that reach them are probably not of the arm that would win. `revealed` is a word of
    posts as the enemy numbers them.
    """
    board = public.rules.board
    while revealed:
        post, revealed = seat.across(public, 64 * word + lowest(revealed)), without_lowest(revealed)
        if TERRAIN[board, post] == CAMP or me.kind[post] > MARSHAL:
            continue
        passed = PASSED << seat.predator(me.arm[post])
        for there in NEIGHBOURS[board, post]:
            if there == NOBODY:
                break
            me.marks[there] |= passed * (me.enemy[there] == HIDDEN_ARM)
        for direction in range(4):
            there = RAILS[board, post, direction]
            while there != NOBODY and seat.is_empty(me, there):
                there = RAILS[board, there, direction]
            if there != NOBODY and me.enemy[there] == HIDDEN_ARM:
                me.marks[there] |= passed


@kernel
def doubt(me: Seat) -> float:
    """From 0 to 1: how little this enemy's passes have turned out to mean."""
    return min((0.3 + 2 * me.bluffs) / (2 + me.true_passes), 1.0)


@inline
def guess_arm(public: Public, me: Seat, post: int, out: Arms) -> None:
    """The chance of each arm for the enemy piece on `post`."""
    total, slight = 0.0, doubt(me)
    for arm in range(ROCK, PAPER + 1):
        weight = max(me.hidden[arm], 0.25) * (slight if me.marks[post] & PASSED << arm else 1.0)
        if me.enemy[post] != HIDDEN_ARM or arm > public.rules.arms:
            weight = me.enemy[post] == arm
        out.of[arm] = weight
        total += weight
    for arm in range(ROCK, PAPER + 1):
        out.of[arm] /= total


@kernel
def _fitting(public: Public, me: Seat, arm: int, attacked: bool, outcome: int) -> int:
    """The kinds of this arm that would have come out of the fight with `me.fighter` as it did."""
    arms = seat.arm_against(me.fighter.arm, arm)
    return int(
        _FOES[seat.fight_conditions(public), int(not attacked), arms, me.fighter.kind, outcome]
    )


@kernel
def note_win(public: Public, me: Seat, post: int, attacked: bool, outcome: int) -> None:
    """The enemy piece on `post`, whose arm is now known, beat `me.fighter`."""
    arm = me.enemy[post]
    _narrow(me, post, _fitting(public, me, arm, attacked, outcome))
    me.victim[post] = me.fighter.arm << 4 | me.fighter.kind
    if me.suspects[post] & OFFICERS:
        me.enemy_wins[arm] += 1
        allow_conversion(public, me, arm)


@kernel
def most_marshals(public: Public, me: Seat, arm: int) -> int:
    """J10 and J11 can each make one with every win."""
    rules = public.rules
    each = int(rules.promotion) + int(rules.counter_promotion or rules.veteran_promotion)
    return int(public.armies[1 - me.side, arm, MARSHAL] + each * me.enemy_wins[arm])


@kernel
def allow_conversion(public: Public, me: Seat, arm: int) -> None:
    """J12."""
    marshals = most_marshals(public, me, arm)
    if public.rules.conversion and marshals >= 2:
        convertible = OFFICERS | (marshals >= 10) << ENGINEER
        _widen(public, me, arm, convertible, _MADE_BOMB | _MADE_MINE | 1 << MOBILE_FLAG)


@kernel
def _may_be_of(known: int, arm: int) -> bool:
    return (known == arm) | (known == HIDDEN_ARM) | (arm == HIDDEN_ARM)


@kernel
def _widen(public: Public, me: Seat, arm: int, kinds: int, more: int) -> None:
    """Any piece that may be of this arm and one of these kinds may now be `more`."""
    suspects, enemy = me.suspects, me.enemy
    for post in range(public.rules.posts):
        of_arm = _may_be_of(enemy[post], arm)
        suspects[post] |= more * (of_arm & (suspects[post] & kinds != 0))


@kernel
def note_death(
    public: Public, me: Seat, post: int, attacked: bool, outcome: int, shown: int
) -> None:
    """The enemy piece on `post` died against `me.fighter`, and showed the flags of arm `shown`."""
    kinds, known = possible(me.suspects[post]), shown if shown else me.enemy[post]
    if public.rules.marshal_shows_flag:
        kinds &= 1 << MARSHAL if shown else ~(_marshal_would_show(public, me) << MARSHAL)
    chances, by_kind = scratch(ARMS), scratch(_BY_KIND).mass
    guess_arm(public, me, post, chances)
    by_kind[:] = 0
    grave, total = 0, 1e-9
    for arm in range(ROCK, ROCK + public.rules.arms):
        fits = kinds & _fitting(public, me, arm, attacked, outcome) * _may_be_of(known, arm)
        grave |= _unconverted(me, post, fits) >> 1 | (fits != 0) << (GRAVE_ARMS + arm)
        chance, chances.of[arm] = chances.of[arm], 0
        while fits:
            kind, fits = lowest(fits), without_lowest(fits)
            weight = chance * (me.prior[kind] if has(me.suspects[post], kind) else _UNLIKELY)
            by_kind[kind] += weight
            chances.of[arm] += weight
            total += weight
    for arm in range(ROCK, PAPER + 1):
        me.hidden[arm] -= (me.enemy[post] == HIDDEN_ARM) * chances.of[arm] / total
    for kind in range(ENGINEER, KINDS):
        me.alive[kind] -= by_kind[kind] / total
    me.flags_lost += has(grave << 1, FLAG)
    _bury(me, grave)
    allow_losses(public, me, known)


@kernel
def _unconverted(me: Seat, post: int, kinds: int) -> int:
    """A grave takes a piece for a made bomb or mine only if nothing else fits."""
    return kinds & me.suspects[post] if kinds & me.suspects[post] else kinds


class _ByKind(Record):
    mass: Annotated[Array, np.float32, KINDS]


_BY_KIND = dtype_of(_ByKind)


@kernel
def note_eviction(public: Public, me: Seat, post: int) -> None:
    """J16 removed the enemy piece on `post`."""
    arm, kinds = me.enemy[post], possible(me.suspects[post]) & ~STATIONARY
    arms = 0b111 << ROCK if arm == HIDDEN_ARM else 1 << arm
    for each in range(ROCK, ROCK + public.rules.arms):
        me.hidden[each] -= (arm == HIDDEN_ARM) / public.rules.arms
    kinds &= ANY_KIND if public.rules.camp_limit_for_all else 1 << MOBILE_FLAG
    _bury(me, _unconverted(me, post, kinds) >> 1 | arms << GRAVE_ARMS)


@kernel
def _bury(me: Seat, grave: int) -> None:
    dead = me.enemies_at_start - me.enemy_count
    if dead < GRAVES:
        me.graves[dead] = grave


@kernel
def arm_may_lack_flags(public: Public, me: Seat) -> bool:
    for arm in range(ROCK, PAPER + 1):
        if public.rules.arms > 1 and public.armies[1 - me.side, arm, FLAG] <= me.flags_lost:
            return True
    return False


@kernel
def _marshal_would_show(public: Public, me: Seat) -> bool:
    """J8: whether any marshal's death would show a flag that is not shown yet."""
    for post in range(public.rules.posts):
        if me.enemy[post] and me.marks[post] & SHOWN:
            return False
    return not arm_may_lack_flags(public, me)


@kernel
def allow_losses(public: Public, me: Seat, arm: int) -> None:
    """J14 and J15, after a death in this arm, which may be HIDDEN_ARM."""
    if public.rules.demotion:
        for post in range(public.rules.posts):
            if _may_be_of(me.enemy[post], arm):
                me.suspects[post] |= (me.suspects[post] & OFFICERS) >> 1 & OFFICERS
    if public.rules.last_stand and arm_may_lack_flags(public, me):
        _widen(public, me, arm, OFFICERS, _MADE_BOMB)


@kernel
def allow_any_history(public: Public, me: Seat, losses: int) -> None:
    """For a rebuilt seat, which has lost `losses` pieces but knows nothing of its fights."""
    share = me.enemy_count / me.enemies_at_start
    hidden, unseen = 0.0, 0
    for word in range(words(public)):
        unseen += count(bits_between(me.enemy, word, HIDDEN_ARM, HIDDEN_ARM))
    for arm in range(ROCK, PAPER + 1):
        hidden += me.hidden[arm]
    for arm in range(ROCK, ROCK + public.rules.arms):
        me.hidden[arm] *= unseen / max(hidden, 1.0)
        me.enemy_wins[arm] = losses
        allow_conversion(public, me, arm)
    for kind in range(ENGINEER, MINE):
        me.alive[kind] *= share
    me.flags_lost = me.enemies_at_start - me.enemy_count
    allow_losses(public, me, HIDDEN_ARM)
    for post in range(public.rules.posts):
        if me.enemy[post] and me.marks[post] & SHOWN:
            note_flag(me, post)
