"""What all networks have as agents, whatever runs them."""

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BatchedAgent
from hiddenranks.agents.networks.weights import Reward, Weights
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.protocol import Traits
from hiddenranks.envs.game import Game

if TYPE_CHECKING:
    from torch import nn

SAMPLED = "sampled"
TOP_ACTION = "top action"


class NetworkAgent(BatchedAgent):
    """A network's agent samples from its policy, or with `deterministic` takes the top action."""

    def __init__(self, name: str, seed: int, deterministic: bool, recurrent: bool = False) -> None:
        super().__init__(name, seed)
        mode = TOP_ACTION if deterministic else SAMPLED
        self.traits = Traits(mode, stateless=True, recurrent=recurrent)

    @property
    def deterministic(self) -> bool:
        return self.traits.mode == TOP_ACTION

    def value(self, games: Any) -> Array:
        """Estimate the return of the seat to act. Only a network has this method.

        The estimate assumes the rivals that the network trained against, so the seats' values need
        not add up to zero.

        Args:
            games: An environment, or a batch. A finished game of a batch gets 0.

        Returns:
            The expected return, with any shaping that the network learned with. Its shape is (), or
            for a batch (games,).
        """
        return self._answer(games, self._values)

    def reward_weights(self, games: Any) -> Reward:
        """Say which rewards `value` is the expected sum of. Only a network has this method.

        Args:
            games: An environment, or a batch.

        Returns:
            A result with `result_weight`, the weight of the game's result, and `shaping`, that of
            each change in the seat's lead. `shaping` is None if the weights do not record it.
        """
        self.check_game(games.game)
        return self.reward_in(games.game)

    def network(self, game: str | None = None) -> "nn.Module":
        """Give the torch module, to fine-tune or export. Only a network has this method.

        Args:
            game: The game's name, for a shipped agent, which has a network for each game. By
                default such an agent gives one module that holds them all.

        Returns:
            A copy of the module, or the module itself if you gave it to `load`.
        """
        raise NotImplementedError

    def weights_for(self, game: Game) -> Weights:
        """What a file of its network for this game would hold."""
        raise NotImplementedError

    def set_weights(self, weights: Weights) -> None:
        """Play these from now on. They have the design of those that it was made from."""
        raise NotImplementedError

    def observation_in(self, game: Game) -> str:
        return self.weights_for(game).observation

    def reward_in(self, game: Game) -> Reward:
        return self.weights_for(game).reward

    def twin(self, *, deterministic: bool) -> Self:
        """An agent with the same network, seed and memories, which samples or does not."""
        twin = copy.copy(self)
        twin.traits = self.traits._replace(mode=TOP_ACTION if deterministic else SAMPLED)
        return twin

    def move_to(self, device: str) -> None:
        """Run there from now on. Only a torch network that is the agent's own can move."""

    def _policy(self, games: HoldsGames) -> Array:
        return super()._policy(games) if self.deterministic else self._probabilities(games)

    def _probabilities(self, games: HoldsGames) -> Array:
        """(games, actions): the softmax of its logits over the legal actions."""
        raise NotImplementedError

    def _values(self, games: HoldsGames) -> Array:
        """(games,)."""
        raise NotImplementedError


def softmax(logits: Array, masks: Array) -> Array:
    with np.errstate(invalid="ignore"):  # The agent reports it.
        legal = np.where(masks, logits, -np.inf).astype(np.float64)
        weights = np.exp(legal - legal.max(axis=1, keepdims=True))
        probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
    return probabilities
