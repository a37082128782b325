"""What an action would cost and leave behind, worked out from the public record and one hand.

The scripted players and the search share this arithmetic.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import load, minimum, rearranging, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_below, least_where
from hiddenranks.envs.jit.structs import Float, Int64, Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import (
    ALL_KINGS,
    JOKERS,
    KINGS_FOR,
    ORDINARY,
    ROWS,
)
from hiddenranks.envs.republic.observations.foresight import money, offers
from hiddenranks.envs.republic.observations.foresight.money import Tariff
from hiddenranks.envs.republic.state import FIRST_DISMISSAL, SETTLE, Public, Rules, Seat

_LANES = 64  # Kings, padded so that loops over them become whole vectors
_NEVER = 1 << 14  # more than any fine
_RICH = 10  # chips, at the usual pay: a row that pays so much is worth keeping a card for
_in_places = rearranging(money.CARD_AT.tolist())

# _CLASH[card, row, king] is all ones where that King would have the card dismissed from that row.
_CLASH = ((KINGS_FOR[:, :, None] >> np.arange(_LANES) & 1) - 1).astype(np.int16)
_CLASH[:, :, ORDINARY:] = 0
_EMPTY_BOARD = np.where(np.arange(_LANES) < ORDINARY, 0, _NEVER).astype(np.int16)


class Board(Record):
    """A board, with the fine that would make it fit each King."""

    fines: Annotated[Array, np.int16, _LANES]
    rows: Annotated[Array, np.int64, ROWS]


class Outlook(Record):
    """A consistent board, as the observer and the next player would find it."""

    board: Board
    earnings: Int64  # the hand's best net pay in the well-paid rows, were they open, or zero
    next_best: Float  # the next player's expected best net pay


BOARD, OUTLOOK = dtype_of(Board), dtype_of(Outlook)


@kernel
def read_board(public: Public, board: Board) -> None:
    fines = load(_EMPTY_BOARD, 0, _LANES)
    for row in range(ROWS):
        cards = board.rows[row] = public.rows[row]
        pay = public.rules.pay[row]
        while cards:
            fines += load(_CLASH[lowest(cards), row], 0, _LANES) & pay
            cards = without_lowest(cards)
    store(board.fines, 0, fines)


@inline
def charge(board: Board, card: int, row: int, pay: int) -> None:
    fines = load(_CLASH[card, row], 0, _LANES) & pay
    store(board.fines, 0, load(board.fines, 0, _LANES) + fines)


@kernel
def least_fine(board: Board, rules: Rules, card: int, row: int) -> int:
    """The least that would make the board consistent, were `card` appointed to `row`."""
    fine = least_where(board.fines, KINGS_FOR[card, row])
    if rules.dismiss_new_card:
        return int(min(fine, least_where(board.fines, ALL_KINGS) + rules.pay[row]))
    return fine


@inline
def cheapest_kings(board: Board, rules: Rules, kings: int) -> int:
    """Those of these Kings with the least fine. None dismisses a card only because that is free."""
    cheapest = kings & bits_below(board.fines, least_where(board.fines, kings) + 1)
    return court.sparing_kings(board.rows, 0, cheapest) if rules.free_row else cheapest


@kernel
def cheapest_repair(board: Board, rules: Rules, card: int, row: int) -> int:
    """The cards to dismiss, for the least fine, from a board that has `card` newly in `row`."""
    kings = KINGS_FOR[card, row]
    if rules.dismiss_new_card:
        keeping_it = least_where(board.fines, kings)
        if least_where(board.fines, ALL_KINGS) < keeping_it:
            kings = ALL_KINGS
    return clashing(board, lowest(cheapest_kings(board, rules, kings)))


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
        charge(after, card, row, public.rules.pay[row])
    elif action < SETTLE:
        fine += remove(after, public.rules, 1 << (action - FIRST_DISMISSAL))
    fine += remove(after, public.rules, cheapest_repair(after, public.rules, card, row))
    return fine, public.rules.pay[row], me.hand & ~(1 << card)


@kernel
def remove(board: Board, rules: Rules, gone: int) -> int:
    """Dismiss these cards, and return their fine."""
    fine = 0
    while gone:
        card, gone = lowest(gone), without_lowest(gone)
        row = court.row_of(board.rows, card)
        board.rows[row] ^= 1 << card
        charge(board, card, row, -rules.pay[row])
        fine += rules.pay[row]
    return fine


@inline
def assess(outlook: Outlook, public: Public, me: Seat, hand: int) -> None:
    """Fill in what the imagined board offers `hand`, and a hand of cards that `me` has not seen."""
    if public.rules.usual_pay:
        _assess(Tariff(public.rules, money.IN_PAIRS), outlook, public, me, hand)
    else:
        _assess(Tariff(public.rules, money.IN_CHIPS), outlook, public, me, hand)


@kernel
def _assess(tariff: Tariff, outlook: Outlook, public: Public, me: Seat, hand: int) -> None:
    offered = scratch(offers.OFFERS)
    unit = money.unit(tariff)
    chips = load(outlook.board.fines, 0, _LANES)
    amounts = minimum(chips >> (unit - 1), min(money.never(tariff), _NEVER))
    fines = _in_places(money.as_amounts(tariff, amounts))
    open_rows = court.open_rows(outlook.board.rows)
    offers.appraise(tariff, fines, open_rows, hand, court.unseen_cards(public, me), offered)
    rich = _RICH * money.level(tariff)
    earnings = 0
    for row in range(ROWS):
        if unit * money.pay(tariff, row) >= rich:
            earnings = max(earnings, money.pay(tariff, row) - offered.own_fines[row])
    outlook.earnings = unit * earnings
    outlook.next_best = offered.next_best if court.cards_left(public) else 0.0
