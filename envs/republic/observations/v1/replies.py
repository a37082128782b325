"""The next player's likely appointments, and the prospects that they would leave.

That player is taken to hold any six unseen cards, and to weigh its own pay against that of the
player after it.
"""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth
from hiddenranks.envs.jit.intrinsics.lanes import least, load, packed, store, where
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.layout import Layout, put_all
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
from hiddenranks.envs.republic.observations.foresight.money import CARD_AT, PLACES, Tariff
from hiddenranks.envs.republic.observations.v1 import prospects
from hiddenranks.envs.republic.observations.v1.prospects import Board, Holding, read

_MOST, _MOST_ALIKE = 7, 3  # appointments that are tried, and of those that earn the same
_AT_ONCE, _ROOM = 8, _MOST + _MOST_ALIKE  # merits in one comparison; room to write past the last
_LEAST, _USUAL = 6, 4  # chips, at the usual pay: for one to be tried, and for any other
_DENIAL = 0.6  # the cost to a player of each chip that the next can expect
# _SPLITS[samples, sample, cards]: the first of some cards that a sample stands for.
_samples, _sample, _cards = np.ogrid[: _MOST_ALIKE + 1, : _MOST_ALIKE + 1, : PLACES + 1]
_SPLITS = _cards * _sample // np.maximum(_samples, 1)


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
_PADDED = 16  # `WIDTH`, as whole vectors


class _Tried(Record):
    """Appointments that the next player might make."""

    boards: Annotated[Sequence[Board], Board, _MOST]  # that they would leave
    places: Annotated[Array, np.int64, _ROOM]  # of the cards
    nets: Annotated[Array, np.int64, _ROOM]
    cards: Annotated[Array, np.int64, _ROOM]  # that each stands for
    rivals: Annotated[Array, np.float64, _ROOM]  # `prospects.rivals_best` of those boards
    merits: Annotated[Array, np.float64, _ROOM]  # to that player
    order: Annotated[Array, np.int64, _ROOM]  # from the most merit down


class _Replies(Record):
    one: Annotated[Array, np.float64, _PADDED]
    mean: Annotated[Array, np.float64, _PADDED]


_TRIED = money.dtypes_of(_Tried)
_REPLIES = dtype_of(_Replies)


@kernel
def _appoint(tariff: Tariff, board: Board, card: int, row: int, out: Board) -> None:
    """With the cheapest repair."""
    fines = read(board.fines) + money.fines_for(tariff, card, row)
    allowed = where(money.fits(card, row), fines, money.never(tariff))
    king = repairs.king_among(tariff, packed(allowed == least(allowed)), board.rows, 0)
    dismissed = 0
    for each in range(ROWS):
        gone = board.rows[each] & ~KINGS_FOR[king, each] & ~JOKERS
        out.rows[each] = board.rows[each] ^ gone | (each == row) << card
        dismissed |= gone
    while True:
        for _ in range(2):  # A steady count is predictable. A joker, which costs nothing, pads it.
            leaving = lowest(dismissed | JOKERS)
            fines -= money.fines_for(tariff, leaving, court.row_of(board.rows, leaving))
            dismissed = without_lowest(dismissed)
        if not dismissed:
            break
    store(out.fines, 0, fines)
    prospects.appraise(tariff, out)


@kernel
def _add(
    tariff: Tariff,
    chance: float,
    net: float,
    rivals: float,
    board: Board,
    hand: Holding,
    unseen: Holding,
    replies: _Replies,
) -> None:
    """Add to the mean a `Reply` that earns `net` and leaves this board, where `rivals` is best."""
    out = replies.one[:]
    nets = read(board.nets)
    own = prospects.best(tariff, nets, hand)
    scale = money.unit(tariff) / 32
    out[WIDTH:] = 0
    out[Reply.PAY] = net * scale
    out[Reply.RIVAL_BEST] = rivals * scale
    out[Reply.OWN_BEST] = own * scale
    out[Reply.SPARED] = own * scale * (1 - prospects.chance_of(nets > own // 2, unseen)) ** 2
    king_delay = prospects.delay(board, KING)
    for row in range(BISHOP):
        own_net = prospects.best(tariff, prospects.nets_in(tariff, board, row), hand)
        out[Reply.OWN_NET + row] = money.share_of_pay(tariff, own_net, row)
        out[Reply.KING_DELAY + row] = king_delay == row
    for row in range(LORD):
        delay = king_delay if row == KING else prospects.delay(board, row)
        out[Reply.TIMELY + row] = ((delay > 0) & (delay <= 2)) * out[Reply.OWN_NET + row]
    out[Reply.QUEEN_OPEN] = has(board.open_rows, QUEEN)
    own_offices = prospects.mean_under_possible_kings(board, hand.pay)
    unseen_offices = prospects.mean_under_possible_kings(board, unseen.pay)
    out[Reply.OFFICES] = own_offices * (scale / 2)
    out[Reply.OFFICES + 1] = unseen_offices * (scale / 4)
    store(replies.mean, 0, load(replies.mean, 0, _PADDED) + chance * load(out, 0, _PADDED))


@inline
def _row_paying(tariff: Tariff, board: Board, place: int, net: int) -> int:
    """The highest open row in which a card earns so much. There must be one."""
    paying = 0
    for row in range(ROWS):
        paying |= (money.pay(tariff, row) - board.costs[row, place] == net) << row
    return lowest(paying & board.open_rows)


@inline
def joker_row(tariff: Tariff) -> int:
    """The row that players keep a joker for."""
    return KING if tariff.wide is None else court.best_paid_row(tariff.rules)


@inline
def _list_appointments(tariff: Tariff, board: Board, unseen: Holding, out: _Tried) -> int:
    """The best paid first. Of many that earn the same, a few stand for all. Returns how many."""
    found = 0
    worth_trying = math.ceil(_LEAST * money.level(tariff) / money.unit(tariff))
    left = read(board.nets) & read(unseen.mask)
    while found < _MOST and packed(left >= worth_trying):
        net = prospects.most(tariff, left)
        places = packed(left == net)
        left = where(left == net, 0, left)
        alike = count(places)
        samples = min(alike, _MOST_ALIKE, _MOST - found)
        for sample in range(_MOST_ALIKE):  # Any too many are overwritten or never read.
            first = _SPLITS[samples, sample, alike]
            last = _SPLITS[samples, sample + 1, alike]
            out.places[found + sample] = nth(places, min((first + last) // 2, alike - 1))
            out.nets[found + sample] = net
            out.cards[found + sample] = last - first
        found += samples
    return found


@inline
def _try_appointments(tariff: Tariff, board: Board, unseen: Holding, out: _Tried) -> int:
    """Each step has a loop of its own, so that the processor can work on several boards at once."""
    found = _list_appointments(tariff, board, unseen, out)
    for each in range(found):
        row = _row_paying(tariff, board, out.places[each], out.nets[each])
        _appoint(tariff, board, CARD_AT[out.places[each]], row, out.boards[each])
    for each in range(found):
        out.rivals[each] = prospects.rivals_best(tariff, out.boards[each], unseen)
        out.merits[each] = out.nets[each] - _DENIAL * out.rivals[each]
    return found


@inline
def _rank(tried: _Tried, found: int, floor: float) -> int:
    """Write the `order`, with the earlier of two equals first. Returns how many beat the floor."""
    merits = load(tried.merits, 0, _AT_ONCE)
    real = (1 << found) - 1
    for each in range(found):
        higher = packed(merits > tried.merits[each]) & real
        equal = packed(merits == tried.merits[each]) & (1 << each) - 1
        tried.order[count(higher | equal)] = each
    return count(packed(merits > floor) & real)


@kernel
def describe(
    tariff: Tariff,
    board: Board,
    rivals: float,
    hand: Holding,
    unseen: Holding,
    joker_chance: float,
    tries: bool,
    out: Array,
) -> None:
    """The mean `Reply` to an appraised board, whose `prospects.rivals_best` is `rivals`.

    Unless it `tries`, the board stays as it is.
    """
    tried = scratch(money.sized(tariff, _TRIED))
    tried.merits.fill(0)
    replies = scratch(_REPLIES)
    replies.mean.fill(0)
    left = 1.0  # the chance that no joker is played
    row = joker_row(tariff)
    if tries and joker_chance and has(board.open_rows, row):
        after = tried.boards[0]
        _appoint(tariff, board, ORDINARY + has(board.rows[row], ORDINARY), row, after)
        pay = float(money.pay(tariff, row))
        rivals_after = prospects.rivals_best(tariff, after, unseen)
        _add(tariff, joker_chance, pay, rivals_after, after, hand, unseen, replies)
        left -= joker_chance
    found = _try_appointments(tariff, board, unseen, tried) if tries else 0
    usual = _USUAL * money.level(tariff) / money.unit(tariff)
    holds = prospects.HOLDS[unseen.size]
    preferred = 0  # cards, for any of which the player would have done something else
    for rank in range(_rank(tried, found, usual - _DENIAL * rivals)):
        best = tried.order[rank]
        chance = left * (holds[preferred + tried.cards[best]] - holds[preferred])
        after = tried.boards[best]
        net = float(tried.nets[best])
        _add(tariff, chance, net, tried.rivals[best], after, hand, unseen, replies)
        preferred += tried.cards[best]
    _add(tariff, left * (1 - holds[preferred]), usual, rivals, board, hand, unseen, replies)
    put_all(out, replies.mean[:], WIDTH)
