"""The rival script as agents: plain, with a memory for votes, or as a bloc."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BatchedAgent
from hiddenranks.agents.republic.rivals import script
from hiddenranks.agents.rivals import Rival
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.republic.game import Republic
from hiddenranks.envs.republic.state import APPOINTING, OPPOSE, VOTING


class Voter(Rival):
    """It knows only the game that it is in."""

    game_name = Republic.name
    style_type = script.Style
    script = script.choose


class Bookkeeper(Voter):
    """Each of its seats remembers, from game to game, how every other voted on its motions."""

    traits = Voter.traits._replace(stateless=False, decisions_per_job=1 << 15)

    def game_over(self, env: Env, seat: int) -> None:
        """Add a finished game's ballots, which are public (R15), to this seat's books.

        Args:
            env: The game.
            seat: One that it played.
        """
        public = env.raw_states["public"][0]
        for voter in range(env.game.num_seats):
            if public["still_in"] >> voter & 1:  # A bankrupt player was not asked every time.
                self.style["asked"][0, seat, voter] += public["motions"][seat]
                self.style["backed"][0, seat, voter] += public["backers"][seat, voter]


class Bloc(BatchedAgent):
    """Its seats know each other, and oppose everyone else. They do not see each other's cards."""

    traits = Voter.traits._replace(recurrent=True, games_at_once=1024, decisions_per_job=1 << 16)
    policy: Any = None

    def __init__(self, name: str, style: Mapping[str, Any], seed: int) -> None:
        super().__init__(name, seed)
        self._member = Voter(name, style, seed)

    def reseed(self, seed: int) -> None:
        """Draw from this seed from now on.

        Args:
            seed: As for `load`.
        """
        super().reseed(seed)
        self._member.reseed(seed)

    def check_game(self, game: Game) -> None:
        self._member.check_game(game)

    def _choose(self, games: HoldsGames) -> Array:
        states = games.raw_states
        phases = states["public"]["phase"]
        movers = states["public"]["mover"].tolist()
        actors = states["actor"].tolist()
        seats = range(games.game.num_seats)
        actions = self._member.act_batch(Batch.of(games.game, states))
        # A mover appoints before it can impeach, so by any vote the bloc knows if that is its own.
        for game in np.flatnonzero(phases == APPOINTING).tolist():
            member = self.name, movers[game]
            games.memories.of(states, game).update({(member, seat): True for seat in seats})
        for game in np.flatnonzero(phases == VOTING).tolist():
            member = self.name, movers[game]
            if (member, actors[game]) not in games.memories.of(states, game):
                actions[game] = OPPOSE
        return actions


KINDS = {"script": Voter, "bookkeeper": Bookkeeper, "bloc": Bloc}
