"""The next player's likely appointments, and the prospects that they would leave.

That player is taken to hold any six unseen cards, and to weigh its own pay against that of the
player after it.
"""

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
from hiddenranks.envs.republic.observations.foresight.offers import CARD_AT, NEVER, PAIRS
from hiddenranks.envs.republic.observations.foresight.repairs import FINES
from hiddenranks.envs.republic.observations.v1 import prospects
from hiddenranks.envs.republic.observations.v1.prospects import Board, Holding, read

_MOST, _MOST_ALIKE = 7, 3  # appointments that are tried, and of those that earn the same
_LEAST, _USUAL = 3, 2  # pairs of chips: for one to be tried, and for any other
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
def _appoint(board: Board, card: int, row: int, out: Board) -> None:
    """With the cheapest repair."""
    fines = read(board.fines) + read(FINES[card, row])
    allowed = where(read(FINES[card, row]) == 0, fines, NEVER)
    king = CARD_AT[lowest(packed(allowed == least(allowed)))]
    for each in range(ROWS):
        gone = board.rows[each] & ~KINGS_FOR[king, each] & ~JOKERS
        out.rows[each] = board.rows[each] & ~gone | (each == row) << card
        while gone:
            fines -= read(FINES[lowest(gone), each])
            gone = without_lowest(gone)
    store(out.fines, 0, fines)
    prospects.appraise(out)


@kernel
def _note(pairs: int, board: Board, hand: Holding, unseen: Holding, out: Array) -> float:
    """The `Reply` that earns so much and leaves this board. Returns its merit to its player."""
    nets = read(board.nets)
    own, rivals = prospects.best(nets, hand), prospects.rivals_best(board, unseen)
    out[Reply.PAY], out[Reply.RIVAL_BEST], out[Reply.OWN_BEST] = pairs / 16, rivals / 16, own / 16
    out[Reply.SPARED] = own / 16 * (1 - prospects.chance_of(nets, own // 2 + 1, unseen)) ** 2
    for row in range(BISHOP):
        out[Reply.OWN_NET + row] = prospects.best(prospects.nets_in(board, row), hand) / PAIRS[row]
        out[Reply.KING_DELAY + row] = prospects.delay(board.rows, KING) == row
    for row in range(LORD):
        timely = 0 < prospects.delay(board.rows, row) <= 2
        out[Reply.TIMELY + row] = timely * out[Reply.OWN_NET + row]
    out[Reply.QUEEN_OPEN] = has(board.open_rows, QUEEN)
    out[Reply.OFFICES] = prospects.mean_under_possible_kings(board, hand.pay) / 32
    out[Reply.OFFICES + 1] = prospects.mean_under_possible_kings(board, unseen.pay) / 64
    return pairs - _DENIAL * rivals


@inline
def _add(tried: _Tried, place: int, chance: float) -> None:
    for index in range(WIDTH):
        tried.mean[index] += chance * tried.outcomes[place, index]


@inline
def _try_appointments(board: Board, hand: Holding, unseen: Holding, out: _Tried) -> int:
    """The best paid first. Of many that earn the same, a few stand for all. Returns how many."""
    after, found = scratch(prospects.BOARD), 0
    for pairs in range(PAIRS[lowest(board.open_rows)], _LEAST - 1, -1):
        places = packed(read(board.nets) == pairs) & unseen.places
        alike = count(places)
        samples = min(alike, _MOST_ALIKE, _MOST - found)
        for sample in range(samples):
            first, last = alike * sample // samples, alike * (sample + 1) // samples
            place, row = nth(places, (first + last) // 2), 0
            while not has(board.open_rows, row) or PAIRS[row] - board.costs[row, place] != pairs:
                row += 1
            _appoint(board, CARD_AT[place], row, after)
            out.merits[found] = _note(pairs, after, hand, unseen, out.outcomes[found])
            out.cards[found], found = last - first, found + 1
    return found


@kernel
def describe(
    board: Board, hand: Holding, unseen: Holding, joker_chance: float, tries: bool, out: Array
) -> None:
    """The mean `Reply` to an appraised board. Unless it `tries`, the board stays as it is."""
    tried, left, preferred = scratch(_TRIED), 1.0, 0
    tried.mean.fill(0)
    if tries and joker_chance and has(board.open_rows, KING):
        after = scratch(prospects.BOARD)
        _appoint(board, ORDINARY + has(board.rows[KING], ORDINARY), KING, after)
        _note(PAIRS[KING], after, hand, unseen, tried.outcomes[0])
        _add(tried, 0, joker_chance)
        left -= joker_chance
    found = _try_appointments(board, hand, unseen, tried) if tries else 0
    tried.merits[_MOST] = _note(_USUAL, board, hand, unseen, tried.outcomes[_MOST])
    for _ in range(found):
        best = _MOST
        for place in range(found):
            best = place if tried.merits[place] > tried.merits[best] else best
        if best == _MOST:
            break
        holds = prospects.HOLDS[unseen.size]
        _add(tried, best, left * (holds[preferred + tried.cards[best]] - holds[preferred]))
        tried.merits[best], preferred = -NEVER, preferred + tried.cards[best]
    _add(tried, _MOST, left * (1 - prospects.HOLDS[unseen.size, preferred]))
    for index in range(WIDTH):
        put(out, index, tried.mean[index])
