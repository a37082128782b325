"""A whole game rebuilt from one view: the enemy's army is drawn, and its view follows from ours."""

from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import scratch, wipe
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat as view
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
from hiddenranks.envs.junqi.rules import aftermath, moves
from hiddenranks.envs.junqi.rules import deployment as setup
from hiddenranks.envs.junqi.rules.turn import list_legal
from hiddenranks.envs.junqi.state import (
    LAST_STAND,
    MOVE,
    MOVED,
    PROMOTE,
    REVEALED,
    SHOWN,
    State,
    Table,
    View,
)

_PUBLIC_MARKS = REVEALED | MOVED | SHOWN
_MOST_DRAWS = 2000


@kernel
def resample(out: State, table: Table, me: View, acting: bool, noise: int) -> None:
    out.rules, out.public = table.rules, table
    wipe(out.seats[me.side])
    _copy(out, me)
    out.wins[:] = 0
    out.evicted[:] = 0
    out.mover, out.stage, out.by_arms = 1 - (table.turn & 1), 0, False
    out.actor = NOBODY if table.ending else me.side if acting else 1 - me.side
    other = out.seats[1 - me.side]
    if table.deploying:
        _clear(table, me, other, noise)
        if acting and me.side == BLUE:
            setup.deploy_at_random(table, other, noise)
        elif not acting:  # How far it has got is secret, so it starts again.
            setup.ask_to_place(table, other)
    else:
        # The enemy is choosing, or we would have been asked, or have lost (J16).
        waiting = not acting and (view.moves_next(table, me) or view.troops(me) == 0)
        for attempt in range(_MOST_DRAWS):
            _clear(table, me, other, noise)
            _raise_army(table, me, other, bits.mix(noise, attempt))
            _show_ours(table, me, other)
            if table.ending or _still_playing(table, other, acting or waiting):
                break
        _promote(table, me, other, bits.mix(noise, -1))
        if not table.ending and (waiting or me.phase > MOVE):
            _resume_aftermath(out, table, me, other, acting)
    list_legal(out)


@kernel
def _copy(out: State, me: View) -> None:
    seats = out.seats
    seats[me.side] = me  # type: ignore[index]


@kernel
def _clear(table: Table, me: View, other: View, noise: int) -> None:
    wipe(other)
    other.side, other.story = RED + BLUE - me.side, bits.mix(noise, -2)


@kernel
def _raise_army(table: Table, me: View, other: View, noise: int) -> None:
    drawn = scratch(census.CENSUS)
    census.draw(table, me, noise, drawn)
    last_grave = NOBODY - (me.enemies_at_start - me.enemy_count - 1)
    for place in range(drawn.places):
        post, arm, kind = drawn.post[place], drawn.piece[place] >> 4, drawn.piece[place] & 15
        other.made_mobile_flag[arm] |= kind == MOBILE_FLAG
        if post >= 0:
            view.place(other, view.across(table, post), arm, kind)
            other.marks[view.across(table, post)] = me.marks[post] & _PUBLIC_MARKS
        else:
            other.losses[arm, kind] += 1
            if post == last_grave:
                other.fighter.arm, other.fighter.kind = arm, kind


@kernel
def _show_ours(table: Table, me: View, other: View) -> None:
    """The enemy knows what is public. What its own dead would have told it is left out."""
    for post in range(table.rules.posts):
        if me.kind[post]:
            there = view.across(table, post)
            other.enemy[there] = me.arm[post] if me.marks[post] & REVEALED else HIDDEN_ARM
            other.marks[there] = me.marks[post] & _PUBLIC_MARKS
    other.enemy_count = me.own_count
    for arm in range(ROCK, PAPER + 1):
        for kind in range(KINDS):
            other.enemies_at_start += table.armies[me.side, arm, kind]
    knowledge.expect_army(table, other)
    if me.own_count < other.enemies_at_start or other.own_count < me.enemies_at_start:
        knowledge.allow_any_history(table, other, me.enemies_at_start - other.own_count)


@kernel
def _still_playing(table: Table, other: View, waits: bool) -> bool:
    """J18 has not ended the game, so the enemy has flags, troops and, in its turn, a move."""
    found = scratch(moves.POSTS).bits
    bits.clear(found)
    moves.add_movable(table, other, found)
    return view.flags(other) > 0 and view.troops(other) > 0 and (waits or bits.size(found) > 0)


@kernel
def _promote(table: Table, me: View, other: View, noise: int) -> None:
    """J10: about every second win lifts one of the arm's officers."""
    for arm in range(ROCK, PAPER + 1):
        for _ in range((me.enemy_wins[arm] * table.rules.promotion + (noise & 1)) // 2):
            noise = bits.mix(noise, arm)
            first = bits.below(noise, table.rules.posts)
            for offset in range(table.rules.posts):
                post = (first + offset) % table.rules.posts
                if other.arm[post] == arm and LIEUTENANT <= other.kind[post] < MARSHAL:
                    view.change_kind(other, post, other.kind[post] + 1)
                    break


@kernel
def _resume_aftermath(out: State, table: Table, me: View, other: View, acting: bool) -> None:
    """J9 is under way: restore the enemy's fighter, and whose choice it is."""
    move, attacker = table.last[out.mover], me.side == out.mover
    if move.outcome == (DEFENDER_WINS if attacker else ATTACKER_WINS):
        post = view.across(table, move.target) if attacker else move.target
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
