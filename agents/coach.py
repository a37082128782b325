"""Scoring a move against the best one, from what its seat knows."""

from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.errors import InputError
from hiddenranks.agents.agent import env_in_play
from hiddenranks.agents.loading import Lookahead, load
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import CHAMPION
from hiddenranks.agents.search.lookahead import Searcher
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocol import name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.notation import legal_moves, move_names


class MoveValues(NamedTuple):
    """A coach's opinion of one decision. Each attribute has an entry for each legal move.

    Attributes:
        moves: Each move, in words.
        actions: The actions that make each move.
        values: The mean return of each move's rollouts, in the units of the coach's network.
        errors: The standard error of each move's regret.
    """

    moves: list[str]
    actions: list[list[int]]
    values: Array
    errors: Array

    @property
    def best(self) -> str:
        """The move with the highest value."""
        return self.moves[self.values.argmax()]

    @property
    def regrets(self) -> Array:
        """How far each move is behind the best."""
        regrets: Array = self.values.max() - self.values
        return regrets


class Coach:
    """A judge that values every legal move by rollouts.

    The rollouts are played in worlds that fit what the seat to act knows.

    Args:
        agent: A network, in any form that `agents.load` takes, which looks one round ahead. Or a
            search, such as `"champion+search"` or a `Lookahead`, with its own worlds and depth.
        seed: Decides its worlds.
        allow_imports: Let a weights file import the class that it names.

    Example:
        found = Coach("champion").judge(env)
    """

    def __init__(self, agent: Any = CHAMPION, seed: int = 0, allow_imports: bool = False) -> None:
        loaded = load(agent, seed, allow_imports=allow_imports)
        self.name = name_of(loaded)
        if isinstance(loaded, NetworkAgent):
            loaded = Lookahead(loaded, seed=seed, **shipped_defaults("coach"))
        if not isinstance(loaded, Searcher):
            raise InputError(
                f"a coach needs a network's values, and {self.name} has none; give a network or "
                "its +search, or clone the agent into one with imitate"
            )
        self.searcher = loaded

    def judge(self, env: Any) -> MoveValues | None:
        """Value the legal moves of the seat to act.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.

        Returns:
            The moves with their values, or None during a Junqi set-up, which no short rollout can
            judge.
        """
        inner = env_in_play(env, "a coach needs an environment")
        self.searcher.check_game(inner.game)
        moves = legal_moves(inner.game, inner.raw_states)
        returns = self.searcher.returns_of(self._remembered(inner), moves)
        if not returns.size:
            return None
        values = returns.mean(axis=1)
        # All met the same worlds, so their differences from the best vary the least.
        errors = (returns - returns[values.argmax()]).std(axis=1) / np.sqrt(returns.shape[1])
        return MoveValues(move_names(inner.game, inner.raw_states, moves), moves, values, errors)

    def _remembered(self, env: Env) -> Env:
        """The game, in which a recurrent network has seen the seat's decisions up to this one."""
        if not self.searcher.traits.recurrent:
            return env
        twin = env.rewound()
        for action in env.log.actions:
            if twin.actor() == env.actor():
                self.searcher.unaided.policy(twin)
            twin.step(action)
        self.searcher.unaided.policy(twin)
        return twin


def as_coach(given: Any, game: Game, seed: int, allow_imports: bool) -> Coach:
    """A `Coach`, or one made of this agent. It is refused if it cannot judge this game."""
    coach = given if isinstance(given, Coach) else Coach(given, seed, allow_imports)
    coach.searcher.check_game(game)
    return coach
