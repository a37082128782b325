"""A tabular policy: the probabilities of the actions at each information state."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.agent import SeededAgent, draw, env_in_play
from hiddenranks.agents.networks.weights import TABLE, Design, Weights, design_for, read_weights
from hiddenranks.agents.registry import NASH, agents_of
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.protocol import Traits
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import GAMES, make_game

_COLUMNS: dict[str, Any] = {"keys": np.int64, "actions": np.int16, "probabilities": np.float32}


def _key(information_state: str) -> int:
    digest = hashlib.blake2b(information_state.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def tabulate(game: Game, policies: Mapping[str, Mapping[int, float]]) -> Weights:
    """A row for each action that is ever taken, in order of its information state's hash."""
    rows = sorted(
        (_key(text), action, probability)
        for text, policy in policies.items()
        for action, probability in policy.items()
        if np.float32(probability)
    )
    tensors = {
        name: np.array([row[column] for row in rows], kind)
        for column, (name, kind) in enumerate(_COLUMNS.items())
    }
    return Weights(design_for(TABLE, {}, game), "information_state", tensors)


def _rules_of(design: Design) -> Mapping[str, int | list[int]]:
    return make_game(design.game, design.rules).rule_values()


class TabularAgent(SeededAgent):
    """It looks up `information_state`, which needs a history, so it plays one game at a time."""

    traits = Traits("sampled", stateless=True, decisions_per_job=1 << 11)

    def __init__(self, name: str, tables: list[Weights], seed: int) -> None:
        super().__init__(name, seed)
        self._tables = [(_rules_of(table.design), table) for table in tables]
        self._last_found: tuple[Game, Weights] | None = None
        for table in tables:
            columns = {name: (each.dtype, each.shape) for name, each in table.tensors.items()}
            rows = sum(each.size for each in table.tensors.values()) // len(_COLUMNS)
            if columns != {name: (np.dtype(kind), (rows,)) for name, kind in _COLUMNS.items()}:
                raise InputError(f"the table in {name} is damaged: it has other columns")

    def check_game(self, game: Game) -> None:
        self._table(game)

    def content(self, with_seed: bool) -> object:
        return [sorted(table.tensors.items()) for _, table in self._tables]

    def _table(self, game: Game) -> Weights:
        if self._last_found and self._last_found[0] is game:
            return self._last_found[1]
        for rules, table in self._tables:
            if table.game == game.name and rules == game.rule_values():
                self._last_found = game, table
                return table
        known = " and ".join(
            f"{table.game} under {table.design.rules}" for _, table in self._tables
        )
        raise InputError(f"{self.name} plays only {known}; openspiel.solve can solve other rules")

    def policy(self, env: Any) -> Array:
        """The probability of every action.

        Args:
            env: An environment that has been played from its deal.
        """
        inner = env_in_play(env, f"{self.name} needs an environment, which has a history")
        tensors = self._table(inner.game).tensors
        mask = legal_masks(inner.game, inner.raw_states, FIRST_GAME)[0]
        if mask.sum() == 1:
            return np.array(mask, np.float64)
        key = _key(inner.information_state(inner.agent_selection))
        rows = slice(tensors["keys"].searchsorted(key), tensors["keys"].searchsorted(key, "right"))
        policy = np.zeros(inner.game.num_actions)
        policy.put(tensors["actions"][rows], tensors["probabilities"][rows], "clip")
        policy = policy.clip(0, 1) * mask
        if not policy.any():
            raise InputError(
                f"{self.name} has no entry for this information state: a table knows only "
                "the games that it can reach from a deal, and no position or world"
            )
        shares: Array = policy / policy.sum()
        return shares

    def act(self, env: Any) -> int:
        """A draw from `policy`.

        Args:
            env: An environment that has been played from its deal.
        """
        policy = self.policy(env)
        inner = env.unwrapped
        keys = self._randomness(inner.game).keys_in(inner)
        # The engine's hash tells apart fewer information states than a table does.
        keys ^= _key(inner.information_state(inner.agent_selection))
        return int(draw(policy[None], keys)[0])


def nash(seed: int) -> TabularAgent:
    tables = [read_weights(path) for game in GAMES for path in agents_of(game).solutions]
    return TabularAgent(NASH, tables, seed)
