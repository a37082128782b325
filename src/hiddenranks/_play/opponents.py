"""The agents at a person's table. The table deals with them only through this module."""

import contextlib
from collections.abc import Mapping
from typing import cast

from hiddenranks._play.constant_time import ConstantTimeDelay
from hiddenranks.agents.loading import load
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.registry import PRETRAINED
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.game import Game
from hiddenranks.eval.tournaments.entrants import Entrant, build


class Opponents:
    """An agent for each seat but the person's, and the delay that hides their secret choices."""

    def __init__(self, game: Game, entrants: Mapping[int, Entrant], seed: int) -> None:
        self.names = {seat: entrant.label for seat, entrant in entrants.items()}
        self.agents = {
            seat: build(entrant, 8 * seed + seat, False) for seat, entrant in entrants.items()
        }
        for agent in self.agents.values():
            agent._check(game)
        self.delay = ConstantTimeDelay()

    def play(self, env: Env, secret: bool) -> None:
        """Have the acting agent make one decision. If it fails to, this raises `InputError`."""
        agent = self.agents[env.actor()]
        if secret:  # Without its search, so that a short delay can hide it.
            agent = unaided(agent)
        if agent.wants_history:
            agent._histories = {env.game_id: env.log}
        searches = agent is not unaided(agent)
        with contextlib.nullcontext() if searches else self.delay.timing(secret):
            actions = agent._choose(env.game, env.raw_states, FIRST_GAME, FIRST_GAME)
            env.step(actions[0])

    def replay(self, env: Env, action: int) -> None:
        """Repeat a decision from a saved game. A recurrent agent sees it, to regain its memory."""
        agent = self.agents[env.actor()]
        if agent.remembers:
            unaided(agent)._policy(env.game, env.raw_states, FIRST_GAME)
        env.step(action)

    def adviser(self) -> tuple[str, NeuralAgent]:
        """The network that gives hints, with its name: the first opponent's, or `pretrained`.

        A recurrent one is passed over, since it has no memory of the person's game.
        """
        for seat, agent in self.agents.items():
            network = unaided(agent)
            if isinstance(network, NeuralAgent) and not agent.remembers:
                return self.names[seat], network
        return PRETRAINED, cast(NeuralAgent, load(PRETRAINED))
