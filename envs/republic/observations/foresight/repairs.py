"""The board that an action and its cheapest repair would leave, in the form that `offers` takes.

`outlook` does the same for any board. Here a fine at the usual pay is a byte, which is faster.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline
from hiddenranks.envs.jit.intrinsics.integers import choose, count, lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, least, load, packed, store, where
from hiddenranks.envs.jit.structs import Int64, Record
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import CARDS, JOKERS, KINGS_FOR, ORDINARY, ROWS
from hiddenranks.envs.republic.observations.foresight import money, offers
from hiddenranks.envs.republic.observations.foresight.money import CARD_AT, PAIRS, PLACES, Tariff
from hiddenranks.envs.republic.state import APPOINTING, FIRST_DISMISSAL, SETTLE, Public

_NO_CARD = (CARD_AT == ORDINARY).astype(np.uint8)


class Board(Record):
    fines: Annotated[Array, np.uint8, PLACES]
    row_of: Annotated[Array, np.int8, CARDS]


class Repair(Record):
    fines: Annotated[Array, np.uint8, PLACES]  # before the repair
    gone: Int64  # the cards that it dismisses
    dismissed: Int64  # the card that the action itself does, as a set
    card: Int64  # the newly appointed one
    row: Int64
    fine: Int64  # the turn's whole one


BOARD, REPAIR = money.dtypes_of(Board), money.dtypes_of(Repair)


@inline
def fits_bytes(public: Public) -> bool:
    """At the usual pay. False only where contradictions have gone unchallenged, turn after turn."""
    pairs = PAIRS[0]  # for the card to come
    for row in range(ROWS):
        pairs += PAIRS[row] * count(public.rows[row] & ~JOKERS)
    return bool(pairs < money.never(Tariff(public.rules, money.IN_PAIRS)))


@inline
def read_board(tariff: Tariff, public: Public, out: Board) -> None:
    no_card = load(_NO_CARD, 0, PLACES) != 0
    fines = where(no_card, money.everywhere(tariff, money.never(tariff)), 0)
    cards = court.on_board(public.rows)
    out.row_of[ORDINARY] = 0  # for `fines_after`
    while cards:
        card, cards = lowest(cards), without_lowest(cards)
        row = out.row_of[card] = court.row_of(public.rows, card)
        fines += money.fines_for(tariff, card, row)
    store(out.fines, 0, fines)


@inline
def king_among(tariff: Tariff, places: int, rows: Array, gone: int) -> int:
    """One of the Kings that cost the same fine. It dismisses no card only because that is free."""
    if money.has_free_row(tariff):
        return lowest(court.sparing_kings(rows, gone, offers.cards_at(places)))
    return int(CARD_AT[lowest(places)])


@inline
def plan(tariff: Tariff, public: Public, board: Board, action: int, out: Repair) -> None:
    fines, card, row = load(board.fines, 0, PLACES), int(public.new_card), int(public.new_row)
    fine, dismissed, appointed = int(public.fine), 0, 0
    if action < FIRST_DISMISSAL:
        card, row = court.appointment(action)
        fines, appointed = fines + money.fines_for(tariff, card, row), 1 << card
    elif action < SETTLE:
        leaving = action - FIRST_DISMISSAL
        fines -= money.fines_for(tariff, leaving, board.row_of[leaving])
        fine, dismissed = fine + public.rules.pay[board.row_of[leaving]], 1 << leaving
    allowed = where(money.fits(card, row), fines, money.never(tariff))
    if public.rules.dismiss_new_card and least(fines) < least(allowed):
        allowed = fines
    cheapest = least(allowed)
    king = king_among(tariff, packed(allowed == cheapest), public.rows, dismissed)
    gone = appointed & ~KINGS_FOR[king, row]
    for each in range(ROWS):
        gone |= public.rows[each] & ~KINGS_FOR[king, each]
    store(out.fines, 0, fines)
    out.gone, out.dismissed = gone & ~dismissed & ~JOKERS, dismissed
    out.card, out.row, out.fine = card, row, fine + money.unit(tariff) * cheapest


@inline
def fines_after(tariff: Tariff, board: Board, repair: Repair) -> Lanes:
    fines, gone = load(repair.fines, 0, PLACES), repair.gone
    board.row_of[repair.card] = repair.row
    while True:
        for _ in range(3):  # A steady count is predictable. A joker, which costs nothing, pads it.
            card, gone = lowest(gone | JOKERS), without_lowest(gone)
            fines -= money.fines_for(tariff, card, board.row_of[card])
        if not gone:
            return fines


@inline
def rows_after(public: Public, repair: Repair, out: Array) -> None:
    kept, appointed = ~(repair.gone | repair.dismissed), (public.phase == APPOINTING) << repair.card
    for row in range(ROWS):
        out[row] = (public.rows[row] | choose(row == repair.row, appointed, 0)) & kept
