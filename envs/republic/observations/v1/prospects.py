"""What a board holds in store for the observer's hand, and for a hand of unseen cards.

Jokers are left out of both, since players keep them for the King's row.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    add_up,
    convert,
    least,
    load,
    maximum,
    packed,
    repeated,
    store,
    unpacked,
    where,
)
from hiddenranks.envs.jit.structs import Int64, Record, dtype_of
from hiddenranks.envs.layout import ONE, Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import BISHOP, CARDS, JOKERS, KING, KNIGHT, ROWS
from hiddenranks.envs.republic.observations.foresight import offers
from hiddenranks.envs.republic.observations.foresight.offers import NEVER, PAIRS, PLACES
from hiddenranks.envs.republic.state import HAND

ByPlace: TypeAlias = Annotated[Array, np.uint8, PLACES]
_SOFT = 16  # pairs of chips: the fine at which a King stops counting as near
_CHEAP = np.array([6, 15, 30])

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
    pay: ByPlace  # of those offices, in pairs


class Board(Record):
    """The first two are given, and `appraise` works out the rest."""

    fines: ByPlace
    rows: Annotated[Array, np.int64, ROWS]
    costs: Annotated[Array, np.uint8, ROWS, PLACES]
    nets: ByPlace  # each card's best in the open rows, or zero, in pairs
    open_rows: Int64


HOLDING, BOARD = dtype_of(Holding), dtype_of(Board)


@inline
def read(by_place: Array) -> Lanes:
    return load(by_place, 0, PLACES)


@kernel
def hold(cards: int, out: Holding) -> None:
    out.places, out.size, out.jokers = offers.places_of(cards), count(cards), count(cards & JOKERS)
    offers.count_offices(out.places, out.offices)
    pay = repeated(0, np.uint8, PLACES)
    for row in range(KNIGHT):
        pay += read(out.offices[row]) * PAIRS[row]
    store(out.pay, 0, pay)


@kernel
def appraise(board: Board) -> None:
    offers.write_costs(read(board.fines), board.costs)
    board.open_rows, nets = court.open_rows(board.rows), repeated(0, np.uint8, PLACES)
    for row in range(ROWS):
        nets = maximum(nets, nets_in(board, row) * has(board.open_rows, row))
    store(board.nets, 0, nets)


@inline
def nets_in(board: Board, row: int) -> Lanes:
    """Each card's net pay there, or zero, in pairs."""
    costs = read(board.costs[row])
    nets: Lanes = maximum(costs, PAIRS[row]) - costs
    return nets


@inline
def best(nets: Lanes, cards: Holding) -> int:
    return NEVER - least(NEVER - where(unpacked(cards.places, PLACES), nets, 0))


@inline
def chance_of(nets: Lanes, pairs: int, unseen: Holding) -> float:
    """That a mover's hand of unseen cards has one that earns at least so much."""
    return float(HOLDS[unseen.size, count(packed(nets >= pairs) & unseen.places)])


@inline
def mean_best(nets: Lanes, unseen: Holding) -> float:
    """Each pair of chips counts by the chance of earning it."""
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
def _total(values: Lanes) -> int:
    return int(add_up(0, convert(values, np.int16)))


@inline
def mean_under_possible_kings(board: Board, by_king: Array) -> float:
    possible = read(board.fines) == 0
    return _total(where(possible, read(by_king), 0)) / max(count(packed(possible)), 1)


@kernel
def describe(board: Board, hand: Holding, unseen: Holding, out: Array) -> None:
    """An appraised board's `Prospect`."""
    fines, nets = read(board.fines), read(board.nets)
    for row in range(BISHOP):
        put(out, Prospect.DELAY + row, delay(board.rows, row) / 4)
        out[Prospect.KING_DELAY + row] = ONE * (delay(board.rows, KING) == row + 1)
        put(out, Prospect.CHEAP_KINGS + row, math.sqrt(count(packed(fines < _CHEAP[row]))) / 4)
    put(out, Prospect.JOKERS, hand.jokers / 1)
    put(out, Prospect.OWN_BEST, best(nets, hand) / 16)
    profits = maximum(read(hand.pay), fines) - fines
    put(out, Prospect.OWN_COURT, (NEVER - least(NEVER - profits)) / 32)
    put(out, Prospect.RIVAL_BEST, rivals_best(board, unseen) / 16)
    put(out, Prospect.RIVAL_RICH, chance_of(nets, 10, unseen))
    put(out, Prospect.RIVAL_RICH + 1, chance_of(nets, 20, unseen))
    weights = maximum(fines, _SOFT) - fines
    weight = max(_total(weights), 1)
    for row in range(KNIGHT):
        earned, scale = nets_in(board, row), (1, 2, 2, 4)[row]
        put(out, Prospect.OWN_NET + row, best(earned, hand) / PAIRS[row])
        put(out, Prospect.RIVAL_NET + row, mean_best(earned, unseen) / PAIRS[row])
        put(out, Prospect.RIVAL_FITS + row, chance_of(earned, PAIRS[row], unseen))
        own, others = hand.offices[row], unseen.offices[row]
        put(out, Prospect.OWN_OFFICES + row, mean_under_possible_kings(board, own))
        put(out, Prospect.OWN_OFFICES + KNIGHT + row, _total(weights * read(own)) / weight)
        put(out, Prospect.UNSEEN_OFFICES + row, mean_under_possible_kings(board, others) / scale)
        near = _total(weights * read(others)) / weight
        put(out, Prospect.UNSEEN_OFFICES + KNIGHT + row, near / scale)
