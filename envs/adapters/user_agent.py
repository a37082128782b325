"""A user's agent behind the interface of the built-in ones."""

import contextlib
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError, IllegalAgentActionError, InputError, brief
from hiddenranks.envs.actions import action_array, action_number, refusal
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.protocols import BatchedAgent, ChoosyAgent
from hiddenranks.envs.game import Game


def can_act(agent: object) -> bool:
    methods = (getattr(agent, name, None) for name in ("act", "act_batch"))
    return not isinstance(agent, type) and any(map(callable, methods))


def seated(agent: Any, name: str | None = None) -> BatchedAgent:
    return agent if isinstance(agent, BatchedAgent) else UserAgent(agent, name)


@contextlib.contextmanager
def users_code(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = next((x for x in reversed(frames) if "site-packages" not in x.filename), frames[-1])
        raise AgentError(
            f"{name} raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
        ) from error


class UserAgent(BatchedAgent):
    """It gets copies of the games, with their ids, so it cannot move the real ones."""

    mode = "own code"

    def __init__(self, agent: Any, name: str | None = None) -> None:
        self._agent, self.name = agent, name or type(agent).__name__
        if isinstance(agent, ChoosyAgent):
            self.mode = agent.mode
        self.one_game_at_a_time = not callable(getattr(agent, "act_batch", None))

    def _check(self, game: Game) -> None:
        if not can_act(self._agent):
            raise InputError(
                f"an agent is an object with act(env) or act_batch(games), not {brief(self._agent)}"
            )
        if isinstance(self._agent, ChoosyAgent):
            self._agent._check(game)
        wanted = getattr(self._agent, "observation", None)  # An agent may keep its last one there.
        self._env = Env(game, wanted if isinstance(wanted, str) else "planes", render_mode="ansi")

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        if not self.one_game_at_a_time:
            return self._choose_all(game, states, which)
        actions = np.empty(len(which), np.int64)
        for index in range(len(which)):
            copy = game.copies(states, one := which[index : index + 1])
            history = self._histories.get(int(copy["id"][0]))
            self._env._adopt(copy, lent := history and history.copy())
            with users_code(f"agent {self.name}"):
                action = self._agent.act(self._env)
            if history and lent:
                history.learn_from(lent)
            number = action_number(action)
            actions[index] = number if number is not None and 0 <= number < game.num_actions else -1
            self._require_legal(game, states, one, actions[index : index + 1], [action])
        return actions

    def _choose_all(self, game: Game, states: Array, which: Array) -> Array:
        games = Batch._of(game, self._env._encoder, game.copies(states, which))
        with users_code(f"agent {self.name}"):
            answer = self._agent.act_batch(games)
        try:
            actions = action_array(answer, len(which))
        except InputError as error:
            raise AgentError(f"agent {self.name}: act_batch's {error}") from None
        self._require_legal(game, states, which, actions, actions)
        return actions

    def _require_legal(
        self, game: Game, states: Array, which: Array, actions: Array, given: Any
    ) -> None:
        if (index := game.loops.first_illegal(states, which, actions)) >= 0:
            error = refusal(game, states[which[index]], given[index])
            raise IllegalAgentActionError(f"agent {self.name}: {error}")
