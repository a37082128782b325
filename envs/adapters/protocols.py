"""What the adapters ask of an agent. It is here since they seat opponents, and know no agent."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.jit.structs import NOBODY


class Agent(Protocol):
    """Anything that can choose for the seat whose turn it is.

    If it also has `act_batch(games)`, that is handed a `Batch` of the games that wait for it.
    If it has `act_many(envs)`, that is handed them as environments, which have histories.
    """

    def act(self, env: Any) -> int:
        """The action for the seat whose turn it is.

        Args:
            env: A PettingZoo environment. Read only what `env.agent_selection` may know.
        """


class ChoosyAgent:
    """One of our own that is handed environments, and can refuse a game before it begins."""

    mode: str
    counts: Counter[str]  # among its incidents

    def _check(self, game: Game) -> None:
        raise NotImplementedError


class BatchedAgent:
    """A built-in agent, which plays many games without an environment for each."""

    name: str
    mode: str  # how it picks actions, for reports
    one_game_at_a_time = False  # It may remember things, and cannot tell games apart.
    wants_history = False  # It is handed environments, and so may ask for that.
    remembers = False  # Then it wants to be told when to `_forget`.
    forfeits_on_error = False  # Then it may give a game up, by choosing -1.
    _histories: Mapping[int, History] = {}  # by game id, for one that wants them

    def _check(self, game: Game) -> None:
        """Refuse a game that this agent cannot play."""
        raise NotImplementedError

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        """A legal action for the actor of each of these games, whose salt is added to its key."""
        raise NotImplementedError

    def _incidents(self) -> Counter[str]:
        """Counts so far, by the keys that `eval.incidents` reads."""
        return Counter()

    def _forget(self, ids: Array) -> None:
        """These games are over."""

    def _play_on(self, game: Game, states: Array, owners: Array, owner: int, salts: Array) -> None:
        """Make at least one decision in each game that waits for `owner`."""
        self._decide(game, states, waiting_for(states, owners, owner), salts)

    def _decide(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        actions = self._choose(game, states, which, salts[which])
        game.loops.play(states, which, actions)
        return actions


def waiting_for(states: Array, owners: Array, owner: int) -> Array:
    actors = states["actor"]
    return np.flatnonzero((actors != NOBODY) & (owners[np.arange(len(states)), actors] == owner))
