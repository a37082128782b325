"""A network that plays `challenges` by being its own referee.

R12 blanks the features that would tell whether the board is consistent. Anyone can work that out
from the board, so this player does, and then plays as it would in a refereed game.
"""

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.aids import compile_aid
from hiddenranks.agents.offer import Aid
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.republic.game import Republic
from hiddenranks.envs.republic.state import (
    CHALLENGING,
    DISMISSING,
    IMPEACH,
    PASS,
    REPAIRING,
    SETTLE,
    Public,
    Seat,
)


@kernel
def _disguise(public: Public, me: Seat, legal: Array) -> None:
    if public.phase == CHALLENGING:
        bits.discard(legal, PASS)  # A false challenge costs nothing (R13).
    elif public.phase == DISMISSING and public.kings and not public.just_dismissed:
        bits.clear(legal)
        bits.add_if(legal, SETTLE, True)  # R6
    else:
        public.rules.challenges = False
        public.phase = DISMISSING if public.phase == REPAIRING else public.phase
        if not public.kings:
            bits.discard(legal, SETTLE)
            bits.discard(legal, IMPEACH)


_AID = compile_aid(Republic, "own_referee", _disguise)


def aid_for(game: Game) -> Aid | None:
    return _AID if isinstance(game, Republic) and game.options.challenges else None
