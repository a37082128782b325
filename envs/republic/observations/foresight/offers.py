"""What a board offers every card at once, from the fine that would make it fit each King.

A set of cards here has 16 places for each suit, so that the processor can turn a suit round in one
step. Money is in pairs of chips, since every pay is even. On a board that one appointment has made
inconsistent, no fine is above 210 pairs, and so each fits a byte.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import choose, count, lowest
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    convert,
    least,
    maximum,
    minimum,
    packed,
    rearranging,
    repeated,
    store,
    unpacked,
    where,
)
from hiddenranks.envs.jit.structs import Float, Int64, Record, dtype_of
from hiddenranks.envs.republic.cards import (
    BISHOP,
    CARDS,
    JOKERS,
    KING,
    KNIGHT,
    LORD,
    ORDINARY,
    PAY,
    QUEEN,
    ROWS,
    SOLDIER,
)

PLACES, _SUIT = 64, 16
NEVER = 255  # the fine in the places that hold no card
CARD_AT = np.array(
    [at // _SUIT * 13 + at % _SUIT if at % _SUIT < 13 else ORDINARY for at in range(PLACES)]
)
PAIRS = PAY // 2

# _GAIN[unseen cards, those that earn a pair of chips]: that pair x the chance of one among six.
_miss = 1 - np.arange(CARDS + 1) * (1 / np.maximum(np.arange(CARDS + 1), 1))[:, None]
_three_misses = _miss * _miss * _miss
_GAIN = 2 * (1 - _three_misses * _three_misses)


class Offers(Record):
    own_fines: Annotated[Array, np.int64, ROWS]  # by row: the hand's least, in pairs
    fitting: Annotated[Array, np.int64, BISHOP]  # by row: the places of the cards with no fine
    own_best: Int64  # the hand's best net pay in the open rows, in chips
    next_best: Float  # the mean of the best, or zero, among six unseen cards drawn with return


OFFERS = dtype_of(Offers)


def _values_on(steps: int) -> list[int]:
    """For each place, that of the card so many values higher in its suit."""
    return [
        at - at % _SUIT + (at % _SUIT + steps) % 13 if at % _SUIT < 13 else at
        for at in range(PLACES)
    ]


_down_1, _up_1, _up_2, _up_4 = (rearranging(_values_on(steps)) for steps in (-1, 1, 2, 4))
_partner_suit = rearranging(at ^ _SUIT for at in range(PLACES))
_opposite_suit = rearranging(at ^ 2 * _SUIT for at in range(PLACES))


@kernel
def places_of(cards: int) -> int:
    """The ordinary cards of a set."""
    places = 0
    for suit in range(4):
        places |= (cards >> 13 * suit & (1 << 13) - 1) << _SUIT * suit
    return places


@inline
def _in_other_suits(fines: Lanes) -> Lanes:
    partner = _partner_suit(fines)
    return minimum(partner, _opposite_suit(minimum(fines, partner)))


@inline
def _in_own_suit(fines: Lanes) -> tuple[Lanes, Lanes]:
    """Each card's least fine among the Kings next to it in value, and among those further off."""
    of_two = minimum(fines, _up_1(fines))
    of_four = minimum(of_two, _up_2(of_two))
    of_eight = minimum(of_four, _up_4(of_four))
    return minimum(_down_1(fines), _up_1(fines)), minimum(_up_2(of_eight), _up_4(of_eight))


@inline
def _offer(row: int, costs: Lanes, open_rows: int, not_held: Lanes, out: Offers) -> Lanes:
    """Note what these costs of the cards in one row mean. Returns their net pay, or zero."""
    out.own_fines[row] = least(costs | not_held)
    if row < BISHOP:
        out.fitting[row] = packed(costs == 0)
    return maximum(costs, PAIRS[row] * has(open_rows, row)) - costs


@inline
def appraise(fines: Lanes, open_rows: int, hand: int, unseen: int, out: Offers) -> None:
    """`fines` has a byte for each King's place. R2 says which Kings give a card each office."""
    held = unpacked(choose(hand & JOKERS, -1, places_of(hand)), PLACES)  # A joker fits any King.
    not_held = where(held, 0, repeated(NEVER, np.uint8, PLACES))
    adjacent, distant = _in_own_suit(fines)
    nets = _offer(KING, fines, open_rows, not_held, out)
    nets = maximum(nets, _offer(QUEEN, adjacent, open_rows, not_held, out))
    nets = maximum(nets, _offer(LORD, _in_other_suits(fines), open_rows, not_held, out))
    nets = maximum(nets, _offer(BISHOP, _in_other_suits(adjacent), open_rows, not_held, out))
    nets = maximum(nets, _offer(KNIGHT, distant, open_rows, not_held, out))
    nets = maximum(nets, _offer(SOLDIER, _in_other_suits(distant), open_rows, not_held, out))
    own_best = -NEVER
    for row in range(ROWS):
        net = PAIRS[row] - out.own_fines[row]
        own_best = max(own_best, choose(has(open_rows, row), net, -NEVER))
    out.own_best = 2 * own_best
    expected, gains, places = 0.0, _GAIN[count(unseen)], places_of(unseen)
    for pairs in range(PAIRS[lowest(open_rows)], 0, -1):
        expected += gains[count(packed(nets >= pairs) & places) + count(unseen & JOKERS)]
    out.next_best = expected


@inline
def write_costs(fines: Lanes, out: Array) -> None:
    """[row, place]: the least fine for appointing that card there."""
    adjacent, distant = _in_own_suit(fines)
    store(out[KING], 0, fines)
    store(out[QUEEN], 0, adjacent)
    store(out[LORD], 0, _in_other_suits(fines))
    store(out[BISHOP], 0, _in_other_suits(adjacent))
    store(out[KNIGHT], 0, distant)
    store(out[SOLDIER], 0, _in_other_suits(distant))


@inline
def _sum_of_other_suits(counts: Lanes) -> Lanes:
    partner = _partner_suit(counts)
    total: Lanes = partner + _opposite_suit(counts + partner)
    return total


@inline
def count_offices(places: int, out: Array) -> None:
    """[row, a King's place]: how many of these cards hold that office, for King to Bishop."""
    cards = convert(unpacked(places, PLACES), np.uint8)
    adjacent = _down_1(cards) + _up_1(cards)
    store(out[KING], 0, cards)
    store(out[QUEEN], 0, adjacent)
    store(out[LORD], 0, _sum_of_other_suits(cards))
    store(out[BISHOP], 0, _sum_of_other_suits(adjacent))
