"""Republic's raw observation: one flat vector, with seats counted from the observer."""

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.lanes import load, store
from hiddenranks.envs.jit.intrinsics.vectors import (
    BLOCK,
    count_from_block,
    hundreds_word,
    load_word,
    reorder_word,
    spread_bits,
    store_word,
    units_word,
)
from hiddenranks.envs.jit.structs import NOBODY, WORD
from hiddenranks.envs.layout import Layout, hundreds_and_units
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import CARDS, ROWS, USUAL_PAY
from hiddenranks.envs.republic.options import Options
from hiddenranks.envs.republic.state import MOST_PLAYERS, OVER, PHASES, USUAL_CHIPS, Public, Seat

_TURNS = 39  # in the longest game, which has three players with full hands

# _TURNED[seats, observer] orders a byte for each seat so that the observer's comes first. The rest
# are copies of the last byte, which no seat has and so is zero.
_seats, _observers, _places = np.ogrid[: MOST_PLAYERS + 1, :MOST_PLAYERS, :8]
_TURNED = np.where(_places < _seats, (_observers + _places) % np.maximum(_seats, 1), 7).astype(
    np.int8
)
# A row for each set of seats.
_SEAT_BYTES = (np.arange(1 << MOST_PLAYERS)[:, None] >> np.arange(8) & 1).astype(np.int8)
# A window on it is one-hot, or empty.
_LONE_ONE = (np.arange(2 * WORD + 1) == WORD).astype(np.uint8)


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


_COUNTS_OF_TURNS = [part for part in Plane if part.highest == _TURNS]


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    return {"observation": Plane.planes_space()}


def space_under(options: Options) -> spaces.Box:
    """`Plane`'s bounds, raised where smaller hands (R16) or other amounts (R17) need that."""
    turns = options.cards - options.num_players * options.hand
    needed = dict.fromkeys(_COUNTS_OF_TURNS, turns)
    if tuple(options.pay) != USUAL_PAY or options.chips != USUAL_CHIPS:
        # A turn pays a player one bonus at most, and adds one card that could be fined.
        most_pay = turns * max(options.pay)
        most_chips = options.chips + options.head_start * (options.num_players - 1) + most_pay
        needed[Plane.CHIP_HUNDREDS] = most_chips // 100
        needed[Plane.BONUS] = max(options.pay)
        needed[Plane.FINE_HUNDREDS] = most_pay // 100
    usual = Plane.planes_space()
    high = usual.high.copy()
    for part, highest in needed.items():
        high[part : part + part.size] = max(part.highest, highest)
    return spaces.Box(usual.low, high, dtype=np.uint8)


@inline
def write(public: Public, me: Seat, out: Array) -> None:
    # Each part spills a few zeros into the next, so they are written in order.
    seats, observer = public.rules.num_players, me.number
    spread_bits(out, Plane.HAND, me.hand)
    for row in range(ROWS):
        spread_bits(out, Plane.BOARD + CARDS * row, public.rows[row])
    spread_bits(out, Plane.DISMISSED, public.dismissed)
    spread_bits(out, Plane.JUST_DISMISSED, public.just_dismissed)
    store(out, Plane.NEW_CARD, load(_LONE_ONE, WORD - public.new_card, WORD))
    spread_bits(out, Plane.KINGS, 0 if public.rules.challenges else public.kings)
    for card in (0, CARDS - BLOCK):
        count_from_block(out, Plane.APPOINTED_BY + card, public.appointed_by, card, observer, seats)

    turned = load_word(_TURNED[seats, observer])
    mover = (public.phase != OVER) << public.mover
    _put_by_seat(out, Plane.STILL_IN, _SEAT_BYTES[public.still_in], turned)
    _put_by_seat(out, Plane.MOVER, _SEAT_BYTES[mover], turned)
    store_word(out, Plane.BALLOT, reorder_word(load_word(public.ballots), turned) | me.ballot)
    _put_by_seat(out, Plane.MOTIONS, public.motions, turned)
    _put_by_seat(out, Plane.CARRIED, public.carried, turned)
    _put_by_seat(out, Plane.SUPPORTS, public.supports, turned)
    _put_by_seat(out, Plane.OPPOSES, public.opposes, turned)
    _put_by_seat(out, Plane.BACKED_ME, public.backers[observer], turned)
    store_word(out, Plane.PHASE, 1 << 8 * public.phase)
    for row in range(ROWS):
        out[Plane.OPEN_ROWS + row] = court.is_open(public.rows, row)
    hundreds, units = hundreds_word(public.chips), units_word(public.chips)
    store_word(out, Plane.CHIP_HUNDREDS, reorder_word(hundreds, turned))
    store_word(out, Plane.CHIP_UNITS, reorder_word(units, turned))
    out[Plane.BONUS] = court.bonus(public) * (public.new_card != NOBODY)
    out[Plane.FINE_HUNDREDS], out[Plane.FINE_UNITS] = hundreds_and_units(public.fine)
    out[Plane.DECK] = court.cards_left(public)
    out[Plane.PLAYERS] = seats
    out[Plane.NEEDED] = court.supporters_needed(public)


@inline
def _put_by_seat(out: Array, start: int, values: Array, turned: int) -> None:
    store_word(out, start, reorder_word(load_word(values), turned))


@kernel
def prefetch(public: Public, me: Seat) -> None:
    """The head of the state is all of it."""
