"""Republic's raw observation: one flat vector, with seats counted from the observer."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import bytes_of_bits
from hiddenranks.envs.jit.intrinsics.vectors import (
    BLOCK,
    count_from_block,
    hundreds_word,
    load_word,
    spread_bits,
    store_word,
    units_word,
)
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.layout import Layout, hundreds_and_units
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import CARDS, PAY, ROWS
from hiddenranks.envs.republic.state import MOST_PLAYERS, OVER, PHASES, Public, Seat

_TURNS = 39  # in the longest game, which has three players


class Plane(Layout):
    HAND = CARDS, "the observer's hand, one entry a card"
    BOARD = ROWS * CARDS, "the cards in each row, King row first"
    DISMISSED = CARDS, "every card dismissed"
    JUST_DISMISSED = CARDS, "the cards dismissed since the latest appointment"
    NEW_CARD = CARDS, "the card appointed last"
    KINGS = CARDS, "the possible Kings; all zero with `challenges` (R12)"
    APPOINTED_BY = (
        CARDS,
        "who appointed each card: 1 the observer, 2 the next seat, ...; 0 no one",
        6,
    )
    STILL_IN = MOST_PLAYERS, "the seats still in"
    MOVER = MOST_PLAYERS, "whose turn it is"
    BALLOT = MOST_PLAYERS, "on the latest motion: 1 for, 2 against, 0 none or still secret", 2
    MOTIONS = MOST_PLAYERS, "impeachments moved", _TURNS
    CARRIED = MOST_PLAYERS, "of those, how many carried", _TURNS
    SUPPORTS = MOST_PLAYERS, "votes cast in favour", _TURNS
    OPPOSES = MOST_PLAYERS, "votes cast against", _TURNS
    BACKED_ME = MOST_PLAYERS, "votes cast for the observer's motions", _TURNS
    PHASE = len(PHASES), "appoint, dismiss, vote, challenge, repair, over"
    OPEN_ROWS = ROWS, "the rows that R5 leaves open"
    CHIP_HUNDREDS = MOST_PLAYERS, "each seat's chips, divided by 100", 23
    CHIP_UNITS = MOST_PLAYERS, "and the remainder", 99
    BONUS = 1, "the pay of the latest appointment's row", 60
    FINE_HUNDREDS = 1, "the fine not yet paid, divided by 100", 23
    FINE_UNITS = 1, "and the remainder", 99
    DECK = 1, "cards left to draw", _TURNS
    PLAYERS = 1, "seats at the table", MOST_PLAYERS
    NEEDED = 1, "supporters that a motion needs", 3


@inline
def write(public: Public, me: Seat, out: Array) -> None:
    # Each part spills a few zeros into the next, so they are written in order.
    seats, observer = public.rules.num_players, me.number
    spread_bits(out, Plane.HAND, me.hand)
    for row in range(ROWS):
        spread_bits(out, Plane.BOARD + CARDS * row, public.rows[row])
    spread_bits(out, Plane.DISMISSED, public.dismissed)
    spread_bits(out, Plane.JUST_DISMISSED, public.just_dismissed)
    spread_bits(out, Plane.NEW_CARD, 0 if public.new_card == NOBODY else 1 << public.new_card)
    spread_bits(out, Plane.KINGS, 0 if public.rules.challenges else public.kings)
    for card in (0, CARDS - BLOCK):
        count_from_block(out, Plane.APPOINTED_BY + card, public.appointed_by, card, observer, seats)

    mover = 0 if public.phase == OVER else 1 << 8 * public.mover
    store_word(out, Plane.STILL_IN, _turned(bytes_of_bits(public.still_in), seats, observer))
    store_word(out, Plane.MOVER, _turned(mover, seats, observer))
    store_word(out, Plane.BALLOT, _turned(load_word(public.ballots), seats, observer) | me.ballot)
    store_word(out, Plane.MOTIONS, _turned(load_word(public.motions), seats, observer))
    store_word(out, Plane.CARRIED, _turned(load_word(public.carried), seats, observer))
    store_word(out, Plane.SUPPORTS, _turned(load_word(public.supports), seats, observer))
    store_word(out, Plane.OPPOSES, _turned(load_word(public.opposes), seats, observer))
    store_word(out, Plane.BACKED_ME, _turned(load_word(public.backers[observer]), seats, observer))
    store_word(out, Plane.PHASE, 1 << 8 * public.phase)
    store_word(out, Plane.OPEN_ROWS, bytes_of_bits(court.open_rows(public.rows)))
    store_word(out, Plane.CHIP_HUNDREDS, _turned(hundreds_word(public.chips), seats, observer))
    store_word(out, Plane.CHIP_UNITS, _turned(units_word(public.chips), seats, observer))
    out[Plane.BONUS] = PAY[public.new_row] * (public.new_card != NOBODY)
    out[Plane.FINE_HUNDREDS], out[Plane.FINE_UNITS] = hundreds_and_units(public.fine)
    out[Plane.DECK] = court.cards_left(public)
    out[Plane.PLAYERS] = seats
    out[Plane.NEEDED] = court.supporters_needed(public)


@kernel
def _turned(word: int, seats: int, observer: int) -> int:
    """A byte for each seat, turned so that the observer's comes first."""
    return (word >> 8 * observer | word << 8 * (seats - observer)) & ((1 << 8 * seats) - 1)


@kernel
def prefetch(public: Public, me: Seat) -> None:
    """The head of the state is all of it."""
