"""Republic's rules, R4 to R14. Nothing else reads the deck or another seat's record."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.kernels import BRANCHES
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import ALL_KINGS, CARDS, DECKS, KINGS_FOR, ROWS, cards_in
from hiddenranks.envs.republic.state import (
    ACTIONS,
    AGAINST,
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    DECK_EMPTY,
    DISMISSING,
    FIRST_DISMISSAL,
    FORFEIT,
    IMPEACH,
    IN_FAVOUR,
    LAST_PLAYER,
    MOST_PLAYERS,
    NO_BALLOT,
    OPPOSE,
    OVER,
    PASS,
    REPAIRING,
    SETTLE,
    SUPPORT,
    VOTING,
    Public,
    Seat,
    State,
)

# For each set of 8 cards, their appointments as King. Times a set of rows, those to all of them.
_KING_ROW_ACTIONS = np.array(
    [sum(1 << ROWS * card for card in cards_in(cards)) for cards in range(256)]
)

# The branches of `play`, by action. Appointments and votes have a second, which ends the turn.
_FIRSTS = 0, FIRST_DISMISSAL, SETTLE, IMPEACH, SUPPORT, CHALLENGE, ACTIONS
_BRANCHES = np.repeat(np.array([0, 2, 3, 4, 5, 7], np.int8), np.diff(_FIRSTS))
_KINGS_BY_ACTION = np.append(KINGS_FOR, np.zeros(ACTIONS - FIRST_DISMISSAL, np.int64))


@kernel
def start(state: State, key: int) -> None:
    deck = state.deck
    for card in range(CARDS):  # By itself, this loop is vectorised.
        deck[card] = prng.randint(prng.fold_in(key, card), card + 1)
    for card in range(CARDS):
        place = deck[card]
        deck[card] = deck[place]
        deck[place] = card
    if state.rules.left_out:
        _leave_out(deck, DECKS[state.rules.left_out])
    _deal(state)


@kernel
def _leave_out(deck: Array, kept: int) -> None:
    """R16: the cards that are kept go to the end of the deck, in the same order."""
    last = CARDS - 1
    for place in range(CARDS - 1, -1, -1):
        if bits.has(kept, deck[place]):
            deck[last], deck[place] = deck[place], deck[last]
            last -= 1


@entry
def reshuffle(states: Array) -> None:
    """The cards that have not been drawn, in a new order."""
    for game in range(len(states)):
        state = states[game]
        deck = state.deck
        first = state.public.drawn
        for place in range(CARDS - 1, first, -1):
            other = first + prng.randint(prng.fold_in(state.stream, place), place - first + 1)
            deck[place], deck[other] = deck[other], deck[place]


@entry
def start_from_deck(states: Array) -> None:
    _deal(states[0])


@kernel
def _deal(state: State) -> None:
    """R4."""
    public = state.public
    wipe(public)
    public.rules = state.rules
    public.kings = ALL_KINGS
    public.new_card, public.drawn = NOBODY, public.rules.left_out
    for number in range(MOST_PLAYERS):
        wipe(state.seats[number])
        state.seats[number].number = number
    for number in range(public.rules.num_players):
        later_seats = public.rules.num_players - 1 - number
        public.chips[number] = public.rules.chips + public.rules.head_start * later_seats
        public.still_in |= 1 << number
        for _ in range(public.rules.hand):
            _draw(state, number)
    _begin_turn(state, 0)
    list_legal(state)


@inline
def play(state: State, action: int) -> None:
    public = state.public
    if action < FIRST_DISMISSAL:
        card, row = court.appointment(action)
        _appoint(state, card, row)
    elif action < SETTLE:
        _dismiss(public, action - FIRST_DISMISSAL)
    elif action == SETTLE:
        _settle(state)
    elif action == IMPEACH:
        _impeach(state)
    elif public.phase == VOTING:
        _vote(state, IN_FAVOUR if action == SUPPORT else AGAINST)
    else:
        _answer_challenge(state, action == CHALLENGE)
    list_legal(state)


@inline
def branch(state: State, action: int) -> int:
    public = state.public
    settles = public.kings & _KINGS_BY_ACTION[action] != 0
    last_vote = (public.phase == VOTING) & (court.next_seat(public, public.asked) == public.mover)
    return int(_BRANCHES[action] + (settles | last_vote)) & (BRANCHES - 1)


@inline
def list_legal(state: State) -> None:
    public, legal = state.public, state.legal
    state.actor = public.asked
    bits.clear(legal)
    if public.phase == APPOINTING:
        hand, rows = state.seats[public.mover].hand, court.open_rows(public.rows)
        for first in range(0, CARDS, 8):
            bits.add_run(legal, ROWS * first, rows * _KING_ROW_ACTIONS[hand >> first & 255])
    elif public.phase == VOTING:
        bits.add(legal, SUPPORT)
        bits.add(legal, OPPOSE)
    elif public.phase == CHALLENGING:
        bits.add(legal, CHALLENGE)
        bits.add(legal, PASS)
    elif public.phase != OVER:
        protected = 0 if public.rules.dismiss_new_card else 1 << public.new_card
        bits.add_run(legal, FIRST_DISMISSAL, court.on_board(public.rows) & ~protected)
        unrefereed = public.rules.challenges and public.phase == DISMISSING  # R12
        may_settle = (public.kings != 0) | unrefereed
        bits.add_if(legal, SETTLE, may_settle)
        may_impeach = (public.phase == DISMISSING) & (public.just_dismissed != 0)
        bits.add_if(legal, IMPEACH, may_settle & may_impeach)


@kernel
def _draw(state: State, seat: int) -> None:
    state.seats[seat].hand |= 1 << state.deck[state.public.drawn]
    state.public.drawn += 1


@kernel
def _begin_turn(state: State, seat: int) -> None:
    public = state.public
    public.phase = APPOINTING
    public.mover = public.asked = seat
    public.turns += 1
    _draw(state, seat)


@inline
def _appoint(state: State, card: int, row: int) -> None:
    """R5 and R6."""
    public = state.public
    state.seats[public.mover].hand &= ~(1 << card)
    public.appointed_by[card] = 1 + public.mover
    public.rows[row] |= 1 << card
    public.kings &= KINGS_FOR[card, row]
    public.new_card, public.new_row = card, row
    public.just_dismissed = 0
    public.phase = DISMISSING
    if public.kings and not public.rules.challenges:
        _settle(state)


@inline
def _dismiss(public: Public, card: int) -> None:
    """R7."""
    row = court.row_of(public.rows, card)
    public.rows[row] &= ~(1 << card)
    public.dismissed |= 1 << card
    public.just_dismissed |= 1 << card
    public.fine += public.rules.pay[row]
    public.kings = court.possible_kings(public.rows)


@kernel
def _settle(state: State) -> None:
    """R8, or R14 after a true challenge."""
    public = state.public
    repaired = public.phase == REPAIRING
    _close_accounts(state, -2 * public.fine if repaired else court.bonus(public) - public.fine)


@kernel
def _impeach(state: State) -> None:
    state.public.motions[state.public.mover] += 1
    _open_vote(state)


@kernel
def _open_vote(state: State) -> None:
    public = state.public
    for seat in range(MOST_PLAYERS):
        public.ballots[seat] = state.seats[seat].ballot = NO_BALLOT
    public.phase = VOTING
    public.asked = court.next_seat(public, public.mover)


@kernel
def _vote(state: State, ballot: int) -> None:
    public = state.public
    state.seats[public.asked].ballot = ballot
    if public.rules.open_ballot:
        public.ballots[public.asked] = ballot
    public.asked = court.next_seat(public, public.asked)
    if public.asked == public.mover:
        _count_ballots(state)


@entry
def take_back_ballots(states: Array) -> None:
    """Those that are still secret (R9), so that the voting begins again."""
    for game in range(len(states)):
        state = states[game]
        public = state.public
        if public.phase == VOTING and not public.rules.open_ballot:
            _open_vote(state)
            list_legal(state)


@kernel
def _count_ballots(state: State) -> None:
    """R9."""
    public = state.public
    supporters = 0
    for seat in range(MOST_PLAYERS):
        ballot = public.ballots[seat] = state.seats[seat].ballot
        public.opposes[seat] += ballot == AGAINST
        public.supports[seat] += ballot == IN_FAVOUR
        public.backers[public.mover, seat] += ballot == IN_FAVOUR
        supporters += ballot == IN_FAVOUR
    carried = supporters >= court.supporters_needed(public)
    public.carried[public.mover] += carried
    for seat in range(MOST_PLAYERS):
        public.chips[seat] += carried * (public.ballots[seat] == IN_FAVOUR) * court.bonus(public)
    _close_accounts(state, 0 if carried else -2 * public.fine)


@kernel
def _close_accounts(state: State, change: int) -> None:
    """Move the mover's money, then R10, then R13 or the end of the turn."""
    public = state.public
    chips = public.chips[public.mover] + change
    bankrupt = chips < 0
    public.chips[public.mover] = max(chips, 0)
    public.fine = 0
    if bankrupt:
        public.still_in &= ~(1 << public.mover)
        _lose_hand(state.seats[public.mover], public.rules.hand)
    if public.rules.challenges and public.phase != REPAIRING and not bankrupt:
        public.phase = CHALLENGING
        public.asked = court.next_seat(public, public.mover)
    else:
        _end_turn(state)


@kernel
def _lose_hand(seat: Seat, cards: int) -> None:
    for place in range(cards):
        seat.lost[place] = lowest(seat.hand)
        seat.hand = bits.without_lowest(seat.hand)


@kernel
def _answer_challenge(state: State, challenged: bool) -> None:
    """R13."""
    public = state.public
    if challenged and not public.kings:
        public.phase = REPAIRING
        public.asked = public.mover
        return
    public.asked = court.next_seat(public, public.asked)
    if public.asked == public.mover:
        _end_turn(state)


@kernel
def _end_turn(state: State) -> None:
    """R11."""
    public = state.public
    if count(public.still_in) == 1:
        _finish(public, LAST_PLAYER, public.still_in)
    elif court.cards_left(public) == 0:
        most, richest = court.richest_rival(public, NOBODY), 0
        for seat in range(MOST_PLAYERS):
            richest |= (public.chips[seat] == most) << seat
        _finish(public, DECK_EMPTY, richest & public.still_in)
    else:
        _begin_turn(state, court.next_seat(public, public.mover))


@kernel
def _finish(public: Public, ending: int, winners: int) -> None:
    public.phase, public.asked = OVER, NOBODY
    public.ending, public.winners = ending, winners


@kernel
def forfeit(state: State) -> None:
    public = state.public
    _finish(public, FORFEIT, public.still_in & ~(1 << public.asked))
    state.actor = NOBODY
    bits.clear(state.legal)


@kernel
def lead(public: Public, me: Seat) -> int:
    return int(public.chips[me.number]) - court.richest_rival(public, me.number)


@kernel
def information_hash(public: Public, me: Seat) -> int:
    known = prng.fold_in(me.hand, public.dismissed)
    for row in range(ROWS):
        known = prng.fold_in(known, public.rows[row])
    return prng.fold_in(prng.fold_in(known, public.phase), me.number)


@kernel
def length(public: Public) -> int:
    return public.turns
