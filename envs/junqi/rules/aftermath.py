"""J9 to J16: what follows a fight, one stage at a time, stopping for each choice."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import CAMPS
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    FLAG,
    LIEUTENANT,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
)
from hiddenranks.envs.junqi.rules.moves import words
from hiddenranks.envs.junqi.state import (
    CAMP_TURN,
    CAMP_TURNS,
    CONVERT,
    DECLINE,
    DEMOTE,
    LAST_STAND,
    OFFER,
    PICK,
    PROMOTE,
    TO_BOMB,
    TO_MINE,
    TO_MOBILE_FLAG,
    Fighter,
    Public,
    Seat,
    State,
)

# The attacker's stages, then the same again for the defender.
_PROMOTION, _MERIT, _CONVERSION, _DEMOTION, _LAST_STAND, _CAMPS, _STAGES = range(7)


@kernel
def carry_on(state: State) -> bool:
    """J9. Returns True at the next choice, with `actor` set, and False when none is left."""
    public, rules = state.public, state.rules
    while state.stage < 2 * _STAGES:
        attacker, stage = state.stage < _STAGES, state.stage % _STAGES
        side = state.mover if attacker else 1 - state.mover
        me, fighter = state.seats[side], state.seats[side].fighter
        state.stage += 1
        in_last_stand = rules.last_stand and me.army[fighter.arm, FLAG] == 0
        if stage == _CAMPS:
            if attacker:
                count_camp_turns(state)
        elif not fighter.won:
            if stage == _DEMOTION and rules.demotion:
                _demotion(me, fighter)
            elif stage == _LAST_STAND and in_last_stand and fighter.kind != FLAG:
                _last_stand(me, fighter)
        elif seat.is_officer(fighter.kind) and not in_last_stand:
            if stage == _PROMOTION and rules.promotion:
                _promotion(me, fighter)
            elif stage == _MERIT:
                _merit(state, public, side)
            elif stage == _CONVERSION and rules.conversion:
                _conversion(me, fighter)
        if me.phase != PICK:
            state.actor = side
            return True
    return False


@kernel
def stage_after(phase: int, attacker: bool) -> int:
    """Where `carry_on` stands while a side faces this choice."""
    stage = _CONVERSION
    if phase in (PROMOTE, DEMOTE, LAST_STAND):
        stage = _PROMOTION if phase == PROMOTE else _DEMOTION if phase == DEMOTE else _LAST_STAND
    return stage + 1 + _STAGES * (not attacker)


@kernel
def _ask(me: Seat, phase: int, arm: int, kind: int, new_kind: int) -> None:
    me.phase, me.subject_arm, me.subject_kind, me.new_kind = phase, arm, kind, new_kind


@kernel
def _promotion(me: Seat, winner: Fighter) -> None:
    """J10."""
    for rank in range(winner.kind - 1, LIEUTENANT - 1, -1):
        if me.army[winner.arm, rank]:
            _ask(me, PROMOTE, winner.arm, rank, rank + 1)
            me.may_decline = rank + 1 < winner.kind
            return


@kernel
def _merit(state: State, public: Public, side: int) -> None:
    """J11."""
    me, winner, loser = state.seats[side], state.seats[side].fighter, state.seats[1 - side].fighter
    where = seat.as_red(public, state.mover, public.last[state.mover].target)
    rise = 0
    if state.by_arms:
        if public.rules.counter_promotion:
            rise = 1 + (loser.kind >= winner.kind) + (loser.kind > winner.kind)
    elif public.rules.veteran_promotion:
        in_attack, in_defence = state.wins[where] >> 2, state.wins[where] & 3
        if side == state.mover:
            in_attack = (in_attack + 1) % 3
            rise = int(in_attack == 0)
        else:
            in_defence = (in_defence + 1) % 4
            rise = int(in_defence == 0)
        state.wins[where] = in_attack << 2 | in_defence
    seat.change_kind(me, seat.as_red(public, side, where), min(winner.kind + rise, MARSHAL))


@kernel
def _conversion(me: Seat, winner: Fighter) -> None:
    """J12."""
    marshals = me.army[winner.arm, MARSHAL]
    if marshals >= 2 and not me.converted[winner.arm]:
        kind = max(MARSHAL - (marshals - 2), ENGINEER)
        if me.army[winner.arm, kind]:
            _ask(me, OFFER, winner.arm, kind, 0)
            me.may_decline = True


@kernel
def _demotion(me: Seat, dead: Fighter) -> None:
    """J14."""
    if seat.is_officer(dead.kind) and me.losses[dead.arm, dead.kind] % 2 == 0:
        for rank in range(dead.kind + 1, MARSHAL + 1):
            if me.army[dead.arm, rank]:
                _ask(me, DEMOTE, dead.arm, rank, rank - 1)
                return


@kernel
def _last_stand(me: Seat, dead: Fighter) -> None:
    """J15."""
    for rank in range(LIEUTENANT, MARSHAL + 1):
        if me.army[dead.arm, rank]:
            _ask(me, LAST_STAND, dead.arm, rank, BOMB)
            return


@kernel
def add_choices(public: Public, me: Seat, found: Array) -> None:
    posts, arm, kind = public.rules.posts, me.subject_arm, me.subject_kind
    if me.may_decline:
        bits.add(found, posts + DECLINE)
    if me.phase == OFFER:
        bits.add(found, posts + TO_BOMB)
        bits.add(found, posts + TO_MINE)
        if not me.made_mobile_flag[arm]:
            bits.add(found, posts + TO_MOBILE_FLAG)
        return
    for word in range(words(public)):
        found[word] |= bits_between(me.kind, word, kind, kind) & bits_between(
            me.arm, word, arm, arm
        )


@kernel
def choose(public: Public, me: Seat, action: int) -> bool:
    """Apply a choice. Returns True if the same side must now choose the piece to convert."""
    option = action - public.rules.posts
    me.may_decline = False
    if option < 0:
        seat.change_kind(me, action, me.new_kind)
    elif option != DECLINE:
        me.phase, me.new_kind = CONVERT, (BOMB, MINE, MOBILE_FLAG)[option]
        me.converted[me.subject_arm] = True
        me.made_mobile_flag[me.subject_arm] |= option == TO_MOBILE_FLAG
        return True
    _ask(me, PICK, 0, 0, 0)
    return False


@kernel
def count_camp_turns(state: State) -> None:
    """J16, in the mover's record.

    The mover loses its pieces before the defender's choices, and the defender learns of it after
    them. So neither record shows whether the other side is choosing (J19).
    """
    public, me = state.public, state.seats[state.mover]
    first_kind = ENGINEER if public.rules.camp_limit_for_all else MOBILE_FLAG
    for word in range(words(public)):
        resting = bits_between(me.kind, word, first_kind, MOBILE_FLAG)
        resting &= CAMPS[public.rules.board, word]
        while resting:
            post = 64 * word + lowest(resting)
            resting = bits.without_lowest(resting)
            me.marks[post] += CAMP_TURN
            if me.marks[post] & CAMP_TURNS == 3 * CAMP_TURN:
                state.evicted[seat.as_red(public, me.side, post)] = (
                    me.arm[post] << 4 | me.kind[post]
                )
                seat.remove(me, post)


@kernel
def announce_evictions(state: State) -> bool:
    """J16, in the other side's record. Returns whether a piece was removed."""
    public, other = state.public, state.seats[1 - state.mover]
    if other.enemy_count == state.seats[state.mover].own_count:
        return False
    for post in range(public.rules.posts):
        if state.evicted[post]:
            state.evicted[post] = state.wins[post] = 0
            knowledge.note_eviction(public, other, seat.as_red(public, other.side, post))
            seat.remove_enemy(other, seat.as_red(public, other.side, post))
    return True
