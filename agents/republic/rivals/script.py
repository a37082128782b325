"""A player that appoints and dismisses as the baselines do, and has its own way of voting."""

from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.republic import script as baseline
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.structs import Bool, Float, Record
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.state import (
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    MOST_PLAYERS,
    OPPOSE,
    PASS,
    SUPPORT,
    VOTING,
    Public,
    Seat,
)

# [mover, voter]
Ballots: TypeAlias = Annotated[Array, np.int32, MOST_PLAYERS, MOST_PLAYERS]


class Style(Record):
    """It supports a motion unless one of its reasons to oppose holds."""

    turn: baseline.Style  # how it appoints, dismisses and decides to impeach
    slips: Float  # the chance that it appoints at random
    dozes: Float  # the chance that it fails to challenge
    refusal: Float  # the chance that it opposes for no reason
    price: Float  # It opposes for a smaller bonus than this, at the usual pay.
    envy: Bool  # It opposes a mover that is richer than itself.
    deference: Bool  # It opposes all but the richest of the others.
    partisan: Bool  # It opposes an even seat if its own is odd, and the other way round.
    demand: Float  # It opposes a mover that has backed less than this share of its own motions.
    # From earlier games, if it remembers them.
    asked: Ballots
    backed: Ballots


@kernel
def choose(style: Style, public: Public, me: Seat, legal: Array, key: int) -> int:
    drawn = prng.uniform(prng.fold_in(key, -1))
    if public.phase == VOTING:
        return OPPOSE if drawn < style.refusal or _objects(style, public, me) else SUPPORT
    if public.phase == CHALLENGING:
        return PASS if drawn < style.dozes else CHALLENGE
    if public.phase == APPOINTING and drawn < style.slips:
        return bits.any_member(legal, key)
    return baseline.choose(style.turn, public, me, legal, key)


@kernel
def _objects(style: Style, public: Public, me: Seat) -> bool:
    mover = public.mover
    if court.bonus(public) < style.price * court.pay_level(public.rules):
        return True
    if style.envy and public.chips[mover] > public.chips[me.number]:
        return True
    if style.deference and public.chips[mover] < court.richest_rival(public, me.number):
        return True
    if style.partisan and mover % 2 != me.number % 2:
        return True
    asked = style.asked[me.number, mover] + public.motions[me.number]
    backed = style.backed[me.number, mover] + public.backers[me.number, mover]
    return bool(backed < style.demand * asked)
