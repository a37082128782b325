"""What an action would cost and leave behind, worked out from the public record and one hand.

The scripted players and the search share this arithmetic.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import convert, load, minimum, rearranging
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_below, least_where
from hiddenranks.envs.jit.structs import Float, Int64, Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import (
    ALL_KINGS,
    JOKERS,
    KINGS_FOR,
    ORDINARY,
    PAY,
    ROWS,
)
from hiddenranks.envs.republic.observations.foresight import offers
from hiddenranks.envs.republic.state import APPOINTING, FIRST_DISMISSAL, SETTLE, Public, Seat

_LANES = 64  # Kings, padded so that loops over them become whole vectors
_NEVER = 8192  # more than any fine
_in_places = rearranging(offers.CARD_AT.tolist())

# _CLASH[card, row, king] is 1 where that King would have the card dismissed from that row.
_CLASH = (1 - (KINGS_FOR[:, :, None] >> np.arange(_LANES) & 1)).astype(np.int16)
_CLASH[:, :, ORDINARY:] = 0


class Board(Record):
    """A board, with the fine that would make it fit each King."""

    fines: Annotated[Array, np.int16, _LANES]
    rows: Annotated[Array, np.int64, ROWS]


class Outlook(Record):
    """A consistent board, as the observer and the next player would find it."""

    board: Board
    own_net: Annotated[Array, np.int64, ROWS]  # by row: the hand's best net pay, were it open
    own_best: Int64  # in the open rows
    next_best: Float  # the next player's expected best net pay


BOARD, OUTLOOK = dtype_of(Board), dtype_of(Outlook)


@kernel
def read_board(public: Public, board: Board) -> None:
    for king in range(_LANES):
        board.fines[king] = 0 if king < ORDINARY else _NEVER
    for row in range(ROWS):
        cards = board.rows[row] = public.rows[row]
        while cards:
            charge(board, lowest(cards), row, PAY[row])
            cards = without_lowest(cards)


@kernel
def charge(board: Board, card: int, row: int, pay: int) -> None:
    for king in range(_LANES):
        board.fines[king] += pay * _CLASH[card, row, king]


@kernel
def cheapest_repair(board: Board, public: Public, card: int, row: int) -> tuple[int, int]:
    """The least fine that makes the board consistent with `card` newly in `row`, and its King."""
    kings = KINGS_FOR[card, row]
    fine = least_where(board.fines, kings)
    if public.rules.dismiss_new_card:
        to_come = public.phase == APPOINTING and not has(board.rows[row], card)
        without = least_where(board.fines, ALL_KINGS) + PAY[row] * to_come
        if without < fine:
            return int(without), lowest(bits_below(board.fines, without - PAY[row] * to_come + 1))
    return fine, lowest(bits_below(board.fines, fine + 1) & kings)


@kernel
def clashing(board: Board, king: int) -> int:
    """The cards that must go for the board to fit this King."""
    cards = 0
    for row in range(ROWS):
        cards |= board.rows[row] & ~KINGS_FOR[king, row] & ~JOKERS
    return cards


@kernel
def imagine_action(
    outlook: Outlook, board: Board, public: Public, me: Seat, action: int
) -> tuple[int, int, int]:
    """Play the mover's action and the cheapest repair on `outlook.board`.

    Returns the turn's whole fine, its bonus and the remaining hand.
    """
    outlook.board = board
    after, card, row, fine = outlook.board, public.new_card, public.new_row, public.fine
    if action < FIRST_DISMISSAL:
        card, row = action // ROWS, action % ROWS
        after.rows[row] |= 1 << card
        charge(after, card, row, PAY[row])
    elif action < SETTLE:
        fine += remove(after, 1 << (action - FIRST_DISMISSAL))
    gone = clashing(after, cheapest_repair(after, public, card, row)[1])
    return fine + remove(after, gone), PAY[row], me.hand & ~(1 << card)


@kernel
def remove(board: Board, gone: int) -> int:
    """Dismiss these cards, and return their fine."""
    fine = 0
    while gone:
        card, gone = lowest(gone), without_lowest(gone)
        row = court.row_of(board.rows, card)
        board.rows[row] ^= 1 << card
        charge(board, card, row, -PAY[row])
        fine += PAY[row]
    return fine


@kernel
def assess(outlook: Outlook, public: Public, me: Seat, hand: int) -> None:
    """Fill in what the imagined board offers `hand`, and a hand of cards that `me` has not seen."""
    offered, pairs = scratch(offers.OFFERS), load(outlook.board.fines, 0, _LANES) >> 1
    fines = _in_places(convert(minimum(pairs, offers.NEVER), np.uint8))
    open_rows = court.open_rows(outlook.board.rows)
    offers.appraise(fines, open_rows, hand, court.unseen_cards(public, me), offered)
    for row in range(ROWS):
        outlook.own_net[row] = PAY[row] - 2 * offered.own_fines[row]
    outlook.own_best = offered.own_best
    outlook.next_best = offered.next_best if court.cards_left(public) else 0.0
