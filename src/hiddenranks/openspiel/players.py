"""OpenSpiel's policies and bots as agents, and agents as its policies."""

import inspect
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, whole
from hiddenranks.agents.loading import load
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocol import traits_of
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.eval.exact.policies import require_policy
from hiddenranks.eval.match import OPPONENT, seed_of
from hiddenranks.openspiel.games import SpielGame, SpielState


def as_agent(player: Any, seed: int = 0) -> Any:
    """Turn an OpenSpiel policy or bot into an agent.

    The policy or bot is shown a state that was resampled for its seat, so it cannot read a secret.

    Args:
        player: A policy, which has `action_probabilities(state)`, or a bot, with `step(state)`.
            Or a list with a policy for each seat, or with a bot for each.
        seed: Decides the resampling, and the draws from a policy.

    Returns:
        The agent. If it comes from a policy, it also has a `policy` method.

    Example:
        evaluate("junqi", as_agent(solver.average_policy()), "nash", rules={"preset": "tiny"})
    """
    players = player if isinstance(player, list | tuple) and player else [player]
    if all(callable(getattr(each, "action_probabilities", None)) for each in players):
        return _PolicyAgent(player, seed)
    if any(isinstance(each, pyspiel.ISMCTSBot) for each in players):
        raise InputError(
            "OpenSpiel's compiled ISMCTSBot crashes on any game that is written in Python; use "
            "open_spiel.python.algorithms.ismcts.ISMCTSBot"
        )
    if all(callable(getattr(each, "step", None)) for each in players):
        return _BotAgent(player, seed)
    raise InputError(
        "as_agent takes an OpenSpiel policy or bot, or a list with one of those for each seat, "
        f"not {brief(player)}"
    )


def as_policy(game: Any, agent: Any, seed: int = 0) -> Any:
    """Turn an agent into an OpenSpiel policy.

    Args:
        game: A hiddenranks game from `pyspiel.load_game`.
        agent: Anything that `agents.load` takes, if it has a `policy`.
        seed: Decides the draws of an agent that looks ahead, as for `eval.exploitability`.

    Returns:
        A policy for every seat.
    """
    if not isinstance(game, SpielGame):
        raise InputError(f"as_policy takes a hiddenranks game from load_game, not {brief(game)}")
    derive_key(seed, "agent")
    loaded = load(agent, seed_of(OPPONENT, seed))
    require_policy(loaded, game.ours)
    return _AgentPolicy(game, loaded)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(derive_key(seed, "agent") % 2**64)


class _Seated:
    """One of OpenSpiel's players for every seat, or a list with one for each."""

    kind: str
    kinds: str

    def __init__(self, player: Any, seed: int) -> None:
        self._player = player
        self._by_seat = isinstance(player, list | tuple)
        self.name = type(player[0] if self._by_seat else player).__name__
        self._generator = _generator(seed)
        self._game: SpielGame | None = None

    def _state(self, env: Any) -> SpielState:
        inner = env.unwrapped
        if self._game is None or self._game.ours.options != inner.game.options:
            self._game = SpielGame(inner.game.name, inner.rules)
        world = inner.resample(inner.agent_selection, int(self._generator.integers(2**62)))
        return self._game.state_of(world)

    def _player_for(self, state: SpielState) -> Any:
        seat = state.current_player()
        seats = state.num_players()
        if self._by_seat and len(self._player) != seats:
            raise InputError(f"{len(self._player)} {self.kinds} cannot fill {seats} seats")
        return self._player[seat] if self._by_seat else self._player

    def _wrong_seat(self, state: SpielState, own: str) -> InputError:
        return InputError(
            f"the {self.kind} for {own} was asked to play seat {state.current_player()}; give "
            f"as_agent a list with a {self.kind} for each seat, in seat order"
        )


class _BotAgent(_Seated):
    kind = "bot"
    kinds = "bots"

    def act(self, env: Any) -> int:
        state = self._state(env)
        bot = self._player_for(state)
        compiled = type(bot) is pyspiel.Bot
        # Each state is a new world, and not the last one played on. `Bot`'s own method only raises.
        if compiled or inspect.isfunction(getattr(type(bot), "restart_at", None)):
            bot.restart_at(state)
        # A compiled bot cannot name its seat. In another its policy is empty, and `step` crashes.
        if compiled and bot.provides_policy() and not bot.get_policy(state):
            raise self._wrong_seat(state, "another seat")
        if (own := getattr(bot, "player_id", state.current_player)()) != state.current_player():
            raise self._wrong_seat(state, f"seat {own}")
        if type(bot) is pyspiel.MCTSBot:  # Its own `step` releases the GIL, which we need.
            return int(pyspiel.Bot.step(bot, state))
        return int(bot.step(state))


class _PolicyAgent(_Seated):
    kind = "policy"
    kinds = "policies"

    def reseed(self, seed: int) -> None:
        """A policy is a function of the state. A bot has a generator that we cannot reach."""
        self._generator = _generator(seed)

    def policy(self, env: Any) -> Array:
        state = self._state(env)
        player = self._player_for(state)
        seats = getattr(player, "player_ids", None)  # PSRO's policies have a bare number there.
        if seats is not None and state.current_player() not in np.ravel(seats):
            raise self._wrong_seat(state, f"seat {seats}")
        probabilities = player.action_probabilities(state)
        policy = np.zeros(env.unwrapped.game.num_actions)
        policy[list(probabilities)] = list(probabilities.values())
        return policy

    def act(self, env: Any) -> int:
        policy = self.policy(env)
        return int(self._generator.choice(len(policy), p=policy / policy.sum()))


class _AgentPolicy(Policy):  # type: ignore[misc]
    def __init__(self, game: SpielGame, agent: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._agent = agent

    def action_probabilities(self, state: SpielState, player_id: Any = None) -> dict[int, float]:
        """A seat that is not to act has no actions, as in OpenSpiel's own policies."""
        if (env := state.env) is None:
            raise InputError("a chance node has no policy; it has chance_outcomes()")
        if player_id is None:
            legal = state.legal_actions()
        else:
            legal = state.legal_actions(whole("player_id", player_id, 0, state.num_players() - 1))
        if len(legal) < 2:
            return dict.fromkeys(legal, 1.0)
        remembers = traits_of(self._agent).recurrent
        policy = np.asarray(self._agent.policy(self._reminded(env) if remembers else env), float)
        return dict(zip(legal, (policy[legal] / policy[legal].sum()).tolist(), strict=True))

    def _reminded(self, env: Env) -> Env:
        """A replay in which it has seen its seat's decisions, since its memory is kept by game."""
        again = env.rewound()
        for action in env.log.actions:
            if again.agent_selection == env.agent_selection:
                self._agent.policy(again)
            again.step(action)
        return again
