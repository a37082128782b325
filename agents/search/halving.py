"""Successive halving (Karnin, Koren and Somekh, 2013): plans share a budget of rollouts, and the
worse half is dropped after each round.

A plan lives in a numbered slot. The bracket keeps its first action, and its game the details.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.structs import NOBODY, Int64, Record, dtype_of

SLOTS = 32
_FEWEST_WORLDS = 4  # Fewer would rank the plans worse than their prior does.
_TELLING_WORLDS = 6  # With fewer, plans that differ often tie by chance.


class Bracket(Record):
    survivors: Int64
    order: Annotated[Array, np.int64, SLOTS]  # the survivors' slots, best first
    rounds: Int64  # still to run
    budget: Int64  # rollouts left
    worlds: Int64  # played so far by every survivor
    # By slot.
    action: Annotated[Array, np.int64, SLOTS]
    head_start: Annotated[Array, np.float64, SLOTS]  # added to the mean of its rollouts
    total: Annotated[Array, np.float64, SLOTS]  # of its rollouts' values
    value: Annotated[Array, np.float64, SLOTS]  # what `order` sorts by: at first its prior


BRACKET = dtype_of(Bracket)


@kernel
def enter(bracket: Bracket, room: int, action: int, prior: float, head_start: float) -> int:
    """Keep the `room` plans with the best priors. Returns this one's slot, or NOBODY."""
    if bracket.survivors < room:
        bracket.order[bracket.survivors] = bracket.survivors
        bracket.survivors += 1
    elif prior <= bracket.value[bracket.order[room - 1]]:
        return NOBODY
    slot = bracket.order[bracket.survivors - 1]
    bracket.action[slot] = action
    bracket.value[slot] = prior
    bracket.head_start[slot] = head_start
    _move_up(bracket, bracket.survivors - 1)
    return int(slot)


@kernel
def _move_up(bracket: Bracket, place: int) -> None:
    order = bracket.order
    while place and bracket.value[order[place]] > bracket.value[order[place - 1]]:
        order[place], order[place - 1] = order[place - 1], order[place]
        place -= 1


@kernel
def drop_hopeless(bracket: Bracket, margin: float) -> None:
    """Before the start: keep the plans whose prior is within `margin` of the best."""
    while (
        bracket.value[bracket.order[bracket.survivors - 1]]
        < bracket.value[bracket.order[0]] - margin
    ):
        bracket.survivors -= 1


@kernel
def start(bracket: Bracket, rollouts: int) -> None:
    """A small budget tries only the plans with the best priors, and the smallest takes the best."""
    while _FEWEST_WORLDS * bracket.survivors * _rounds_for(bracket.survivors) > rollouts:
        bracket.survivors -= 1
    bracket.rounds = _rounds_for(bracket.survivors)
    bracket.budget = rollouts
    bracket.worlds = 0
    bracket.total[:] = 0


@kernel
def _rounds_for(survivors: int) -> int:
    rounds = 0
    while 1 << rounds < survivors:
        rounds += 1
    return rounds


@kernel
def decided(bracket: Bracket) -> bool:
    """Whether all the survivors begin with the same action."""
    for place in range(1, bracket.survivors):
        if bracket.action[bracket.order[place]] != bracket.action[bracket.order[0]]:
            return False
    return True


@kernel
def worlds_this_round(bracket: Bracket) -> int:
    return bracket.budget // (bracket.rounds * bracket.survivors)


@kernel
def drop_worse_half(bracket: Bracket) -> None:
    bracket.budget -= worlds_this_round(bracket) * bracket.survivors
    for place in range(bracket.survivors):
        slot = bracket.order[place]
        bracket.value[slot] = bracket.total[slot] / bracket.worlds + bracket.head_start[slot]
        _move_up(bracket, place)
    half = (bracket.survivors + 1) // 2
    kept = 0
    for place in range(bracket.survivors):
        if kept < half and not _has_twin(bracket, bracket.order[place], kept):
            bracket.order[kept] = bracket.order[place]
            kept += 1
    bracket.survivors = kept
    bracket.rounds = bracket.rounds - 1


@kernel
def _has_twin(bracket: Bracket, slot: int, leaders: int) -> bool:
    """Whether a better plan has exactly the same total, so that this one will not catch up."""
    for place in range(leaders):
        if bracket.total[bracket.order[place]] == bracket.total[slot]:
            return bracket.worlds >= _TELLING_WORLDS
    return False
