"""Determinisation: the enemy's army is drawn to fit one seat's record, and its record follows."""

from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch, wipe
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import census, knowledge
from hiddenranks.envs.junqi.pieces import (
    ATTACKER_WINS,
    BLUE,
    DEFENDER_WINS,
    ENGINEER,
    HIDDEN_ARM,
    KINDS,
    LIEUTENANT,
    MARSHAL,
    MOBILE_FLAG,
    PAPER,
    RED,
    ROCK,
)
from hiddenranks.envs.junqi.rules import aftermath, deployment, moves
from hiddenranks.envs.junqi.rules.turn import list_legal
from hiddenranks.envs.junqi.state import (
    LAST_STAND,
    MOVE,
    MOVED,
    PROMOTE,
    REVEALED,
    SHOWN,
    Public,
    Seat,
    State,
)

_PUBLIC_MARKS = REVEALED | MOVED | SHOWN
_MOST_DRAWS = 2000


@kernel
def resample(out: State, public: Public, me: Seat, acting: bool, key: int) -> None:
    out.rules, out.public = public.rules, public
    wipe(out.seats[me.side])
    _copy(out, me)
    out.wins[:] = 0
    out.evicted[:] = 0
    out.mover, out.stage, out.by_arms = 1 - (public.turn & 1), 0, False
    out.actor = NOBODY if public.ending else me.side if acting else 1 - me.side
    other = out.seats[1 - me.side]
    if public.deploying:
        _clear(public, me, other, key)
        if acting and me.side == BLUE:
            deployment.deploy_at_random(public, other, key)
        elif not acting:  # How far it has got is secret, so it starts again.
            deployment.ask_to_place(public, other)
    else:
        # The enemy is choosing, or we would have been asked, or have lost (J16).
        waiting = not acting and (seat.moves_next(public, me) or seat.troops(me) == 0)
        for attempt in range(_MOST_DRAWS):
            _clear(public, me, other, key)
            _raise_army(public, me, other, prng.fold_in(key, attempt))
            _show_ours(public, me, other)
            if public.ending or _still_playing(public, other, acting or waiting):
                break
        _promote(public, me, other, prng.fold_in(key, -1))
        if not public.ending and (waiting or me.phase > MOVE):
            _resume_aftermath(out, public, me, other, acting)
    list_legal(out)


@kernel
def _copy(out: State, me: Seat) -> None:
    seats = out.seats
    seats[me.side] = me  # type: ignore[index]


@kernel
def _clear(public: Public, me: Seat, other: Seat, key: int) -> None:
    wipe(other)
    other.side, other.history_hash = RED + BLUE - me.side, prng.fold_in(key, -2)


@kernel
def _raise_army(public: Public, me: Seat, other: Seat, key: int) -> None:
    drawn = scratch(census.CENSUS)
    census.draw(public, me, key, drawn)
    last_grave = NOBODY - (me.enemies_at_start - me.enemy_count - 1)
    for place in range(drawn.places):
        post, arm, kind = drawn.post[place], drawn.piece[place] >> 4, drawn.piece[place] & 15
        other.made_mobile_flag[arm] |= kind == MOBILE_FLAG
        if post >= 0:
            seat.place(other, seat.across(public, post), arm, kind)
            other.marks[seat.across(public, post)] = me.marks[post] & _PUBLIC_MARKS
        else:
            other.losses[arm, kind] += 1
            if post == last_grave:
                other.fighter.arm, other.fighter.kind = arm, kind


@kernel
def _show_ours(public: Public, me: Seat, other: Seat) -> None:
    """The enemy knows what is public. What its own dead would have told it is left out."""
    for post in range(public.rules.posts):
        if me.kind[post]:
            there = seat.across(public, post)
            other.enemy[there] = me.arm[post] if me.marks[post] & REVEALED else HIDDEN_ARM
            other.marks[there] = me.marks[post] & _PUBLIC_MARKS
    other.enemy_count = me.own_count
    for arm in range(ROCK, PAPER + 1):
        for kind in range(KINDS):
            other.enemies_at_start += public.armies[me.side, arm, kind]
    knowledge.expect_army(public, other)
    if me.own_count < other.enemies_at_start or other.own_count < me.enemies_at_start:
        knowledge.allow_any_history(public, other, me.enemies_at_start - other.own_count)


@kernel
def _still_playing(public: Public, other: Seat, waits: bool) -> bool:
    """J18 has not ended the game, so the enemy has flags, troops and, in its turn, a move."""
    found = scratch(moves.POSTS).bits
    bits.clear(found)
    moves.add_movable(public, other, found)
    return seat.flags(other) > 0 and seat.troops(other) > 0 and (waits or bits.size(found) > 0)


@kernel
def _promote(public: Public, me: Seat, other: Seat, key: int) -> None:
    """J10: about every second win lifts another of the arm's officers."""
    for arm in range(ROCK, PAPER + 1):
        officers = 0
        for kind in range(LIEUTENANT, MARSHAL + 1):
            officers += public.armies[other.side, arm, kind]
        promotes = public.rules.promotion and officers > 1
        for _ in range((me.enemy_wins[arm] * promotes + (key & 1)) // 2):
            key = prng.fold_in(key, arm)
            first = prng.randint(key, public.rules.posts)
            for offset in range(public.rules.posts):
                post = (first + offset) % public.rules.posts
                if other.arm[post] == arm and LIEUTENANT <= other.kind[post] < MARSHAL:
                    seat.change_kind(other, post, other.kind[post] + 1)
                    break


@kernel
def _resume_aftermath(out: State, public: Public, me: Seat, other: Seat, acting: bool) -> None:
    """J9 is under way: restore the enemy's fighter, and whose choice it is."""
    move, attacker = public.last[out.mover], me.side == out.mover
    if move.outcome == (DEFENDER_WINS if attacker else ATTACKER_WINS):
        post = seat.across(public, move.target) if attacker else move.target
        other.fighter.arm, other.fighter.kind = other.arm[post], other.kind[post]
        other.fighter.won = True
    ranked = ENGINEER <= max(me.fighter.kind, other.fighter.kind) <= MARSHAL
    out.by_arms = ranked and me.fighter.arm != other.fighter.arm
    if acting:
        out.stage = aftermath.stage_after(me.phase, attacker)
        return
    # Which choice it faces is secret, so it gets a last promotion, which it may decline.
    other.phase, other.may_decline = PROMOTE, True
    other.subject_arm, other.subject_kind, other.new_kind = ROCK, LIEUTENANT, LIEUTENANT + 1
    out.stage = aftermath.stage_after(LAST_STAND, not attacker)
