"""A user's agent behind the interface of the built-in ones."""

import contextlib
import traceback
from collections import Counter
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

FORFEIT = "forfeit: "  # before a cause, among an agent's incidents
_MOST_CAUSES, _LONGEST_CAUSE = 20, 300


def can_act(agent: object) -> bool:
    methods = (getattr(agent, name, None) for name in ("act", "act_batch", "act_many"))
    return not isinstance(agent, type) and any(map(callable, methods))


def seated(agent: Any, name: str | None = None) -> BatchedAgent:
    return agent if isinstance(agent, BatchedAgent) else UserAgent(agent, name)


@contextlib.contextmanager
def users_code(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # Also `SystemExit`, and asyncio's `CancelledError`.
        frames = traceback.extract_tb(error.__traceback__)
        place = next((x for x in reversed(frames) if "site-packages" not in x.filename), frames[-1])
        raise AgentError(
            f"{name} raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
        ) from error


class UserAgent(BatchedAgent):
    """It gets copies of the games, with their ids, so it cannot move the real ones."""

    mode = "own code"

    def __init__(self, agent: Any, name: str | None = None) -> None:
        own = getattr(agent, "name", None)
        self._agent = agent
        self.name = name or (own if isinstance(own, str) else type(agent).__name__)
        if isinstance(agent, ChoosyAgent):
            self.mode = agent.mode
        self._many = callable(getattr(agent, "act_many", None))
        self.wants_history = self._many or not callable(getattr(agent, "act_batch", None))
        self.one_game_at_a_time = self.wants_history and not self._many
        self._forfeits: Counter[str] = Counter()

    def _content(self) -> object:
        return self._agent

    def _incidents(self) -> Counter[str]:
        ours = isinstance(self._agent, ChoosyAgent)
        return self._forfeits + (self._agent.counts if ours else Counter())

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
        """-1 gives a game up."""
        if len(which) == 1 or not self.one_game_at_a_time:
            try:
                return self._ask(game, states, which)
            except AgentError as error:
                if not self.forfeits_on_error:
                    raise
                if len(which) == 1:  # Or else each is asked alone, to find those at fault.
                    cause = FORFEIT + str(error).removeprefix(f"agent {self.name}").lstrip(": ")
                    cause = cause.partition(" Legal actions")[0][:_LONGEST_CAUSE]
                    crowded = len(self._forfeits) >= _MOST_CAUSES and cause not in self._forfeits
                    self._forfeits[f"{FORFEIT}another cause" if crowded else cause] += 1
                    return np.full(1, -1)
        singly = (self._choose(game, states, which[at : at + 1], salts) for at in range(len(which)))
        return np.concatenate([np.empty(0, np.int64), *singly])

    def _ask(self, game: Game, states: Array, which: Array) -> Array:
        if self.wants_history:
            answer = self._ask_with_history(game, states, which)
            numbers = [action_number(each) for each in answer]
            actions = np.array(
                [-1 if x is None or not 0 <= x < game.num_actions else x for x in numbers], np.int64
            )
        else:
            games = Batch.of(game, game.copies(states, which), None, self._env.encoder)
            with users_code(f"agent {self.name}"):
                answer = self._agent.act_batch(games)
            try:
                answer = actions = action_array(answer, len(which))
            except InputError as error:
                raise AgentError(f"agent {self.name}: act_batch's {error}") from None
        self._require_legal(game, states, which, actions, answer)
        return actions

    def _ask_with_history(self, game: Game, states: Array, which: Array) -> Any:
        envs = [self._env, *(self._env.clone() for _ in which[1:])]
        histories = [self._histories.get(each) for each in states["id"][which].tolist()]
        lent = [history and history.copy() for history in histories]
        for index, env in enumerate(envs):
            env.adopt(game.copies(states, which[index : index + 1]), lent[index])
        with users_code(f"agent {self.name}"):
            answer = list(self._agent.act_many(envs)) if self._many else [self._agent.act(envs[0])]
        if len(answer) != len(envs):
            raise AgentError(
                f"agent {self.name}: act_many gave {len(answer)} actions for {len(envs)} games"
            )
        for history, copy in zip(histories, lent, strict=True):
            if history and copy:
                history.learn_from(copy)
        return answer

    def _require_legal(
        self, game: Game, states: Array, which: Array, actions: Array, given: Any
    ) -> None:
        if (index := game.loops.first_illegal(states, which, actions)) >= 0:
            error = refusal(game, states[which[index]], given[index])
            raise IllegalAgentActionError(f"agent {self.name}: {error}")
