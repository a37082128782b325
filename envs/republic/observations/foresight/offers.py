"""What a board offers every card at once, from the fine that would make it fit each King.

A set of cards here has 16 places for each suit, so that the processor can turn a suit round in one
step. Money is in the units of a `Tariff`.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import choose, count
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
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
from hiddenranks.envs.layout import as_features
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
from hiddenranks.envs.republic.observations.foresight import money
from hiddenranks.envs.republic.observations.foresight.money import PLACES, SUIT, Tariff

ROOTS = as_features(np.sqrt(np.arange(PLACES + 1)) / 4)  # the feature for a number of Kings

# _AMONG_SIX[unseen cards, those of some sort]: the chance of one among six, drawn with return.
_miss = 1 - np.arange(CARDS + 1) * (1 / np.maximum(np.arange(CARDS + 1), 1))[:, None]
_three_misses = _miss * _miss * _miss
_AMONG_SIX = 1 - _three_misses * _three_misses


class Offers(Record):
    own_fines: Annotated[Array, np.int64, ROWS]  # by row: the hand's least, in units
    fitting: Annotated[Array, np.int64, BISHOP]  # by row: the cards' places with no dismissal
    own_best: Int64  # the hand's best net pay in the open rows, in chips
    next_best: Float  # the mean of the best, or zero, among six unseen cards drawn with return


OFFERS = dtype_of(Offers)


def _values_on(steps: int) -> list[int]:
    """For each place, that of the card so many values higher in its suit."""
    return [
        at - at % SUIT + (at % SUIT + steps) % 13 if at % SUIT < 13 else at for at in range(PLACES)
    ]


_down_1, _up_1, _up_2, _up_4 = (rearranging(_values_on(steps)) for steps in (-1, 1, 2, 4))
_partner_suit = rearranging(at ^ SUIT for at in range(PLACES))
_opposite_suit = rearranging(at ^ 2 * SUIT for at in range(PLACES))


@kernel
def places_of(cards: int) -> int:
    """The ordinary cards of a set."""
    places = 0
    for suit in range(4):
        places |= (cards >> 13 * suit & (1 << 13) - 1) << SUIT * suit
    return places


@kernel
def cards_at(places: int) -> int:
    """The inverse of `places_of`."""
    cards = 0
    for suit in range(4):
        cards |= (places >> SUIT * suit & (1 << 13) - 1) << 13 * suit
    return cards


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
def _offer(
    tariff: Tariff, row: int, costs: Lanes, open_rows: int, not_held: Lanes, out: Offers
) -> Lanes:
    """Note what these costs of the cards in one row mean. Returns their net pay, or zero."""
    out.own_fines[row] = least(costs | not_held)
    if row < BISHOP:
        out.fitting[row] = packed(costs == 0)
    return maximum(costs, money.pay(tariff, row) * has(open_rows, row)) - costs


@inline
def appraise(
    tariff: Tariff, fines: Lanes, open_rows: int, hand: int, unseen: int, out: Offers
) -> None:
    """`fines` has a lane for each King's place. R2 says which Kings give a card each office."""
    never = money.never(tariff)
    held = unpacked(choose(hand & JOKERS, -1, places_of(hand)), PLACES)  # A joker fits any King.
    not_held = where(held, 0, money.everywhere(tariff, never))
    adjacent, distant = _in_own_suit(fines)
    nets = _offer(tariff, KING, fines, open_rows, not_held, out)
    nets = maximum(nets, _offer(tariff, QUEEN, adjacent, open_rows, not_held, out))
    nets = maximum(nets, _offer(tariff, LORD, _in_other_suits(fines), open_rows, not_held, out))
    nets = maximum(
        nets, _offer(tariff, BISHOP, _in_other_suits(adjacent), open_rows, not_held, out)
    )
    nets = maximum(nets, _offer(tariff, KNIGHT, distant, open_rows, not_held, out))
    nets = maximum(
        nets, _offer(tariff, SOLDIER, _in_other_suits(distant), open_rows, not_held, out)
    )
    own_best = -never
    for row in range(ROWS):
        net = money.pay(tariff, row) - out.own_fines[row]
        own_best = max(own_best, choose(has(open_rows, row), net, -never))
    out.own_best = money.unit(tariff) * own_best
    expected, chances, places = 0.0, _AMONG_SIX[count(unseen)], places_of(unseen)
    highest = money.best_pay(tariff, open_rows)
    short = highest - 1 - money.as_signed(tariff, nets)  # Below 0, it earns that many units.
    for _ in range(highest):
        expected += chances[count(packed(short < 0) & places) + count(unseen & JOKERS)]
        short -= 1
    out.next_best = money.unit(tariff) * expected


@kernel
def refit(kings: int, out: Offers) -> None:
    """Write `fitting` from the possible Kings. `appraise` takes no fine to mean no dismissal."""
    ruled_out = where(unpacked(places_of(kings), PLACES), 0, repeated(1, np.uint8, PLACES))
    out.fitting[KING] = packed(ruled_out == 0)
    out.fitting[QUEEN] = packed(_in_own_suit(ruled_out)[0] == 0)
    out.fitting[LORD] = packed(_in_other_suits(ruled_out) == 0)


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
def count_offices(tariff: Tariff, places: int, out: Array) -> None:
    """[row, a King's place]: how many of these cards hold that office, for King to Bishop."""
    cards = money.as_amounts(tariff, unpacked(places, PLACES))
    adjacent = _down_1(cards) + _up_1(cards)
    store(out[KING], 0, cards)
    store(out[QUEEN], 0, adjacent)
    store(out[LORD], 0, _sum_of_other_suits(cards))
    store(out[BISHOP], 0, _sum_of_other_suits(adjacent))
