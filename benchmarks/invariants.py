"""What must be true of every state, compiled so that it can be checked after every decision.

Each check gives 0, or 1 + an index into its game's `FAULTS`.
"""

from collections.abc import Callable
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import state as junqi
from hiddenranks.envs.junqi.beliefs.knowledge import possible
from hiddenranks.envs.junqi.board import HEADQUARTERS, TERRAIN, TINY
from hiddenranks.envs.junqi.pieces import FLAG, HIDDEN_ARM, KINDS, MOBILE_FLAG, PAPER, ROCK
from hiddenranks.envs.republic import state as republic
from hiddenranks.envs.republic.cards import ALL_KINGS, CARDS, DECKS, KINGS_FOR, ROWS

FAULTS = {
    "republic": (
        "no one who is still in has a legal action",
        "a player has the wrong chips or number of cards",
        "a card is missing, or in two places",
        "the possible Kings are wrong",
        "a refereed turn began on a contradiction",
    ),
    "junqi": (
        "no one has a legal action",
        "an idle clock has run over",
        "the two sides disagree about a post",
        "an arm is shown wrongly",
        "a side has ruled out the true kind of an enemy piece",
        "a flag has left its headquarters",
        "an army's counts are wrong",
        "an arm has two mobile flags",
    ),
}


@kernel
def _republic(state: republic.State) -> int:
    public = state.public
    if (
        state.actor == NOBODY
        or not bits.has(public.still_in, state.actor)
        or not bits.size(state.legal)
    ):
        return 1
    seen, total, kings = public.dismissed, count(public.dismissed), ALL_KINGS
    for seat in range(public.rules.num_players):
        me, is_in = state.seats[seat], bits.has(public.still_in, seat)
        held = (
            public.rules.hand + (public.phase == republic.APPOINTING and seat == public.mover)
        ) * is_in
        if count(me.hand) != held or public.chips[seat] < 0 or (public.chips[seat] and not is_in):
            return 2
        seen, total = seen | me.hand, total + held
        for place in range(0 if is_in else public.rules.hand):
            seen, total = seen | 1 << me.lost[place], total + 1
    for place in range(public.drawn, CARDS):
        seen, total = seen | 1 << state.deck[place], total + 1
    for row in range(ROWS):
        seen, total = seen | public.rows[row], total + count(public.rows[row])
        for card in range(CARDS if public.rows[row] else 0):
            kings &= KINGS_FOR[card, row] if bits.has(public.rows[row], card) else ALL_KINGS
    if seen != DECKS[public.rules.left_out] or total != CARDS - public.rules.left_out:
        return 3
    if kings != public.kings:
        return 4
    return 5 * (public.phase == republic.APPOINTING and not kings and not public.rules.challenges)


@kernel
def _junqi_side(state: junqi.State, side: int) -> int:
    public, me, other = state.public, state.seats[side], state.seats[1 - side]
    last, pieces, signature = public.rules.posts - 1, 0, 0
    for post in range(last + 1):
        kind, shown = me.kind[post], other.enemy[last - post]
        leaving = state.evicted[last - post if side else post] != 0 and side == state.mover
        if not (public.deploying or leaving) and (kind != 0) != (shown != 0):
            return 3
        if not kind:
            continue
        pieces, signature = pieces + 1, signature + (me.arm[post] * KINDS + kind) ** 2
        if me.enemy[post]:
            return 3
        if not public.deploying:
            if shown != (me.arm[post] if me.marks[post] & junqi.REVEALED else HIDDEN_ARM):
                return 4
            if not bits.has(possible(other.suspects[last - post]), kind):
                return 5
        on_full_field = public.rules.board < TINY
        if kind == FLAG and on_full_field and TERRAIN[public.rules.board, post] != HEADQUARTERS:
            return 6
    for arm in range(ROCK, PAPER + 1):
        for kind in range(KINDS):
            signature -= me.army[arm, kind] * (arm * KINDS + kind) ** 2
        if me.army[arm, MOBILE_FLAG] > 1:
            return 8
    return 7 * (signature != 0 or pieces != me.own_count)


@kernel
def _junqi(state: junqi.State) -> int:
    if state.actor == NOBODY or not bits.size(state.legal):
        return 1
    if max(state.public.idle[0], state.public.idle[1]) >= state.rules.idle_limit:
        return 2
    return _junqi_side(state, 0) or _junqi_side(state, 1)


def _for_a_batch(name: str, check: Callable[[Any], int]) -> Callable[[Array], int]:
    @named(name, entry)
    def first_fault(states: Array) -> int:
        fault = 0
        for game in range(len(states)):
            fault = fault or check(states[game])
        return fault

    return first_fault


CHECKS = {"republic": _for_a_batch("republic", _republic), "junqi": _for_a_batch("junqi", _junqi)}
