"""Republic's rules, R4 to R14. Nothing else reads the deck or another seat's record."""

from hiddenranks.envs import _bits as bits
from hiddenranks.envs._intrinsics import count, lowest, wipe
from hiddenranks.envs._kernel import entry, kernel
from hiddenranks.envs._records import NOBODY, Array
from hiddenranks.envs.republic import _court as court
from hiddenranks.envs.republic._cards import ALL_KINGS, CARDS, KINGS_FOR, PAY, ROWS
from hiddenranks.envs.republic._state import (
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
        table.players[number].chips = STARTING_CHIPS
        table.still_in |= 1 << number
        for _ in range(HAND):
            _draw(state, number)
    _begin_turn(state, 0)
    _list_legal(state)


@kernel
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
    _list_legal(state)


@kernel
def _list_legal(state: State) -> None:
    table, legal = state.public, state.legal
    state.actor = table.asked
    bits.clear(legal)
    if table.phase == APPOINTING:
        hand, rows = state.seats[table.mover].hand, court.open_rows(table.rows)
        while hand:
            bits.add_run(legal, ROWS * lowest(hand), rows)
            hand = bits.without_lowest(hand)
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
        if table.kings or unrefereed:
            bits.add(legal, SETTLE)
            if table.phase == DISMISSING and table.just_dismissed:
                bits.add(legal, IMPEACH)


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


@kernel
def _appoint(state: State, card: int, row: int) -> None:
    """R5 and R6."""
    table = state.public
    state.seats[table.mover].hand &= ~(1 << card)
    table.players[table.mover].appointed |= 1 << card
    table.rows[row] |= 1 << card
    table.kings &= KINGS_FOR[card, row]
    table.new_card, table.new_row = card, row
    table.just_dismissed = 0
    table.phase = DISMISSING
    if table.kings and not table.rules.challenges:
        _settle(state)


@kernel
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
    for seat in range(table.rules.num_players):
        table.players[seat].ballot = state.seats[seat].ballot = NO_BALLOT
    table.players[table.mover].motions += 1
    table.phase = VOTING
    table.asked = court.next_seat(table, table.mover)


@kernel
def _vote(state: State, ballot: int) -> None:
    table = state.public
    state.seats[table.asked].ballot = ballot
    if table.rules.open_ballot:
        table.players[table.asked].ballot = ballot
    table.asked = court.next_seat(table, table.asked)
    if table.asked == table.mover:
        _count_ballots(state)


@kernel
def _count_ballots(state: State) -> None:
    """R9."""
    table = state.public
    supporters = 0
    for seat in range(table.rules.num_players):
        player = table.players[seat]
        player.ballot = state.seats[seat].ballot
        player.opposes += player.ballot == AGAINST
        player.supports += player.ballot == IN_FAVOUR
        player.backed[table.mover] += player.ballot == IN_FAVOUR
        supporters += player.ballot == IN_FAVOUR
    carried = supporters >= court.supporters_needed(table)
    if carried:
        table.players[table.mover].carried += 1
        for seat in range(table.rules.num_players):
            if table.players[seat].ballot == IN_FAVOUR:
                table.players[seat].chips += PAY[table.new_row]
    _close_accounts(state, 0 if carried else -2 * table.fine)


@kernel
def _close_accounts(state: State, change: int) -> None:
    """Move the mover's money, then R10, then R13 or the end of the turn."""
    table = state.public
    mover = table.players[table.mover]
    bankrupt = mover.chips + change < 0
    mover.chips = max(mover.chips + change, 0)
    table.fine = 0
    if bankrupt:
        table.still_in &= ~(1 << table.mover)
        state.seats[table.mover].hand = 0
    if table.rules.challenges and table.phase != REPAIRING and not bankrupt:
        table.phase = CHALLENGING
        table.asked = court.next_seat(table, table.mover)
    else:
        _end_turn(state)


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
        for seat in range(table.rules.num_players):
            richest |= (table.players[seat].chips == most) << seat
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
    return table.players[me.number].chips - court.richest_rival(table, me.number)


@kernel
def fingerprint(table: Table, me: Seat) -> int:
    known = bits.mix(me.hand, table.dismissed)
    for row in range(ROWS):
        known = bits.mix(known, table.rows[row])
    return bits.mix(bits.mix(known, table.phase), me.number)


@kernel
def length(table: Table) -> int:
    return table.turns
