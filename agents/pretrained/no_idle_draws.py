"""A Junqi network that does not let the idle clock draw a game in which it is ahead (J17).

It learned to find a fight when the clock would lose it the game. So when a draw is near, it is
shown that game.
"""

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import Player, compile_player
from hiddenranks.agents.neural import inference
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.game import Junqi
from hiddenranks.envs.junqi.state import Public, Seat

_NEAR = 2  # moves


class _Shown(Record):
    public: Public


_SHOWN = dtype_of(_Shown)
_ask_network = inference.decider(Junqi)


@kernel
def _decide(flat_weights: Array, public: Public, me: Seat, legal: Array, key: int) -> int:
    shown = scratch(_SHOWN)
    shown.public = public
    left = min(seat.clock(public, 0), seat.clock(public, 1))
    if left <= _NEAR and me.own_count > me.enemy_count:
        shown.public.rules.idle_draws = False
        shown.public.idle[0] = shown.public.idle[1] = public.rules.idle_limit - left
    return _ask_network(flat_weights, shown.public, me, legal, key)


_PLAYER = compile_player(Junqi, "no_idle_draws", _decide)


def player_for(game: Game) -> Player | None:
    return _PLAYER if isinstance(game, Junqi) and game.options.idle_result == "draw" else None
