"""A user's agent behind the interface of the built-in ones."""

import traceback

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import (
    AgentError,
    IllegalActionError,
    IllegalAgentActionError,
    InputError,
    brief,
)
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocols import Agent, BatchedAgent
from hiddenranks.envs.game import Game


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
                raise IllegalAgentActionError(f"agent {self.name}: {error}") from None
            actions[index] = self._env._actions[-1]
        return actions

    def _ask(self) -> int:
        try:
            return self._agent.act(self._env)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise AgentError(
                f"agent {self.name} raised {type(error).__name__}: {error} "
                f"({place.filename}, line {place.lineno})"
            ) from error
