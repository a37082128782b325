"""Republic's rules, R4 to R14. Nothing else reads the deck or another seat's record."""

import numpy as np

from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import entry, inline, kernel
from hiddenranks.envs.jit.intrinsics.vectors import count, lowest, wipe
from hiddenranks.envs.jit.structs import NOBODY, Array
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import ALL_KINGS, CARDS, KINGS_FOR, PAY, ROWS, cards_in
from hiddenranks.envs.republic.state import (
    AGAINST,
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    DECK_EMPTY,
    DISMISSING,
    FIRST_DISMISSAL,
    FORFEIT,
    HAND,
    IMPEACH,
    IN_FAVOUR,
    LAST_PLAYER,
    MAX_SEATS,
    NO_BALLOT,
    OPPOSE,
    OVER,
    PASS,
    REPAIRING,
    SETTLE,
    STARTING_CHIPS,
    SUPPORT,
    VOTING,
    Seat,
    State,
    Table,
)

# For each set of 8 cards, their appointments as King. Times a set of rows, those to all of them.
_KING_ROW_ACTIONS = np.array(
    [sum(1 << ROWS * card for card in cards_in(cards)) for cards in range(256)]
)


@kernel
def start(state: State, noise: int) -> None:
    deck = state.deck
    for card in range(CARDS):
        place = bits.below(bits.mix(noise, card), card + 1)
        deck[card] = deck[place]
        deck[place] = card
    _deal(state)


@entry
def start_from_deck(states: Array) -> None:
    _deal(states[0])


@kernel
def _deal(state: State) -> None:
    """R4."""
    table = state.public
    wipe(table)
    table.rules = state.rules
    table.kings = ALL_KINGS
    table.new_card = NOBODY
    for number in range(MAX_SEATS):
        wipe(state.seats[number])
        state.seats[number].number = number
    for number in range(table.rules.num_players):
        table.chips[number] = STARTING_CHIPS
        table.still_in |= 1 << number
        for _ in range(HAND):
            _draw(state, number)
    _begin_turn(state, 0)
    list_legal(state)


@inline
def play(state: State, action: int) -> None:
    table = state.public
    if action < FIRST_DISMISSAL:
        _appoint(state, action // ROWS, action % ROWS)
    elif action < SETTLE:
        _dismiss(table, action - FIRST_DISMISSAL)
    elif action == SETTLE:
        _settle(state)
    elif action == IMPEACH:
        _impeach(state)
    elif table.phase == VOTING:
        _vote(state, IN_FAVOUR if action == SUPPORT else AGAINST)
    else:
        _answer_challenge(state, action == CHALLENGE)
    list_legal(state)


@inline
def list_legal(state: State) -> None:
    table, legal = state.public, state.legal
    state.actor = table.asked
    bits.clear(legal)
    if table.phase == APPOINTING:
        hand, rows = state.seats[table.mover].hand, court.open_rows(table.rows)
        for first in range(0, CARDS, 8):
            bits.add_run(legal, ROWS * first, rows * _KING_ROW_ACTIONS[hand >> first & 255])
    elif table.phase == VOTING:
        bits.add(legal, SUPPORT)
        bits.add(legal, OPPOSE)
    elif table.phase == CHALLENGING:
        bits.add(legal, CHALLENGE)
        bits.add(legal, PASS)
    elif table.phase != OVER:
        protected = 0 if table.rules.dismiss_new_card else 1 << table.new_card
        bits.add_run(legal, FIRST_DISMISSAL, court.on_board(table.rows) & ~protected)
        unrefereed = table.rules.challenges and table.phase == DISMISSING  # R12
        may_settle = (table.kings != 0) | unrefereed
        bits.add_if(legal, SETTLE, may_settle)
        may_impeach = (table.phase == DISMISSING) & (table.just_dismissed != 0)
        bits.add_if(legal, IMPEACH, may_settle & may_impeach)


@kernel
def _draw(state: State, seat: int) -> None:
    state.seats[seat].hand |= 1 << state.deck[state.public.drawn]
    state.public.drawn += 1


@kernel
def _begin_turn(state: State, seat: int) -> None:
    table = state.public
    table.phase = APPOINTING
    table.mover = table.asked = seat
    table.turns += 1
    _draw(state, seat)


@inline
def _appoint(state: State, card: int, row: int) -> None:
    """R5 and R6."""
    table = state.public
    state.seats[table.mover].hand &= ~(1 << card)
    table.appointed_by[card] = 1 + table.mover
    table.rows[row] |= 1 << card
    table.kings &= KINGS_FOR[card, row]
    table.new_card, table.new_row = card, row
    table.just_dismissed = 0
    table.phase = DISMISSING
    if table.kings and not table.rules.challenges:
        _settle(state)


@inline
def _dismiss(table: Table, card: int) -> None:
    """R7."""
    row = court.row_of(table.rows, card)
    table.rows[row] &= ~(1 << card)
    table.dismissed |= 1 << card
    table.just_dismissed |= 1 << card
    table.fine += PAY[row]
    table.kings = court.possible_kings(table.rows)


@kernel
def _settle(state: State) -> None:
    """R8, or R14 after a true challenge."""
    table = state.public
    repaired = table.phase == REPAIRING
    _close_accounts(state, -2 * table.fine if repaired else PAY[table.new_row] - table.fine)


@kernel
def _impeach(state: State) -> None:
    table = state.public
    for seat in range(MAX_SEATS):
        table.ballots[seat] = state.seats[seat].ballot = NO_BALLOT
    table.motions[table.mover] += 1
    table.phase = VOTING
    table.asked = court.next_seat(table, table.mover)


@kernel
def _vote(state: State, ballot: int) -> None:
    table = state.public
    state.seats[table.asked].ballot = ballot
    if table.rules.open_ballot:
        table.ballots[table.asked] = ballot
    table.asked = court.next_seat(table, table.asked)
    if table.asked == table.mover:
        _count_ballots(state)


@kernel
def _count_ballots(state: State) -> None:
    """R9."""
    table = state.public
    supporters = 0
    for seat in range(MAX_SEATS):
        ballot = table.ballots[seat] = state.seats[seat].ballot
        table.opposes[seat] += ballot == AGAINST
        table.supports[seat] += ballot == IN_FAVOUR
        table.backers[table.mover, seat] += ballot == IN_FAVOUR
        supporters += ballot == IN_FAVOUR
    carried = supporters >= court.supporters_needed(table)
    table.carried[table.mover] += carried
    for seat in range(MAX_SEATS):
        table.chips[seat] += carried * (table.ballots[seat] == IN_FAVOUR) * PAY[table.new_row]
    _close_accounts(state, 0 if carried else -2 * table.fine)


@kernel
def _close_accounts(state: State, change: int) -> None:
    """Move the mover's money, then R10, then R13 or the end of the turn."""
    table = state.public
    chips = table.chips[table.mover] + change
    bankrupt = chips < 0
    table.chips[table.mover] = max(chips, 0)
    table.fine = 0
    if bankrupt:
        table.still_in &= ~(1 << table.mover)
        _lose_hand(state.seats[table.mover])
    if table.rules.challenges and table.phase != REPAIRING and not bankrupt:
        table.phase = CHALLENGING
        table.asked = court.next_seat(table, table.mover)
    else:
        _end_turn(state)


@kernel
def _lose_hand(seat: Seat) -> None:
    for place in range(HAND):
        seat.lost[place] = lowest(seat.hand)
        seat.hand = bits.without_lowest(seat.hand)


@kernel
def _answer_challenge(state: State, challenged: bool) -> None:
    """R13."""
    table = state.public
    if challenged and not table.kings:
        table.phase = REPAIRING
        table.asked = table.mover
        return
    table.asked = court.next_seat(table, table.asked)
    if table.asked == table.mover:
        _end_turn(state)


@kernel
def _end_turn(state: State) -> None:
    """R11."""
    table = state.public
    if count(table.still_in) == 1:
        _finish(table, LAST_PLAYER, table.still_in)
    elif court.cards_left(table) == 0:
        most, richest = court.richest_rival(table, NOBODY), 0
        for seat in range(MAX_SEATS):
            richest |= (table.chips[seat] == most) << seat
        _finish(table, DECK_EMPTY, richest & table.still_in)
    else:
        _begin_turn(state, court.next_seat(table, table.mover))


@kernel
def _finish(table: Table, ending: int, winners: int) -> None:
    table.phase, table.asked = OVER, NOBODY
    table.ending, table.winners = ending, winners


@kernel
def forfeit(state: State) -> None:
    table = state.public
    _finish(table, FORFEIT, table.still_in & ~(1 << table.asked))
    state.actor = NOBODY
    bits.clear(state.legal)


@kernel
def lead(table: Table, me: Seat) -> int:
    return int(table.chips[me.number]) - court.richest_rival(table, me.number)


@kernel
def fingerprint(table: Table, me: Seat) -> int:
    known = bits.mix(me.hand, table.dismissed)
    for row in range(ROWS):
        known = bits.mix(known, table.rows[row])
    return bits.mix(bits.mix(known, table.phase), me.number)


@kernel
def length(table: Table) -> int:
    return table.turns
