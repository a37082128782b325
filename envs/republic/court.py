"""What any player can work out: open rows, possible Kings, votes needed, standings."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.structs import WORD
from hiddenranks.envs.republic.cards import (
    ALL_KINGS,
    CARDS,
    DECKS,
    KINGS_FOR,
    ROWS,
    SOLDIER,
    USUAL_PAY,
)
from hiddenranks.envs.republic.state import MOST_PLAYERS, Public, Rules, Seat

Tally = tuple[float, float, float, float]  # the chances of at least 0, 1, 2 and 3 supporters
NO_VOTERS = (1.0, 0.0, 0.0, 0.0)

# _KINGS_BY_ROW[row, card] is KINGS_FOR[card, row]. The lowest card of an empty set fits any King.
_KINGS_BY_ROW = np.full((ROWS, WORD + 1), ALL_KINGS)
_KINGS_BY_ROW[:, :CARDS] = KINGS_FOR.T
_AT_A_TIME = np.array([1, 1, 1, 2, 3, 4])  # cards of each row. A steady count is predictable.
_USUAL_TOTAL = sum(USUAL_PAY)


@inline
def possible_kings(rows: Array) -> int:
    """R3: the cards that, taken as King, give every card on the board the office of its row."""
    kings = ALL_KINGS
    for row in range(ROWS):
        cards = rows[row]
        for _ in range(_AT_A_TIME[row]):
            kings &= _KINGS_BY_ROW[row, lowest(cards)]
            cards = without_lowest(cards)
        while cards:
            kings &= _KINGS_BY_ROW[row, lowest(cards)]
            cards = without_lowest(cards)
    return kings


@kernel
def sparing_kings(rows: Array, gone: int, kings: int) -> int:
    """Those of these Kings that need the fewest dismissals, beyond the cards already `gone`."""
    fewest = CARDS + 1
    found = 0
    while kings:
        king = lowest(kings)
        kings = without_lowest(kings)
        dismissals = 0
        for row in range(ROWS):
            dismissals += count(rows[row] & ~gone & ~KINGS_FOR[king, row])
        if dismissals < fewest:
            fewest = dismissals
            found = 0
        found |= (dismissals == fewest) << king
    return found


@inline
def bonus(public: Public) -> int:
    """R6: the pay of the latest appointment's row."""
    return int(public.rules.pay[public.new_row])


@inline
def pay_level(rules: Rules) -> float:
    """R17: the rows' total pay over the usual total. It scales estimates that are made in chips."""
    total = 0
    for row in range(ROWS):
        total += rules.pay[row]
    return total / _USUAL_TOTAL


@kernel
def best_paid_row(rules: Rules) -> int:
    """Of rows that pay the same, the one nearest the King's."""
    best = 0
    for row in range(1, ROWS):
        if rules.pay[row] > rules.pay[best]:
            best = row
    return best


@kernel
def is_open(rows: Array, row: int) -> bool:
    """R5: the Soldiers' row, and each with fewer cards than the one below it."""
    return row == SOLDIER or count(rows[row]) < count(rows[row + 1])


@kernel
def open_rows(rows: Array) -> int:
    found = 0
    for row in range(ROWS):
        found |= is_open(rows, row) << row
    return found


@kernel
def on_board(rows: Array) -> int:
    cards = 0
    for row in range(ROWS):
        cards |= rows[row]
    return cards


@kernel
def row_of(rows: Array, card: int) -> int:
    """Binary digit by binary digit, so that a loop over cards need not search the rows."""
    ones, twos, fours = rows[1] | rows[3] | rows[5], rows[2] | rows[3], rows[4] | rows[5]
    return has(ones, card) + 2 * has(twos, card) + 4 * has(fours, card)


@kernel
def appointment(action: int) -> tuple[int, int]:
    """Its card and row: `divmod(action, ROWS)`, by the multiplication that needs no sign."""
    card = action * 171 >> 10
    return card, action - ROWS * card


@kernel
def next_seat(public: Public, seat: int) -> int:
    """R4: the next player still in, going up the seats and wrapping round."""
    later = public.still_in >> (seat + 1) << (seat + 1)
    return lowest(later if later else public.still_in)


@kernel
def supporters_needed(public: Public) -> int:
    """R9: half of the players that `majority` counts, rounded up."""
    return (count(public.still_in) - public.rules.majority_slack + 1) >> 1


@kernel
def cards_left(public: Public) -> int:
    return CARDS - public.drawn


@kernel
def unseen_cards(public: Public, me: Seat) -> int:
    return int(DECKS[public.rules.left_out] & ~(me.hand | public.dismissed | on_board(public.rows)))


@kernel
def richest_rival(public: Public, seat: int) -> int:
    """The most chips that anyone else holds."""
    most = 0
    for other in range(MOST_PLAYERS):
        if other != seat:
            most = max(most, public.chips[other])
    return most


@kernel
def turns_left(public: Public, seat: int) -> int:
    """The turns that a player has still to begin, if no one goes bankrupt."""
    if not has(public.still_in, seat):
        return 0
    in_order = (public.still_in | public.still_in << 8) >> (public.mover + 1)
    wait = count(in_order & (2 << (seat - public.mover - 1 & 7)) - 1)
    players = count(public.still_in)
    return (cards_left(public) + players - wait) // players


@kernel
def support_rate(public: Public, seat: int) -> float:
    """How often a player has supported motions, from a prior of one vote split evenly."""
    return float((public.supports[seat] + 0.5) / (public.supports[seat] + public.opposes[seat] + 1))


@kernel
def chance_of_carrying(public: Public) -> float:
    """R9, if each voter supports as often as they have so far."""
    tally = NO_VOTERS
    for seat in range(public.rules.num_players):
        if seat != public.mover and has(public.still_in, seat):
            tally = add_voter(tally, support_rate(public, seat))
    return tally[supporters_needed(public)]


@kernel
def add_voter(tally: Tally, rate: float) -> Tally:
    _, one, two, three = tally
    return 1.0, one + rate * (1 - one), two + rate * (one - two), three + rate * (two - three)
