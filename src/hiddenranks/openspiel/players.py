"""OpenSpiel's policies and bots as agents, and agents as its policies."""

from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.agents.loading import load
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.eval.exact.policies import require_policy
from hiddenranks.eval.match import OPPONENT, seed_of
from hiddenranks.openspiel.games import SpielGame, SpielState

_ONE_EACH = "give as_agent a list with a bot for each seat"


def as_agent(player: Any, seed: int = 0) -> Any:
    """An OpenSpiel policy or bot as an agent. From a policy it has `policy` too.

    It is shown a state that was resampled for its seat, so it cannot read a secret.

    Args:
        player: A policy, which has `action_probabilities(state)`, or a bot, with `step(state)`.
            Or a list with a bot for each seat, since most bots are made for one.
        seed: Decides the resampling, and the draws from a policy.

    Example:
        evaluate("junqi", as_agent(solver.average_policy()), "nash", rules={"preset": "tiny"})
    """
    if callable(getattr(player, "action_probabilities", None)):
        return _PolicyAgent(player, seed)
    if type(player) is pyspiel.Bot:  # It cannot say which seat is its own, and crashes in another.
        raise InputError(f"this bot may be made for one seat; {_ONE_EACH}")
    bots = player if isinstance(player, list | tuple) and player else [player]
    if all(callable(getattr(each, "step", None)) for each in bots):
        return _BotAgent(player, seed)
    raise InputError(f"as_agent takes an OpenSpiel policy or bot, not {brief(player)}")


def as_policy(game: Any, agent: Any, seed: int = 0) -> Any:
    """An agent as an OpenSpiel policy for every seat.

    Args:
        game: From `pyspiel.load_game`.
        agent: Anything that `agents.load` takes, if it has a `policy`.
        seed: As for `eval.exploitability`.
    """
    if not isinstance(game, SpielGame):
        raise InputError(f"as_policy takes a hiddenranks game from load_game, not {brief(game)}")
    derive_key(seed, "agent")
    require_policy(loaded := load(agent, seed_of(OPPONENT, seed)), game.ours)
    return _AgentPolicy(game, loaded)


class _BotAgent:
    def __init__(self, player: Any, seed: int) -> None:
        self._player, self._by_seat = player, isinstance(player, list | tuple)
        self.name = type(player[0] if self._by_seat else player).__name__
        self._generator = np.random.default_rng(derive_key(seed, "agent") % 2**64)
        self._game: SpielGame | None = None

    def _state(self, env: Any) -> SpielState:
        inner = env.unwrapped
        if self._game is None or self._game.ours.options != inner._game.options:
            self._game = SpielGame(inner._game.name, inner.rules)
        world = inner.resample(inner.agent_selection, int(self._generator.integers(2**62)))
        return self._game.state_of(world)

    def act(self, env: Any) -> int:
        bot, state = self._player, self._state(env)
        seat = state.current_player()
        if self._by_seat and len(bot) != state.num_players():
            raise InputError(f"{len(bot)} bots cannot fill {state.num_players()} seats")
        bot = bot[seat] if self._by_seat else bot
        if (own := getattr(bot, "player_id", lambda: seat)()) != seat:
            raise InputError(f"the bot for seat {own} was asked to play seat {seat}; {_ONE_EACH}")
        return int(bot.step(state))


class _PolicyAgent(_BotAgent):
    def policy(self, env: Any) -> Array:
        chances = self._player.action_probabilities(self._state(env))
        policy = np.zeros(env.unwrapped._num_actions)
        policy[list(chances)] = list(chances.values())
        return policy

    def act(self, env: Any) -> int:
        policy = self.policy(env)
        return int(self._generator.choice(len(policy), p=policy / policy.sum()))


class _AgentPolicy(Policy):  # type: ignore[misc]
    def __init__(self, game: SpielGame, agent: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._agent = agent

    def action_probabilities(self, state: SpielState, player_id: Any = None) -> dict[int, float]:
        env, legal = state.env, state.legal_actions()
        if env is None:
            raise InputError("a chance node has no policy; it has chance_outcomes()")
        if len(legal) == 1:
            return {legal[0]: 1.0}
        remembers = isinstance(self._agent, BatchedAgent) and self._agent.remembers
        chances = np.asarray(self._agent.policy(self._reminded(env) if remembers else env), float)
        return dict(zip(legal, (chances[legal] / chances[legal].sum()).tolist(), strict=True))

    def _reminded(self, env: Env) -> Env:
        """A replay in which it has seen its seat's decisions, since its memory is kept by game."""
        again = env._rewound()
        for action in env._history.actions:
            if again.agent_selection == env.agent_selection:
                self._agent.policy(again)
            again.step(action)
        return again
