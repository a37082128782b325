"""What a board holds in store for the observer's hand, and for a hand of unseen cards.

Jokers are left out of both, since players keep them for the best-paid row. Money is in the
units of a `Tariff`.
"""

from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.choices import if_none
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    add_up,
    convert,
    least,
    load,
    maximum,
    packed,
    store,
    unpacked,
    where,
)
from hiddenranks.envs.jit.structs import Int64, Record
from hiddenranks.envs.layout import ONE, Layout, put, put_steps
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import BISHOP, CARDS, JOKERS, KING, KNIGHT, ROWS
from hiddenranks.envs.republic.observations.foresight import money, offers
from hiddenranks.envs.republic.observations.foresight.money import PLACES, Tariff
from hiddenranks.envs.republic.state import HAND

ByPlace: TypeAlias = Annotated[Array, np.uint8, PLACES]
_SOFT = 32  # chips: the fine at which a King stops counting as near
_CHEAP = np.array([12, 30, 60])  # chips

# HOLDS[unseen cards, those of some sort]: the chance of one among a mover's six.
_left = np.arange(CARDS + 1)[:, None, None] - np.arange(HAND + 1)
_misses = np.clip(1 - np.arange(PLACES + 1)[:, None] / np.maximum(_left, 1), 0, 1)
HOLDS = 1 - _misses.prod(axis=2)


class Prospect(Layout):
    DELAY = BISHOP, "the appointments that it would take to open the King, Queen and Lord rows, / 4"
    KING_DELAY = 3, "for the King row that is 1, 2, 3"
    CHEAP_KINGS = 3, "the square root of the Kings that a fine under 12, 30 and 60 allows, / 4"
    JOKERS = 1, "jokers in hand"
    OWN_NET = KNIGHT, "the hand's best net pay as King to Bishop, or zero, as a share of the pay"
    OWN_BEST = 1, "its best in the open rows / 32"
    OWN_COURT = 1, "the most, over all Kings, that it would earn as King to Bishop, less the fine"
    OWN_OFFICES = (
        2 * KNIGHT,
        "its mean number of Kings, Queens, Lords and Bishops under the possible Kings; then under "
        "all with a fine below 32, the cheaper counting for more",
    )
    UNSEEN_OFFICES = 2 * KNIGHT, "the same for the unseen cards, / 1, 2, 2 and 4"
    RIVAL_NET = KNIGHT, "the mean of `own_net` for a hand of unseen cards"
    RIVAL_FITS = KNIGHT, "the chance that such a hand can fill each of those rows with no fine"
    RIVAL_BEST = 1, "the mean of its best net pay in the open rows / 32"
    RIVAL_RICH = 2, "the chance that that is 20 or more, and 40 or more"


class Holding(Record):
    """Some ordinary cards, and what they would be under each King."""

    places: Int64
    size: Int64  # with any jokers
    jokers: Int64
    offices: Annotated[Array, np.uint8, KNIGHT, PLACES]
    pay: ByPlace  # of those offices


class Board(Record):
    """The first two are given, and `appraise` works out the rest."""

    fines: ByPlace
    rows: Annotated[Array, np.int64, ROWS]
    costs: Annotated[Array, np.uint8, ROWS, PLACES]
    nets: ByPlace  # each card's best in the open rows, or zero
    open_rows: Int64


HOLDING, BOARD = money.dtypes_of(Holding), money.dtypes_of(Board)


@inline
def read(by_place: Array) -> Lanes:
    return load(by_place, 0, PLACES)


@kernel
def hold(tariff: Tariff, cards: int, out: Holding) -> None:
    out.places, out.size, out.jokers = offers.places_of(cards), count(cards), count(cards & JOKERS)
    offers.count_offices(tariff, out.places, out.offices)
    pay = money.everywhere(tariff, 0)
    for row in range(KNIGHT):
        pay += read(out.offices[row]) * money.pay(tariff, row)
    store(out.pay, 0, pay)


@kernel
def appraise(tariff: Tariff, board: Board) -> None:
    offers.write_costs(read(board.fines), board.costs)
    board.open_rows, nets = court.open_rows(board.rows), money.everywhere(tariff, 0)
    for row in range(ROWS):
        nets = maximum(nets, nets_in(tariff, board, row) * has(board.open_rows, row))
    store(board.nets, 0, nets)


@inline
def nets_in(tariff: Tariff, board: Board, row: int) -> Lanes:
    """Each card's net pay there, or zero."""
    costs = read(board.costs[row])
    nets: Lanes = maximum(costs, money.pay(tariff, row)) - costs
    return nets


@inline
def _most(tariff: Tariff, amounts: Lanes) -> int:
    return money.never(tariff) - least(money.never(tariff) - amounts)


@inline
def best(tariff: Tariff, nets: Lanes, cards: Holding) -> int:
    return _most(tariff, where(unpacked(cards.places, PLACES), nets, 0))


@inline
def chance_of(wanted: Lanes, unseen: Holding) -> float:
    """That a mover's hand of unseen cards has one of those that are wanted."""
    return float(HOLDS[unseen.size, count(packed(wanted) & unseen.places)])


@inline
def mean_best(nets: Lanes, unseen: Holding) -> float:
    """Each unit counts by the chance of earning it."""
    total, holds, left = 0.0, HOLDS[unseen.size], where(unpacked(unseen.places, PLACES), nets, 0)
    while packed(left != 0):
        total += holds[count(packed(left != 0))] + holds[count(packed(left > 1))]
        left = maximum(left, 2) - 2
    return total


@inline
def rivals_best(board: Board, unseen: Holding) -> float:
    return mean_best(read(board.nets), unseen)


@inline
def delay(rows: Array, row: int) -> int:
    """R5: the appointments below a row that would open it."""
    wanted, missing = count(rows[row]) + 1, 0
    for below in range(row + 1, ROWS):
        if count(rows[below]) >= wanted:
            break
        missing += wanted - count(rows[below])
    return missing


@inline
def _total(tariff: Tariff, values: Lanes) -> int:
    return int(add_up(0, convert(values, if_none(tariff.wide, np.int16, np.int32))))


@kernel
def _places_of_possible_kings(rows: Array) -> int:
    return offers.places_of(court.possible_kings(rows))


@inline
def mean_under_possible_kings(tariff: Tariff, board: Board, by_king: Array) -> float:
    possible = read(board.fines) == 0
    if money.has_free_row(tariff):
        possible = unpacked(_places_of_possible_kings(board.rows), PLACES)
    return _total(tariff, where(possible, read(by_king), 0)) / max(count(packed(possible)), 1)


@kernel
def describe(tariff: Tariff, board: Board, hand: Holding, unseen: Holding, out: Array) -> None:
    """An appraised board's `Prospect`."""
    fines, nets = read(board.fines), read(board.nets)
    unit = money.unit(tariff)
    for row in range(BISHOP):
        put_steps(out, Prospect.DELAY + row, ONE // 4 * delay(board.rows, row))
        out[Prospect.KING_DELAY + row] = ONE * (delay(board.rows, KING) == row + 1)
        cheap = count(packed(fines < _CHEAP[row] // unit))
        out[Prospect.CHEAP_KINGS + row] = offers.ROOTS[cheap]
    put_steps(out, Prospect.JOKERS, ONE * hand.jokers)
    put_steps(out, Prospect.OWN_BEST, ONE // 32 * unit * best(tariff, nets, hand))
    profits = maximum(read(hand.pay), fines) - fines
    put_steps(out, Prospect.OWN_COURT, unit * _most(tariff, profits))
    put(out, Prospect.RIVAL_BEST, rivals_best(board, unseen) * (unit / 32))
    put(out, Prospect.RIVAL_RICH, chance_of(nets >= 20 // unit, unseen))
    put(out, Prospect.RIVAL_RICH + 1, chance_of(nets >= 40 // unit, unseen))
    weights = maximum(fines, _SOFT // unit) - fines
    weight = max(_total(tariff, weights), 1)
    for row in range(KNIGHT):
        earned, scale = nets_in(tariff, board, row), (1, 2, 2, 4)[row]
        own_net = money.share_of_pay(tariff, best(tariff, earned, hand), row)
        put(out, Prospect.OWN_NET + row, own_net)
        rival_net = money.share_of_pay(tariff, mean_best(earned, unseen), row)
        put(out, Prospect.RIVAL_NET + row, rival_net)
        put(out, Prospect.RIVAL_FITS + row, chance_of(read(board.costs[row]) == 0, unseen))
        own, others = hand.offices[row], unseen.offices[row]
        put(out, Prospect.OWN_OFFICES + row, mean_under_possible_kings(tariff, board, own))
        put(out, Prospect.OWN_OFFICES + KNIGHT + row, _total(tariff, weights * read(own)) / weight)
        possible = mean_under_possible_kings(tariff, board, others)
        put(out, Prospect.UNSEEN_OFFICES + row, possible / scale)
        near = _total(tariff, weights * read(others)) / weight
        put(out, Prospect.UNSEEN_OFFICES + KNIGHT + row, near / scale)
