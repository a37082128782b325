"""Many games of one kind, stepped together."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces

from hiddenranks.envs._aec import ILLEGAL
from hiddenranks.envs._bits import noise_from
from hiddenranks.envs._errors import one_of, whole
from hiddenranks.envs._game import OBSERVATIONS, Game, Observation
from hiddenranks.envs._records import Array

MOST_GAMES = 1 << 20


class Batch:
    """Games that advance one decision each a step. Make one with `republic_v0.batch` or
    `junqi_v0.batch`.

    Game *i* depends only on the seed, on *i* and on its own actions.
    """

    def __init__(
        self,
        game: Game,
        num_games: int,
        seed: int | None = None,
        observation: str = "planes",
        illegal: str = "raise",
    ) -> None:
        self.num_games = whole("the number of games", num_games, 1, MOST_GAMES)
        self.num_seats = game.num_seats
        self._game = game
        self._observation = one_of("observation", observation, OBSERVATIONS)
        self._forfeits = one_of("value of illegal", illegal, ILLEGAL) == "forfeit"
        self.observation_space = game.observation_space(self._observation)
        self.action_space: spaces.Discrete[Any] = spaces.Discrete(game.num_actions)
        self._states = game.new_states(self.num_games)
        self._all = np.arange(self.num_games, dtype=np.int64)
        self._planes: Observation | None = None
        self.reset(secrets.randbits(64) if seed is None else seed)

    def __len__(self) -> int:
        return self.num_games

    @property
    def rules(self) -> dict[str, Any]:
        """Every option of the rulebook, with its value here."""
        return self._game.options.model_dump()

    @property
    def seats(self) -> Array:
        """The seat to act in each game."""
        return self._states["actor"].astype(np.int64)

    def reset(self, seed: int | None = None) -> None:
        """Deal every game afresh: from a seed, or else the next deal of each game's run."""
        if seed is not None:
            self._game.loops.seed(self._states, noise_from(seed, "deals"), self._all)
        self._game.loops.deal(self._states, self._all)

    def observe(self) -> Observation:
        """Each game as its actor sees it. The next call may overwrite these arrays."""
        if self._observation != "planes":
            return self._game.observe(self._observation, self._states, self._all, self.seats)
        if self._planes is None:
            self._planes = self._game.blank("planes", self.num_games)
        planes, masks = self._planes["observation"], self._planes["action_mask"]
        self._game.loops.planes(self._states, self._all, self.seats, planes, masks)
        # Views, so that nothing done to their shape can reach the kernel.
        return {"observation": planes.view(), "action_mask": masks.view()}

    def random_actions(self) -> Array:
        """A uniformly drawn legal action for each game."""
        actions = np.empty(self.num_games, np.int64)
        self._game.loops.random_actions(self._states, actions)
        return actions

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Play one action in each game. Games that end restart at once.

        Returns fresh arrays: rewards (games, seats) and done (games,). If any action is refused,
        no game moves.
        """
        actions = self._game.checked(self._states, self._all, actions, self._forfeits)
        rewards = np.zeros((self.num_games, self.num_seats), np.float32)
        done = np.empty(self.num_games, np.bool_)
        self._game.loops.play_and_deal(self._states, actions, rewards, done)
        return rewards, done
