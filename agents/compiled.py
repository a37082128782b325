"""Agents whose whole decision is one kernel, and the loops that run it over a batch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.structs import NOBODY


class Player(NamedTuple):
    """Each returns False if the agent found no action."""

    choose: Callable[..., bool]
    play_on: Callable[..., bool]


def compile_player(game: type[Game], kind: str, decide: Callable[..., int]) -> Player:
    """`decide(settings, public, me, legal, key)` gives a legal action, or NOBODY.

    It is handed the public record and its seat's own, so it cannot reach a secret.
    """
    rules, owner_name = game.kernels.rules, f"{game.loops.name}_{kind}"

    @named(owner_name, kernel)
    def ask(state: Any, settings: Any, key: int) -> int:
        public, me = state.public, state.seats[state.actor]
        subkey = prng.fold_in(key, rules.information_hash(public, me))
        return decide(settings, public, me, state.legal, subkey)

    @named(owner_name, entry)
    def choose(
        states: Array, which: Array, settings: Any, key: int, salts: Array, out: Array
    ) -> bool:
        for index in range(len(which)):
            out[index] = ask(states[which[index]], settings, key + salts[index])
            if out[index] == NOBODY:
                return False
        return True

    @named(owner_name, entry)
    def play_on(
        states: Array, owners: Array, owner: int, settings: Any, key: int, salts: Array
    ) -> bool:
        for game in range(len(states)):
            state = states[game]
            while state.actor != NOBODY and owners[game, state.actor] == owner:
                action = ask(state, settings, key + salts[game])
                if action == NOBODY:
                    return False
                rules.play(state, action)
        return True

    return Player(choose, play_on)


class CompiledAgent(BuiltInAgent):
    def _player(self, game: Game) -> tuple[Player, Any]:
        """Its loops for this game, and the settings to pass them."""
        raise NotImplementedError

    def _in_sequence(self, settings: Any) -> Any:
        """The settings for `play_on`, which stays in one game until another seat is to act."""
        return settings

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        (player, settings), actions = self._player(game), np.empty(len(which), np.int64)
        states, which, salts = self._keyed(game, states, which, salts)
        self._require(player.choose(states, which, settings, self._key, salts, actions))
        return actions

    def _play_on(self, game: Game, states: Array, owners: Array, owner: int, salts: Array) -> None:
        if self._pure and game.small:
            return super()._play_on(game, states, owners, owner, salts)
        player, settings = self._player(game)
        settings = self._in_sequence(settings)
        self._require(player.play_on(states, owners, owner, settings, self._key, salts))

    def _require(self, found: bool) -> None:
        if not found:
            raise AgentError(f"the weights in {self.name} are damaged: their scores overflow")
