"""Agents seated at a batch's games, playing until the caller's turn or the end."""

import traceback
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import IllegalActionError, InputError, brief
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY

CALLER = -1


class Agent(Protocol):
    """Anything that can choose for the seat whose turn it is."""

    def act(self, env: Any) -> int: ...


class BatchedAgent:
    """A built-in agent, which plays many games without an environment for each."""

    name: str
    mode: str  # how it picks actions, for reports

    def _check(self, game: Game) -> None:
        """Refuse a game that this agent cannot play."""
        raise NotImplementedError

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        """A legal action for the actor of each of these games, each with a salt for its dice."""
        raise NotImplementedError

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


@entry
def _list_awaited(states: Array, owners: Array, flags: Array) -> None:
    flags[:] = False
    for game in range(len(states)):
        actor = states[game].actor
        if actor != NOBODY and owners[game, actor] != CALLER:
            flags[owners[game, actor]] = True


class OneAtATime(BatchedAgent):
    """A user's agent. It gets a copy of each game, so it cannot move the real one."""

    mode = "own code"

    def __init__(self, agent: Agent, name: str | None = None) -> None:
        self._agent, self.name = agent, name or type(agent).__name__

    def _check(self, game: Game) -> None:
        if isinstance(self._agent, str | type) or not callable(getattr(self._agent, "act", None)):
            raise InputError(f"an agent is an object with act(env), not {brief(self._agent)}")
        wanted = getattr(self._agent, "observation", None)  # An agent may keep its last one there.
        self._env = Env(game, wanted if isinstance(wanted, str) else "planes", render_mode="ansi")

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        actions = np.empty(len(which), np.int64)
        for index, number in enumerate(which):
            self._env._adopt(states[number : number + 1].copy())
            action = self._ask()
            self._env._adopt(states[number : number + 1].copy())
            try:
                self._env.step(action)
            except IllegalActionError as error:
                raise IllegalActionError(f"agent {self.name}: {error}") from None
            actions[index] = action
        return actions

    def _ask(self) -> int:
        try:
            return self._agent.act(self._env)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(
                f"agent {self.name} raised {type(error).__name__}: {error} "
                f"({place.filename}, line {place.lineno})"
            ) from error


class Lineup(Copyable):
    """`owners[game, seat]` is the index of the agent that plays there, or CALLER."""

    def __init__(self, game: Game, agents: Sequence[Agent | BatchedAgent], num_games: int) -> None:
        self.game = game
        self._agents = [
            each if isinstance(each, BatchedAgent) else OneAtATime(each) for each in agents
        ]
        for agent in self._agents:
            agent._check(game)
        self.states = game.new_states(num_games)
        self.owners = np.full((num_games, game.num_seats), CALLER, np.int16)
        self.salts = np.zeros(num_games, np.int64)  # added to compiled agents' dice, by game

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
        return flags.nonzero()[0]

    def finished(self) -> Array:
        return np.flatnonzero(self.states["actor"] == NOBODY)
