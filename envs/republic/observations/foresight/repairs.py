"""The board that an action and its cheapest repair would leave, in the form that `offers` takes.

`outlook` does the same for any board. Without `challenges` a fine fits a byte, which is faster.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline
from hiddenranks.envs.jit.intrinsics.integers import choose, count, lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, least, load, packed, store, where
from hiddenranks.envs.jit.structs import Int64, Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import CARDS, JOKERS, KINGS_FOR, ORDINARY, PAY, ROWS
from hiddenranks.envs.republic.observations.foresight.offers import CARD_AT, NEVER, PAIRS, PLACES
from hiddenranks.envs.republic.state import APPOINTING, FIRST_DISMISSAL, SETTLE, Public

# FINES[card, row, a King's place]: what that King makes the card cost in that row.
_fits = KINGS_FOR[:, :, None] >> CARD_AT & 1 | (CARD_AT == ORDINARY)
FINES = ((1 - _fits) * PAIRS[:, None]).astype(np.uint8)
_EMPTY_BOARD = np.where(CARD_AT == ORDINARY, NEVER, 0).astype(np.uint8)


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


BOARD, REPAIR = dtype_of(Board), dtype_of(Repair)


@inline
def fits_bytes(public: Public) -> bool:
    """False only where contradictions have gone unchallenged, turn after turn."""
    pairs = PAIRS[0]  # for the card to come
    for row in range(ROWS):
        pairs += PAIRS[row] * count(public.rows[row] & ~JOKERS)
    return bool(pairs < NEVER)


@inline
def read_board(public: Public, out: Board) -> None:
    fines, cards = load(_EMPTY_BOARD, 0, PLACES), court.on_board(public.rows)
    out.row_of[ORDINARY] = 0  # for `fines_after`
    while cards:
        card, cards = lowest(cards), without_lowest(cards)
        row = out.row_of[card] = court.row_of(public.rows, card)
        fines += load(FINES[card, row], 0, PLACES)
    store(out.fines, 0, fines)


@inline
def plan(public: Public, board: Board, action: int, out: Repair) -> None:
    fines, card, row = load(board.fines, 0, PLACES), int(public.new_card), int(public.new_row)
    fine, dismissed, appointed = int(public.fine), 0, 0
    if action < FIRST_DISMISSAL:
        card, row = court.appointment(action)
        fines, appointed = fines + load(FINES[card, row], 0, PLACES), 1 << card
    elif action < SETTLE:
        leaving = action - FIRST_DISMISSAL
        fines -= load(FINES[leaving, board.row_of[leaving]], 0, PLACES)
        fine, dismissed = fine + PAY[board.row_of[leaving]], 1 << leaving
    allowed = where(load(FINES[card, row], 0, PLACES) == 0, fines, NEVER)
    if public.rules.dismiss_new_card and least(fines) < least(allowed):
        allowed = fines
    cheapest = least(allowed)
    king = CARD_AT[lowest(packed(allowed == cheapest))]
    gone = appointed & ~KINGS_FOR[king, row]
    for each in range(ROWS):
        gone |= public.rows[each] & ~KINGS_FOR[king, each]
    store(out.fines, 0, fines)
    out.gone, out.dismissed = gone & ~dismissed & ~JOKERS, dismissed
    out.card, out.row, out.fine = card, row, fine + 2 * cheapest


@inline
def fines_after(board: Board, repair: Repair) -> Lanes:
    fines, gone = load(repair.fines, 0, PLACES), repair.gone
    board.row_of[repair.card] = repair.row
    while True:
        for _ in range(3):  # A steady count is predictable. A joker, which costs nothing, pads it.
            card, gone = lowest(gone | JOKERS), without_lowest(gone)
            fines -= load(FINES[card, board.row_of[card]], 0, PLACES)
        if not gone:
            return fines


@inline
def rows_after(public: Public, repair: Repair, out: Array) -> None:
    kept, appointed = ~(repair.gone | repair.dismissed), (public.phase == APPOINTING) << repair.card
    for row in range(ROWS):
        out[row] = (public.rows[row] | choose(row == repair.row, appointed, 0)) & kept
