"""Agents seated at a batch's games, playing until the caller's turn or the end."""

from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.protocols import Agent, BatchedAgent, waiting_for
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY

CALLER = -1


@entry
def _list_awaited(states: Array, owners: Array, flags: Array) -> None:
    flags[:] = False
    for game in range(len(states)):
        actor = states[game].actor
        if actor != NOBODY and owners[game, actor] != CALLER:
            flags[owners[game, actor]] = True


class Lineup(Copyable):
    """`owners[game, seat]` is the index of the agent that plays there, or CALLER."""

    def __init__(self, game: Game, agents: Sequence[Agent | BatchedAgent], num_games: int) -> None:
        self.game = game
        self._agents = [seated(each) for each in agents]
        self._remembering = [each for each in self._agents if each.remembers]
        for agent in self._agents:
            agent._check(game)
        self.states = game.new_states(num_games)
        self.owners = np.full((num_games, game.num_seats), CALLER, np.int16)
        self.salts = np.zeros(num_games, np.int64)  # added to built-in agents' keys, by game

    def play_on(self, skip_forced: bool = False) -> None:
        """Play until each game is over or waits for the caller, with a real choice if skipping."""
        game, states, owners = self.game, self.states, self.owners
        awaited = np.empty(len(self._agents), np.bool_)
        while True:
            if skip_forced:
                game.loops.play_forced(states, owners, CALLER)
            if not len(waiting := self._awaited(awaited)):
                return
            for owner in waiting.tolist():
                self._agents[owner]._play_on(game, states, owners, owner, self.salts)

    def play_logged(self) -> list[list[int]]:
        """Like `play_on`, a decision at a time. Returns each game's actions."""
        logs: list[list[int]] = [[] for _ in range(len(self.states))]
        awaited = np.empty(len(self._agents), np.bool_)
        while len(waiting := self._awaited(awaited)):
            for owner in waiting.tolist():
                which = waiting_for(self.states, self.owners, owner)
                actions = self._agents[owner]._decide(self.game, self.states, which, self.salts)
                for number, action in zip(which.tolist(), actions.tolist(), strict=True):
                    logs[number].append(action)
        return logs

    def _awaited(self, flags: Array) -> Array:
        _list_awaited(self.states, self.owners, flags)
        if self._remembering and not flags.any():
            for agent in self._remembering:
                agent._forget(self.states["id"][self.finished()])
        return flags.nonzero()[0]

    def finished(self) -> Array:
        return np.flatnonzero(self.states["actor"] == NOBODY)
