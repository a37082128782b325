"""How the look-ahead counts money in its lanes, one for each King's place.

The usual pay is even, and on a board that one appointment has made inconsistent no fine is above
210 pairs of chips. So it is counted in pairs, a byte to a lane, from constant tables. Any other pay
(R17) is counted in chips, with 16 bits to a lane. A kernel that takes a `Tariff` is compiled for
each of the two, and its amounts are in that tariff's *units*.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline
from hiddenranks.envs.jit.intrinsics.choices import if_none, pick
from hiddenranks.envs.jit.intrinsics.integers import choose, lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, convert, load, repeated, where
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import KINGS_FOR, ORDINARY, ROWS, USUAL_PAY
from hiddenranks.envs.republic.state import Rules

PLACES, SUIT = 64, 16
CARD_AT = np.array(
    [at // SUIT * 13 + at % SUIT if at % SUIT < 13 else ORDINARY for at in range(PLACES)]
)
PAIRS = np.array(USUAL_PAY) // 2

# _FINES[card, row, a King's place]: what that King makes the card cost in that row, in pairs.
_fits = KINGS_FOR[:, :, None] >> CARD_AT & 1 | (CARD_AT == ORDINARY)
_FINES = ((1 - _fits) * PAIRS[:, None]).astype(np.uint8)

Dtypes: TypeAlias = tuple[np.dtype[Any], np.dtype[Any]]


IN_PAIRS, IN_CHIPS = None, True  # Not False and True, which would have the same type.


class Tariff(NamedTuple):
    """The pay, and the way of counting it."""

    rules: Rules
    wide: bool | None  # IN_CHIPS, or for the usual pay IN_PAIRS


def dtypes_of(record: type[Record]) -> Dtypes:
    """A record whose lanes are declared as bytes, for each tariff. `sized` picks one."""
    return dtype_of(record), dtype_of(record, {np.uint8: np.uint16})


@inline
def sized(tariff: Tariff, dtypes: Dtypes) -> Any:
    return pick(tariff.wide, dtypes)


@inline
def unit(tariff: Tariff) -> int:
    """In chips."""
    return 2 if tariff.wide is None else 1


@inline
def never(tariff: Tariff) -> int:
    """The most that a lane holds, which is the fine in the places that have no card."""
    return 0xFF if tariff.wide is None else 0xFFFF


@inline
def pay(tariff: Tariff, row: int) -> int:
    return int(PAIRS[row] if tariff.wide is None else tariff.rules.pay[row])


@inline
def best_pay(tariff: Tariff, rows: int) -> int:
    """The highest in a set of rows."""
    if tariff.wide is None:
        return int(PAIRS[lowest(rows)])  # The usual pay falls from row to row.
    best = 0
    for row in range(ROWS):
        best = max(best, choose(has(rows, row), pay(tariff, row), 0))
    return best


@inline
def level(tariff: Tariff) -> float:
    """As `court.pay_level`."""
    return 1.0 if tariff.wide is None else court.pay_level(tariff.rules)


@inline
def share_of_pay(tariff: Tariff, amount: float, row: int) -> float:
    """A row that pays nothing counts as paying one chip."""
    return amount / max(pay(tariff, row), 1)


@inline
def has_free_row(tariff: Tariff) -> bool:
    """If so, a King that costs no fine may still need dismissals."""
    return tariff.wide is not None and tariff.rules.free_row


@inline
def everywhere(tariff: Tariff, amount: int) -> Lanes:
    return repeated(amount, if_none(tariff.wide, np.uint8, np.uint16), PLACES)


@inline
def as_amounts(tariff: Tariff, lanes: Lanes) -> Lanes:
    return convert(lanes, if_none(tariff.wide, np.uint8, np.uint16))


@inline
def as_signed(tariff: Tariff, amounts: Lanes) -> Lanes:
    """For nets, which are small enough. A processor collects signs faster than it compares."""
    return convert(amounts, if_none(tariff.wide, np.int8, np.int16))


@inline
def fits(card: int, row: int) -> Lanes:
    """Whether each King gives the card this office."""
    fitting: Lanes = load(_FINES[card, row], 0, PLACES) == 0
    return fitting


@inline
def fines_for(tariff: Tariff, card: int, row: int) -> Lanes:
    """What each King makes the card cost in this row."""
    usual = load(_FINES[card, row], 0, PLACES)
    own = where(fits(card, row), 0, everywhere(tariff, pay(tariff, row)))
    fines: Lanes = if_none(tariff.wide, usual, own)
    return fines
