"""The next player's likely appointments, and the prospects that they would leave.

That player is taken to hold any six unseen cards, and to weigh its own pay against that of the
player after it.
"""

import math
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth
from hiddenranks.envs.jit.intrinsics.lanes import least, packed, store, where
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.layout import Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import (
    BISHOP,
    JOKERS,
    KING,
    KINGS_FOR,
    LORD,
    ORDINARY,
    QUEEN,
    ROWS,
)
from hiddenranks.envs.republic.observations.foresight import money, repairs
from hiddenranks.envs.republic.observations.foresight.money import CARD_AT, Tariff
from hiddenranks.envs.republic.observations.v1 import prospects
from hiddenranks.envs.republic.observations.v1.prospects import Board, Holding, read

_MOST, _MOST_ALIKE = 7, 3  # appointments that are tried, and of those that earn the same
_LEAST, _USUAL = 6, 4  # chips, at the usual pay: for one to be tried, and for any other
_DENIAL = 0.6  # the cost to a player of each chip that the next can expect


class Reply(Layout):
    PAY = 1, "the next player's net pay / 32"
    RIVAL_BEST = 1, "then the `rival_best` of the prospect"
    OWN_BEST = 1, "its `own_best`"
    SPARED = 1, "that, times the chance that two rivals have nothing that earns half as much"
    OWN_NET = BISHOP, "its `own_net` for King, Queen and Lord"
    TIMELY = LORD, "those for King and Queen, if one or two appointments would open the row"
    KING_DELAY = 3, "it would take 0, 1, 2 appointments to open the King row"
    QUEEN_OPEN = 1, "the Queen row is open"
    OFFICES = 2, "the mean pay as King to Bishop of the hand, and of the unseen cards / 2"


WIDTH = Reply.width()


class _Tried(Record):
    outcomes: Annotated[Array, np.float64, _MOST + 1, WIDTH]  # The last is for any other.
    merits: Annotated[Array, np.float64, _MOST + 1]
    cards: Annotated[Array, np.int64, _MOST]  # that each stands for
    mean: Annotated[Array, np.float64, WIDTH]


_TRIED = dtype_of(_Tried)


@kernel
def _appoint(tariff: Tariff, board: Board, card: int, row: int, out: Board) -> None:
    """With the cheapest repair."""
    fines = read(board.fines) + money.fines_for(tariff, card, row)
    allowed = where(money.fits(card, row), fines, money.never(tariff))
    king = repairs.king_among(tariff, packed(allowed == least(allowed)), board.rows, 0)
    for each in range(ROWS):
        gone = board.rows[each] & ~KINGS_FOR[king, each] & ~JOKERS
        out.rows[each] = board.rows[each] & ~gone | (each == row) << card
        while gone:
            fines -= money.fines_for(tariff, lowest(gone), each)
            gone = without_lowest(gone)
    store(out.fines, 0, fines)
    prospects.appraise(tariff, out)


@kernel
def _note(
    tariff: Tariff, net: float, board: Board, hand: Holding, unseen: Holding, out: Array
) -> float:
    """The `Reply` that earns so much and leaves this board. Returns its merit to its player."""
    nets = read(board.nets)
    own, rivals = prospects.best(tariff, nets, hand), prospects.rivals_best(board, unseen)
    scale = money.unit(tariff) / 32
    out[Reply.PAY] = net * scale
    out[Reply.RIVAL_BEST] = rivals * scale
    out[Reply.OWN_BEST] = own * scale
    out[Reply.SPARED] = own * scale * (1 - prospects.chance_of(nets > own // 2, unseen)) ** 2
    for row in range(BISHOP):
        own_net = prospects.best(tariff, prospects.nets_in(tariff, board, row), hand)
        out[Reply.OWN_NET + row] = money.share_of_pay(tariff, own_net, row)
        out[Reply.KING_DELAY + row] = prospects.delay(board.rows, KING) == row
    for row in range(LORD):
        timely = 0 < prospects.delay(board.rows, row) <= 2
        out[Reply.TIMELY + row] = timely * out[Reply.OWN_NET + row]
    out[Reply.QUEEN_OPEN] = has(board.open_rows, QUEEN)
    own_offices = prospects.mean_under_possible_kings(tariff, board, hand.pay)
    unseen_offices = prospects.mean_under_possible_kings(tariff, board, unseen.pay)
    out[Reply.OFFICES] = own_offices * (scale / 2)
    out[Reply.OFFICES + 1] = unseen_offices * (scale / 4)
    return net - _DENIAL * rivals


@inline
def _add(tried: _Tried, place: int, chance: float) -> None:
    for index in range(WIDTH):
        tried.mean[index] += chance * tried.outcomes[place, index]


@inline
def _row_paying(tariff: Tariff, board: Board, place: int, net: int) -> int:
    """The highest open row in which a card earns so much. There must be one."""
    row = 0
    while not has(board.open_rows, row) or money.pay(tariff, row) - board.costs[row, place] != net:
        row += 1
    return row


@inline
def joker_row(tariff: Tariff) -> int:
    """The row that players keep a joker for."""
    return KING if tariff.wide is None else court.best_paid_row(tariff.rules)


@inline
def _try_appointments(
    tariff: Tariff, board: Board, hand: Holding, unseen: Holding, out: _Tried
) -> int:
    """The best paid first. Of many that earn the same, a few stand for all. Returns how many."""
    after, found = scratch(money.sized(tariff, prospects.BOARD)), 0
    worth_trying = math.ceil(_LEAST * money.level(tariff) / money.unit(tariff))
    for net in range(money.best_pay(tariff, board.open_rows), worth_trying - 1, -1):
        places = packed(read(board.nets) == net) & unseen.places
        alike = count(places)
        samples = min(alike, _MOST_ALIKE, _MOST - found)
        for sample in range(samples):
            first, last = alike * sample // samples, alike * (sample + 1) // samples
            place = nth(places, (first + last) // 2)
            _appoint(tariff, board, CARD_AT[place], _row_paying(tariff, board, place, net), after)
            out.merits[found] = _note(tariff, float(net), after, hand, unseen, out.outcomes[found])
            out.cards[found], found = last - first, found + 1
    return found


@kernel
def describe(
    tariff: Tariff,
    board: Board,
    hand: Holding,
    unseen: Holding,
    joker_chance: float,
    tries: bool,
    out: Array,
) -> None:
    """The mean `Reply` to an appraised board. Unless it `tries`, the board stays as it is."""
    tried, left, preferred = scratch(_TRIED), 1.0, 0
    tried.mean.fill(0)
    row = joker_row(tariff)
    if tries and joker_chance and has(board.open_rows, row):
        after = scratch(money.sized(tariff, prospects.BOARD))
        _appoint(tariff, board, ORDINARY + has(board.rows[row], ORDINARY), row, after)
        _note(tariff, float(money.pay(tariff, row)), after, hand, unseen, tried.outcomes[0])
        _add(tried, 0, joker_chance)
        left -= joker_chance
    found = _try_appointments(tariff, board, hand, unseen, tried) if tries else 0
    usual = _USUAL * money.level(tariff) / money.unit(tariff)
    tried.merits[_MOST] = _note(tariff, usual, board, hand, unseen, tried.outcomes[_MOST])
    for _ in range(found):
        best = _MOST
        for place in range(found):
            best = place if tried.merits[place] > tried.merits[best] else best
        if best == _MOST:
            break
        holds = prospects.HOLDS[unseen.size]
        _add(tried, best, left * (holds[preferred + tried.cards[best]] - holds[preferred]))
        tried.merits[best], preferred = -math.inf, preferred + tried.cards[best]
    _add(tried, _MOST, left * (1 - prospects.HOLDS[unseen.size, preferred]))
    for index in range(WIDTH):
        put(out, index, tried.mean[index])
