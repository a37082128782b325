"""A Junqi network that does not let the idle clock draw a game in which it is ahead (J17).

It learned to find a fight when the clock would lose it the game. So when a draw is near, it is
shown that game.
"""

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.aids import compile_aid
from hiddenranks.agents.offer import Aid
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.game import Junqi
from hiddenranks.envs.junqi.state import Public, Seat

_NEAR = 2  # moves


@kernel
def _disguise(public: Public, me: Seat, legal: Array) -> None:
    left = min(seat.clock(public, 0), seat.clock(public, 1))
    if left <= _NEAR and me.own_count > me.enemy_count:
        public.rules.idle_draws = False
        public.idle[0] = public.idle[1] = public.rules.idle_limit - left


_AID = compile_aid(Junqi, "no_idle_draws", _disguise)


def aid_for(game: Game) -> Aid | None:
    return _AID if isinstance(game, Junqi) and game.options.idle_result == "draw" else None
