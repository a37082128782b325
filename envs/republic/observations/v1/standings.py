"""The race for the most chips, as `features_v1` describes it."""

import math
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.layout import Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.state import MOST_PLAYERS, Public, Seat

_NAMED = 4  # rivals
_REMEMBERED = 64
_A_TURN = 10  # chips, at the usual pay


class Standing(Layout):
    CHANCE = 1, "the observer's chance"
    MOVER_CHANCE = 1, "the mover's, if that is a rival"
    AFTER_MOVER = 1, "the turns from the mover's to the observer's / 4"
    RIVAL_CHANCES = _NAMED, "the chances of the next three rivals still in, and of the last one"
    LEADS = _NAMED, "its lead over each of those"
    TURNS = _NAMED, "their turns still to begin, less its own"
    SUPPORT_RATES = _NAMED, "their rates of support so far"


class Race(Record):
    """A rough chance of winning: a softmax over chips, which sharpens as the deck runs down."""

    odds: Annotated[Array, np.float64, MOST_PLAYERS]
    chips: Annotated[float, np.float64]  # that multiply a seat's odds by e
    others: Annotated[float, np.float64]  # the odds of all but the mover and the observer
    # What `factor` has given for some whole chips, each at its remainder, since `exp` is slow.
    asked: Annotated[Array, np.int64, _REMEMBERED]
    factors: Annotated[Array, np.float64, _REMEMBERED]


RACE = dtype_of(Race)


@inline
def factor(race: Race, chips: float) -> float:
    return math.exp(min(max(chips / race.chips, -50.0), 50.0))


@inline
def _factor_of_whole(race: Race, chips: int) -> float:
    place = chips >> 1 & _REMEMBERED - 1  # The usual pay is even.
    if race.asked[place] != chips:
        race.asked[place] = chips
        race.factors[place] = factor(race, chips)
    return float(race.factors[place])


@kernel
def handicap(public: Public, me: Seat, out: Race) -> None:
    level = court.pay_level(public.rules)
    out.chips = level * (1 + 3.5 * math.sqrt(court.cards_left(public)))
    for seat in range(MOST_PLAYERS):
        chips = public.chips[seat] - public.chips[me.number]
        out.odds[seat] = 0
        if has(public.still_in, seat):
            to_come = level * _A_TURN * court.turns_left(public, seat)
            out.odds[seat] = factor(out, chips + to_come)
    out.others = 0.0
    for seat in range(MOST_PLAYERS):
        out.others += out.odds[seat] * (seat != public.mover and seat != me.number)
    out.asked.fill(0)
    out.factors.fill(1)


@kernel
def chance_after(public: Public, me: Seat, race: Race, mover: int, own: int, others: int) -> float:
    """If these chips go to the mover, to the observer if it is not that, and to everyone else."""
    moving = race.odds[public.mover] * _factor_of_whole(race, mover)
    moving *= public.chips[public.mover] + mover >= 0  # R10
    rest = race.others * _factor_of_whole(race, others) + 1e-300
    if me.number == public.mover:
        return float(moving / (moving + rest))
    mine = race.odds[me.number] * _factor_of_whole(race, own)
    return float(mine / (mine + moving + rest))


@kernel
def describe(public: Public, me: Seat, race: Race, out: Array) -> None:
    total, rivals = 1e-300, count(public.still_in & ~(1 << me.number))
    for seat in range(MOST_PLAYERS):
        total += race.odds[seat]
    put(out, Standing.CHANCE, race.odds[me.number] / total)
    rival, turns = int(me.number), court.turns_left(public, me.number)
    for place in range(rivals):
        rival = court.next_seat(public, rival)
        if rival == public.mover:
            put(out, Standing.MOVER_CHANCE, race.odds[rival] / total)
            put(out, Standing.AFTER_MOVER, (rivals - place) / 4)
        for at in range(_NAMED):
            if place == (at if at < _NAMED - 1 else rivals - 1):
                put(out, Standing.RIVAL_CHANCES + at, race.odds[rival] / total)
                put(out, Standing.LEADS + at, (public.chips[me.number] - public.chips[rival]) / 64)
                put(out, Standing.TURNS + at, (court.turns_left(public, rival) - turns) / 1)
                put(out, Standing.SUPPORT_RATES + at, court.support_rate(public, rival))
