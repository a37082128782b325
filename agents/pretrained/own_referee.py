"""A network that plays `challenges` by being its own referee.

R12 blanks the features that would tell whether the board is consistent. Anyone can work that out
from the board, so this player does, and then plays as it would in a refereed game.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import Player, compile_player
from hiddenranks.agents.neural import inference
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import ACTION_WORDS, Record, dtype_of
from hiddenranks.envs.republic.game import Republic
from hiddenranks.envs.republic.state import (
    CHALLENGE,
    CHALLENGING,
    DISMISSING,
    IMPEACH,
    REPAIRING,
    SETTLE,
    Public,
    Seat,
)


class _Refereed(Record):
    public: Public
    legal: Annotated[Array, np.int64, ACTION_WORDS]


_REFEREED = dtype_of(_Refereed)
_ask_network = inference.decider(Republic)


@kernel
def _decide(flat_weights: Array, public: Public, me: Seat, legal: Array, key: int) -> int:
    if public.phase == CHALLENGING:
        return CHALLENGE  # A false challenge costs nothing (R13).
    if public.phase == DISMISSING and public.kings and not public.just_dismissed:
        return SETTLE  # R6
    seen = scratch(_REFEREED)
    seen.public = public
    seen.public.rules.challenges = False
    seen.public.phase = DISMISSING if public.phase == REPAIRING else public.phase
    for word in range(ACTION_WORDS):
        seen.legal[word] = legal[word]
    if not public.kings:
        bits.discard(seen.legal, SETTLE)
        bits.discard(seen.legal, IMPEACH)
    return _ask_network(flat_weights, seen.public, me, seen.legal, key)


_PLAYER = compile_player(Republic, "own_referee", _decide)


def player_for(game: Game) -> Player | None:
    return _PLAYER if isinstance(game, Republic) and game.options.challenges else None
