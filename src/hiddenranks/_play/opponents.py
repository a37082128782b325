"""The agents at a person's table. The table deals with them only through this module."""

import contextlib
import sys
from collections.abc import Mapping
from typing import NamedTuple

from hiddenranks._common.errors import AgentError
from hiddenranks._play.constant_time import ConstantTimeDelay
from hiddenranks.agents import loading
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import PRETRAINED
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.agents.spec import Spec
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.adapters.player import Player, RealGames
from hiddenranks.envs.game import Game


class Opponent(NamedTuple):
    """An agent that a table can seat."""

    label: str
    spec: Spec
    mode: str


class Opponents:
    """An agent for each seat but the person's, and the delay that hides their secret choices."""

    def __init__(self, game: Game, by_seat: Mapping[int, Opponent], seed: int) -> None:
        self.names = {seat: each.label for seat, each in by_seat.items()}
        self.players = {
            seat: loading.player_for(each.spec, game, 8 * seed + seat, name=each.label)
            for seat, each in by_seat.items()
        }
        self.delay = ConstantTimeDelay()

    def play(self, env: Env, secret: bool) -> None:
        """Have the acting agent make one decision. If it fails to, this raises `AgentError`."""
        player = self.players[env.actor()]
        searches = player.agent is not unaided(player.agent)
        if secret and searches:  # Without its search, so that a short delay can hide it.
            player = Player(unaided(player.agent), env.game, player.name)
            searches = False
        with contextlib.nullcontext() if searches else self.delay.timing(secret):
            env.step(player.choose(_real(env), FIRST_GAME)[0])

    def replay(self, env: Env, action: int) -> None:
        """Repeat a decision from a saved game. A recurrent agent sees it, to regain its memory."""
        player = self.players[env.actor()]
        if player.traits.recurrent:
            unaided(player.agent).policy(env)
        env.step(action)

    def tell_ending(self, env: Env) -> None:
        for seat, player in self.players.items():
            if player.hears_endings:
                try:
                    player.tell_ending(_real(env), 0, seat)
                except AgentError as error:  # The person's game stands all the same.
                    print(f"Error: {error}", file=sys.stderr)

    def adviser(self) -> tuple[str, NetworkAgent]:
        """The network that gives hints, with its name: the first opponent's, or `pretrained`.

        A recurrent one is passed over, since it has no memory of the person's game.
        """
        for seat, player in self.players.items():
            network = unaided(player.agent)
            if isinstance(network, NetworkAgent) and not network.traits.recurrent:
                return self.names[seat], network
        return PRETRAINED, loading.load(PRETRAINED)


def _real(env: Env) -> RealGames:
    return RealGames(env.raw_states, env.memories, [env.log])
