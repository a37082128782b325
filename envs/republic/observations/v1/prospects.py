"""What a board holds in store for the observer's hand, and for a hand of unseen cards.

Jokers are left out of both, since players keep them for the best-paid row. Money is in the
units of a `Tariff`.
"""

from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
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
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Int64, Record, dtype_of
from hiddenranks.envs.layout import ONE, Layout, put_all
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import (
    BISHOP,
    CARDS,
    JOKERS,
    KING,
    KNIGHT,
    LORD,
    QUEEN,
    ROWS,
    SOLDIER,
)
from hiddenranks.envs.republic.observations.foresight import money, offers
from hiddenranks.envs.republic.observations.foresight.money import PLACES, Tariff
from hiddenranks.envs.republic.state import HAND

ByPlace: TypeAlias = Annotated[Array, np.uint8, PLACES]
_SOFT = 32  # chips: the fine at which a King stops counting as near
_CHEAP = np.array([12, 30, 60])  # chips
_EACH_BYTE = 0x01010101010101
_TOP_BITS = 0x80 * _EACH_BYTE
_TALLEST = 0x7F  # cards, in a row beneath the last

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

    offices: Annotated[Array, np.uint8, KNIGHT, PLACES]
    pay: ByPlace  # of those offices
    mask: ByPlace  # all ones at its places
    places: Int64
    size: Int64  # with any jokers
    jokers: Int64
    spare: Annotated[Array, np.int8, 40]  # so that each begins at a cache line


class Board(Record):
    """`fines` and `rows` are given, and `appraise` works out the rest."""

    fines: ByPlace
    costs: Annotated[Array, np.uint8, ROWS, PLACES]
    nets: ByPlace  # each card's best in the open rows, or zero
    possible: ByPlace  # all ones at the possible Kings
    rows: Annotated[Array, np.int64, ROWS]
    heights: Int64  # a byte for each row, with its number of cards
    open_rows: Int64


_WIDTH = Prospect.width()


class _Unrounded(Record):
    prospect: Annotated[Array, np.float64, _WIDTH]


HOLDING, BOARD = money.dtypes_of(Holding), money.dtypes_of(Board)
_UNROUNDED = dtype_of(_Unrounded)


@inline
def read(by_place: Array) -> Lanes:
    return load(by_place, 0, PLACES)


@inline
def _mask_of(tariff: Tariff, chosen: Lanes) -> Lanes:
    """Without AVX-512, booleans that outlive a branch or a loop are kept one by one."""
    return where(chosen, money.everywhere(tariff, money.never(tariff)), 0)


@kernel
def hold(tariff: Tariff, cards: int, out: Holding) -> None:
    out.places, out.size, out.jokers = offers.places_of(cards), count(cards), count(cards & JOKERS)
    store(out.mask, 0, _mask_of(tariff, unpacked(out.places, PLACES)))
    offers.count_offices(tariff, out.places, out.offices)
    pay = money.everywhere(tariff, 0)
    for row in range(KNIGHT):
        pay += read(out.offices[row]) * money.pay(tariff, row)
    store(out.pay, 0, pay)


@kernel
def appraise(tariff: Tariff, board: Board) -> None:
    offers.write_costs(read(board.fines), board.costs)
    possible = _mask_of(tariff, read(board.fines) == 0)
    if money.has_free_row(tariff):
        possible = _mask_of(tariff, unpacked(_places_of_possible_kings(board.rows), PLACES))
    store(board.possible, 0, possible)
    heights = 0
    for row in range(ROWS):
        heights |= count(board.rows[row]) << 8 * row
    board.heights = heights
    board.open_rows = court.open_rows(board.rows)
    nets = _open_nets_in(tariff, board, KING)
    nets = maximum(nets, _open_nets_in(tariff, board, QUEEN))
    nets = maximum(nets, _open_nets_in(tariff, board, LORD))
    nets = maximum(nets, _open_nets_in(tariff, board, BISHOP))
    nets = maximum(nets, _open_nets_in(tariff, board, KNIGHT))
    store(board.nets, 0, maximum(nets, nets_in(tariff, board, SOLDIER)))


@inline
def _open_nets_in(tariff: Tariff, board: Board, row: int) -> Lanes:
    costs = read(board.costs[row])
    nets: Lanes = maximum(costs, money.pay(tariff, row) * has(board.open_rows, row)) - costs
    return nets


@inline
def nets_in(tariff: Tariff, board: Board, row: int) -> Lanes:
    """Each card's net pay there, or zero."""
    costs = read(board.costs[row])
    nets: Lanes = maximum(costs, money.pay(tariff, row)) - costs
    return nets


@inline
def most(tariff: Tariff, amounts: Lanes) -> int:
    return money.never(tariff) - least(money.never(tariff) - amounts)


@inline
def best(tariff: Tariff, nets: Lanes, cards: Holding) -> int:
    return most(tariff, nets & read(cards.mask))


@inline
def chance_of(wanted: Lanes, unseen: Holding) -> float:
    """That a mover's hand of unseen cards has one of those that are wanted."""
    return float(HOLDS[unseen.size, count(packed(wanted) & unseen.places)])


@inline
def mean_best(tariff: Tariff, nets: Lanes, highest: int, unseen: Holding) -> float:
    """Each unit counts by the chance of earning it. No net is above `highest`."""
    total = 0.0
    holds = HOLDS[unseen.size]
    short = 0 - money.as_signed(tariff, nets & read(unseen.mask))  # Below 0, it earns the unit.
    for _ in range(0, highest, 2):
        first = holds[count(packed(short < 0))]
        short += 1
        second = holds[count(packed(short < 0))]
        short += 1
        total += first + second
    return total


@inline
def rivals_best(tariff: Tariff, board: Board, unseen: Holding) -> float:
    return mean_best(tariff, read(board.nets), money.best_pay(tariff, board.open_rows), unseen)


@inline
def delay(board: Board, row: int) -> int:
    """R5: the appointments below a row that would open it."""
    wanted = (board.heights >> 8 * row & 255) + 1
    below = (board.heights | _TALLEST << 8 * ROWS) >> 8 * (row + 1)
    # In every byte at once: the top bit survives where a row has enough.
    enough = (below | _TOP_BITS) - wanted * _EACH_BYTE & _TOP_BITS
    short_rows = lowest(enough) >> 3
    running_totals = (below << 8) * _EACH_BYTE
    return short_rows * wanted - (running_totals >> 8 * short_rows & 255)


@inline
def _total(values: Lanes) -> int:
    return int(add_up(0, convert(values, np.int32)))


@kernel
def _places_of_possible_kings(rows: Array) -> int:
    return offers.places_of(court.possible_kings(rows))


@inline
def mean_under_possible_kings(board: Board, by_king: Array) -> float:
    possible = read(board.possible)
    return _total(possible & read(by_king)) / max(count(packed(possible != 0)), 1)


@kernel
def describe(tariff: Tariff, board: Board, hand: Holding, unseen: Holding, out: Array) -> float:
    """An appraised board's `Prospect`. Returns its `rivals_best`."""
    fines = read(board.fines)
    nets = read(board.nets)
    unit = money.unit(tariff)
    found = scratch(_UNROUNDED).prospect[:]
    king_delay = delay(board, KING)
    for row in range(BISHOP):
        found[Prospect.DELAY + row] = delay(board, row) / 4
        found[Prospect.KING_DELAY + row] = king_delay == row + 1
        cheap = count(packed(fines < _CHEAP[row] // unit))
        found[Prospect.CHEAP_KINGS + row] = offers.ROOTS[cheap] / ONE
    found[Prospect.JOKERS] = hand.jokers
    found[Prospect.OWN_BEST] = unit * best(tariff, nets, hand) / 32
    profits = maximum(read(hand.pay), fines) - fines
    found[Prospect.OWN_COURT] = unit * most(tariff, profits) / ONE
    rivals = rivals_best(tariff, board, unseen)
    found[Prospect.RIVAL_BEST] = rivals * (unit / 32)
    found[Prospect.RIVAL_RICH] = chance_of(nets >= 20 // unit, unseen)
    found[Prospect.RIVAL_RICH + 1] = chance_of(nets >= 40 // unit, unseen)
    weights = maximum(fines, _SOFT // unit) - fines
    weight = max(_total(weights), 1)
    for row in range(KNIGHT):
        earned = nets_in(tariff, board, row)
        found[Prospect.OWN_NET + row] = money.share_of_pay(tariff, best(tariff, earned, hand), row)
        rival_net = mean_best(tariff, earned, money.pay(tariff, row), unseen)
        found[Prospect.RIVAL_NET + row] = money.share_of_pay(tariff, rival_net, row)
        found[Prospect.RIVAL_FITS + row] = chance_of(read(board.costs[row]) == 0, unseen)
        own = hand.offices[row]
        found[Prospect.OWN_OFFICES + row] = mean_under_possible_kings(board, own)
        found[Prospect.OWN_OFFICES + KNIGHT + row] = _total(weights * read(own)) / weight
        others = unseen.offices[row]
        scale = (1.0, 0.5, 0.5, 0.25)[row]
        possible = mean_under_possible_kings(board, others)
        found[Prospect.UNSEEN_OFFICES + row] = scale * possible
        near = _total(weights * read(others)) / weight
        found[Prospect.UNSEEN_OFFICES + KNIGHT + row] = scale * near
    put_all(out, found, _WIDTH)
    return rivals
