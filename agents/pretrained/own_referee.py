"""A network that plays `challenges` by being its own referee.

R12 blanks the features that would tell whether the board is consistent. Anyone can work that out
from the table, so this player does, and then plays as it would in a refereed game.
"""

from typing import Annotated

import numpy as np

from hiddenranks.agents.compiled import compile_player
from hiddenranks.agents.neural import inference
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import scratch
from hiddenranks.envs.jit.structs import ACTION_WORDS, Array, Record, dtype_of
from hiddenranks.envs.republic.state import (
    CHALLENGE,
    CHALLENGING,
    DISMISSING,
    IMPEACH,
    REPAIRING,
    SETTLE,
    Seat,
    Table,
)


class _Refereed(Record):
    table: Table
    legal: Annotated[Array, np.int64, ACTION_WORDS]


_REFEREED = dtype_of(_Refereed)
_ask_network = inference.decider("republic")


@kernel
def _decide(network: Array, table: Table, me: Seat, legal: Array, dice: int) -> int:
    if table.phase == CHALLENGING:
        return CHALLENGE  # A false challenge costs nothing (R13).
    if table.phase == DISMISSING and table.kings and not table.just_dismissed:
        return SETTLE  # R6
    seen = scratch(_REFEREED)
    seen.table = table
    seen.table.rules.challenges = False
    seen.table.phase = DISMISSING if table.phase == REPAIRING else table.phase
    for word in range(ACTION_WORDS):
        seen.legal[word] = legal[word]
    if not table.kings:
        bits.discard(seen.legal, SETTLE)
        bits.discard(seen.legal, IMPEACH)
    return _ask_network(network, seen.table, me, seen.legal, dice)


PLAYER = compile_player("republic", "own_referee", _decide)
