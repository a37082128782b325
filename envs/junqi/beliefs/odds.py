"""The odds of an attack as the scripted players reckon them: from a piece's suspects alone."""

import numpy as np

from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.pieces import (
    ATTACKER_WINS,
    DEFENDER_WINS,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MINE,
    OUTCOMES,
    SAME_ARM,
)
from hiddenranks.envs.junqi.state import Public, Seat

# CHANCES[conditions, arms, attacker, defender] = (win, loss). Arms past the three cases of
# `arm_against` are unknown, with each case equally likely.
_UNKNOWN_ARMS = 3
_certain = np.stack([OUTCOMES == ATTACKER_WINS, OUTCOMES == DEFENDER_WINS], axis=-1)
CHANCES = np.concatenate([_certain, _certain.mean(1, keepdims=True)], 1).astype(np.float32)


@kernel
def arms_against(public: Public, ours: int, theirs: int) -> int:
    """The second index of `CHANCES`. Theirs may be HIDDEN_ARM."""
    if theirs == HIDDEN_ARM:
        return SAME_ARM if public.rules.arms == 1 else _UNKNOWN_ARMS
    return seat.arm_against(ours, theirs)


@kernel
def odds(public: Public, me: Seat, source: int, target: int) -> tuple[float, float, float, float]:
    """An attack's chances of a win and of a loss, and the target's of being a flag and a mine."""
    arms = arms_against(public, me.arm[source], me.enemy[target])
    chances = CHANCES[seat.fight_conditions(public), arms, me.kind[source]]
    suspects = me.suspects[target]
    total = win = loss = 0.0
    for suspect in range(ENGINEER, KINDS):
        weight = me.prior[suspect] * has(suspects, suspect)
        total += weight
        win += weight * chances[suspect, 0]
        loss += weight * chances[suspect, 1]
    flag, mine = me.prior[FLAG] * has(suspects, FLAG), me.prior[MINE] * has(suspects, MINE)
    return win / total, loss / total, flag / total, mine / total
