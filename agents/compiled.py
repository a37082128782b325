"""Agents whose whole decision is one kernel, and the loops that run it over many games."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks.agents.agent import BatchedAgent
from hiddenranks.envs.adapters.action_log import ActionLog
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.structs import NOBODY


class AgentLoops(NamedTuple):
    """Each returns False if the agent found no action."""

    choose: Callable[..., bool]
    play_in_place: Callable[..., bool]


def compile_loops(game: type[Game], kind: str, decide: Callable[..., int]) -> AgentLoops:
    """`decide(settings, public, me, legal, key)` gives a legal action, or NOBODY.

    It is handed the public record and its seat's own, so it cannot reach a secret.
    """
    rules = game.kernels.rules
    draw_key = game.loops.draw_key
    name = f"{game.name}_{kind}"

    @named(name, kernel)
    def ask(state: Any, settings: Array, key: int, private: bool) -> int:
        me = state.seats[state.actor]
        return decide(settings, state.public, me, state.legal, draw_key(state, key, private))

    @named(name, entry)
    def choose(states: Array, settings: Array, key: int, private: bool, out: Array) -> bool:
        for number in range(len(states)):
            out[number] = ask(states[number], settings, key, private)
            if out[number] == NOBODY:
                return False
        return True

    @named(name, entry)
    def play_in_place(
        states: Array,
        owners: Array,
        owner: int,
        log: Array,
        lengths: Array,
        settings: Array,
        key: int,
        private: bool,
    ) -> bool:
        room = log.shape[1]
        for number in range(len(states)):
            state = states[number]
            while state.actor != NOBODY and owners[number, state.actor] == owner:
                action = ask(state, settings, key, private)
                if action == NOBODY:
                    return False
                rules.play(state, action)
                if room:
                    log[number, lengths[number]] = action
                    lengths[number] += 1
                    if lengths[number] == room:
                        return True
        return True

    return AgentLoops(choose, play_in_place)


class CompiledAgent(BatchedAgent):
    """An agent that adds the fast path, `play_in_place`, to the interface that all have."""

    def play_in_place(
        self, game: Game, states: Array, owners: Array, owner: int, log: ActionLog
    ) -> None:
        """Play as `act_batch` would, until every game is over or waits for another player.

        Args:
            game: The rules.
            states: (games,): the real games.
            owners: (games, seats): who plays each seat.
            owner: The number that stands for this agent there.
            log: It gets each action. Play ends early if that fills a row.
        """
        settings = self._settings(game, in_sequence=True)
        play = self._loops(game).play_in_place
        key, private = self._randomness(game)
        self._require(play(states, owners, owner, log.actions, log.lengths, settings, key, private))

    def _choose(self, games: HoldsGames) -> Array:
        game = games.game
        states = games.raw_states
        actions = np.empty(len(states), np.int64)
        settings = self._settings(game, in_sequence=False)
        self._require(self._loops(game).choose(states, settings, *self._randomness(game), actions))
        return actions

    def _loops(self, game: Game) -> AgentLoops:
        raise NotImplementedError

    def _settings(self, game: Game, in_sequence: bool) -> Array:
        """For its kernel. `in_sequence` says that a seat's decisions in a row all come to it."""
        raise NotImplementedError

    def _require(self, found: bool) -> None:
        if not found:
            raise AgentError(f"the weights in {self.name} are damaged: their scores overflow")
