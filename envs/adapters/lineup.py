"""Agents seated at a batch's games, playing until the caller's turn or the end."""

from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.protocols import Agent, BatchedAgent, waiting_for
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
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


def _extend(logs: list[list[int]], actions: Array) -> None:
    for log, action in zip(logs, actions.tolist() if logs else (), strict=True):
        log.append(action)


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
        self.forfeiters = np.full(num_games, NOBODY, np.int8)  # the seat that last gave each up
        # An agent that is handed environments may ask for their histories.
        self._logs = any(each.wants_history for each in self._agents)
        self._histories: dict[int, History] = {}
        self._logged = np.zeros(num_games, np.int64)  # the ids that have one

    def play(self, which: Array, actions: Array) -> None:
        """The caller's actions."""
        histories = self._histories_of(which)
        self.game.loops.play(self.states, which, actions)
        _extend(histories, actions)

    def play_on(self, skip_forced: bool = False) -> None:
        """Play until each game is over or waits for the caller, with a real choice if skipping."""
        game, states, owners = self.game, self.states, self.owners
        awaited = np.empty(len(self._agents), np.bool_)
        while True:
            if skip_forced:
                self._play_forced()
            if not len(waiting := self._awaited(awaited)):
                return
            for owner in waiting.tolist():
                if self._logs or self._agents[owner].forfeits_on_error:
                    self.decide(owner, waiting_for(states, owners, owner))
                else:
                    self._agents[owner]._play_on(game, states, owners, owner, self.salts)

    def play_logged(self) -> list[list[int]]:
        """Like `play_on`, a decision at a time. Returns each game's actions."""
        logs: list[list[int]] = [[] for _ in range(len(self.states))]
        awaited = np.empty(len(self._agents), np.bool_)
        while len(waiting := self._awaited(awaited)):
            for owner in waiting.tolist():
                which = waiting_for(self.states, self.owners, owner)
                _extend([logs[number] for number in which.tolist()], self.decide(owner, which))
        return logs

    def decide(self, owner: int, which: Array) -> Array:
        """One decision by this agent in each of these games."""
        agent, histories = self._agents[owner], self._histories_of(which)
        if agent.wants_history:
            agent._histories = self._histories
        actors = self.states["actor"][which]
        actions = agent._decide(self.game, self.states, which, self.salts)
        _extend(histories, actions)
        if agent.forfeits_on_error:
            self.forfeiters[which[actions < 0]] = actors[actions < 0]
        return actions

    def _play_forced(self) -> None:
        if not self._logs:
            self.game.loops.play_forced(self.states, self.owners, CALLER)
        while self._logs:
            which = waiting_for(self.states, self.owners, CALLER)
            masks = legal_masks(self.game, self.states, which)
            if not (forced := masks.sum(axis=1) == 1).any():
                return
            self.play(which[forced], masks[forced].argmax(axis=1))

    def _histories_of(self, which: Array) -> list[list[int]]:
        """Their lists of actions, if any are kept. A game with a new id is about to begin."""
        if not self._logs:
            return []
        found = []
        for number, game in zip(which.tolist(), self.states["id"][which].tolist(), strict=True):
            if game not in self._histories:
                self._histories.pop(int(self._logged[number]), None)
                start = self.states[number : number + 1].data.tobytes()
                self._histories[game], self._logged[number] = History(start, whole=True), game
            found.append(self._histories[game].actions)
        return found

    def _awaited(self, flags: Array) -> Array:
        _list_awaited(self.states, self.owners, flags)
        if self._remembering and not flags.any():
            for agent in self._remembering:
                agent._forget(self.states["id"][self.finished()])
        return flags.nonzero()[0]

    def finished(self) -> Array:
        return np.flatnonzero(self.states["actor"] == NOBODY)
