"""Successive halving: share a budget of rollouts among plans, dropping the worse half each round.

A plan lives in a numbered slot. Its game keeps the details, and the race its first action.
"""

from typing import Annotated

import numpy as np

from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.structs import NOBODY, Array, Int64, Record, dtype_of

SLOTS = 32
_FEWEST_WORLDS = 4  # Fewer would rank the plans worse than their promise does.
_TELLING_WORLDS = 6  # With fewer, plans that differ often tie by chance.


class Race(Record):
    runners: Int64
    order: Annotated[Array, np.int64, SLOTS]  # the runners' slots, best first
    rounds: Int64  # still to run
    budget: Int64  # rollouts left
    worlds: Int64  # played so far by every runner
    # By slot.
    action: Annotated[Array, np.int64, SLOTS]
    promise: Annotated[Array, np.float64, SLOTS]  # a guess, which decides who runs
    head_start: Annotated[Array, np.float64, SLOTS]  # added to the mean of its rollouts
    total: Annotated[Array, np.float64, SLOTS]


RACE = dtype_of(Race)


@kernel
def enter(race: Race, room: int, action: int, promise: float, head_start: float) -> int:
    """Keep the `room` most promising plans. Returns this one's slot, or NOBODY."""
    if race.runners < room:
        race.order[race.runners] = race.runners
        race.runners += 1
    elif promise <= race.promise[race.order[room - 1]]:
        return NOBODY
    slot = race.order[race.runners - 1]
    race.action[slot], race.promise[slot], race.head_start[slot] = action, promise, head_start
    _move_up(race, race.runners - 1)
    return int(slot)


@kernel
def _move_up(race: Race, place: int) -> None:
    order = race.order
    while place and race.promise[order[place]] > race.promise[order[place - 1]]:
        order[place], order[place - 1] = order[place - 1], order[place]
        place -= 1


@kernel
def drop_hopeless(race: Race, margin: float) -> None:
    """Before the start: keep the plans whose promise is within `margin` of the best."""
    while race.promise[race.order[race.runners - 1]] < race.promise[race.order[0]] - margin:
        race.runners -= 1


@kernel
def start(race: Race, rollouts: int) -> None:
    """A small budget runs only the most promising plans, and the smallest just takes the first."""
    while _FEWEST_WORLDS * race.runners * _rounds_for(race.runners) > rollouts:
        race.runners -= 1
    race.rounds, race.budget, race.worlds = _rounds_for(race.runners), rollouts, 0
    race.total[:] = 0


@kernel
def _rounds_for(runners: int) -> int:
    rounds = 0
    while 1 << rounds < runners:
        rounds += 1
    return rounds


@kernel
def decided(race: Race) -> bool:
    """Whether all the runners begin with the same action."""
    for place in range(1, race.runners):
        if race.action[race.order[place]] != race.action[race.order[0]]:
            return False
    return True


@kernel
def worlds_this_round(race: Race) -> int:
    return race.budget // (race.rounds * race.runners)


@kernel
def drop_worse_half(race: Race) -> None:
    race.budget -= worlds_this_round(race) * race.runners
    for place in range(race.runners):
        slot = race.order[place]
        race.promise[slot] = race.total[slot] / race.worlds + race.head_start[slot]
        _move_up(race, place)
    half, kept = (race.runners + 1) // 2, 0
    for place in range(race.runners):
        if kept < half and not _has_twin(race, race.order[place], kept):
            race.order[kept] = race.order[place]
            kept += 1
    race.runners, race.rounds = kept, race.rounds - 1


@kernel
def _has_twin(race: Race, slot: int, leaders: int) -> bool:
    """Whether a better plan has scored exactly the same, so that this one will not catch up."""
    for place in range(leaders):
        if race.total[race.order[place]] == race.total[slot]:
            return race.worlds >= _TELLING_WORLDS
    return False
