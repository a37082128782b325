"""A tabular policy: the probabilities of the actions at each information state."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.agent import Consulted
from hiddenranks.agents.networks.weights import Design, ModuleWeights, design_for, read_weights
from hiddenranks.agents.registry import NASH, agents_of
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.protocols import ChoosyAgent
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import GAMES, make_game

TABLE = "table"  # in a weights file, where a network's class would be named
_COLUMNS: dict[str, Any] = {"keys": np.int64, "actions": np.int16, "probabilities": np.float32}


def _key(information_state: str) -> int:
    digest = hashlib.blake2b(information_state.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def tabulate(game: Game, policies: Mapping[str, Mapping[int, float]]) -> ModuleWeights:
    """A row for each action that is ever taken, in order of its information state's hash."""
    rows = sorted(
        (_key(text), action, chance)
        for text, policy in policies.items()
        for action, chance in policy.items()
        if np.float32(chance)
    )
    tensors = {
        name: np.array([row[column] for row in rows], kind)
        for column, (name, kind) in enumerate(_COLUMNS.items())
    }
    return ModuleWeights(design_for(TABLE, {}, game), "information_state", tensors)


def _rules_of(design: Design) -> dict[str, int]:
    return make_game(design.game, design.rules).rule_values()


class TableAgent(Consulted, ChoosyAgent):
    """It reads `information_state`, as a user's agent may, so it plays one game at a time."""

    mode = "sampled"

    def __init__(self, name: str, tables: list[ModuleWeights], seed: int) -> None:
        self.name, self._tables = name, [(_rules_of(each.design), each) for each in tables]
        self._generator = np.random.default_rng(derive_key(seed, "agent") % 2**64)
        self.counts = Counter()
        self._found: tuple[Game, ModuleWeights] | None = None
        for each in tables:
            kinds = {name: (x.dtype, x.shape) for name, x in each.tensors.items()}
            rows = (sum(x.size for x in each.tensors.values()) // len(_COLUMNS),)
            if kinds != {name: (np.dtype(kind), rows) for name, kind in _COLUMNS.items()}:
                raise InputError(f"the table in {name} is damaged: it has other columns")

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def _content(self) -> object:
        return [sorted(table.tensors.items()) for _, table in self._tables]

    def _check(self, game: Game) -> None:
        self._table(game)

    def _table(self, game: Game) -> ModuleWeights:
        if self._found and self._found[0] is game:
            return self._found[1]
        for rules, table in self._tables:
            if table.game == game.name and rules == game.rule_values():
                self._found = game, table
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
        inner = self._in_play(env, f"{self.name} needs an environment, which has a history")
        game, tensors = inner.game, self._table(inner.game).tensors
        mask = legal_masks(game, inner.raw_states, FIRST_GAME)[0]
        if mask.sum() == 1:
            return np.array(mask, np.float64)
        key, keys = _key(inner.information_state(inner.agent_selection)), tensors["keys"]
        rows = slice(keys.searchsorted(key), keys.searchsorted(key, "right"))
        policy = np.zeros(game.num_actions)
        policy.put(tensors["actions"][rows], tensors["probabilities"][rows], "clip")
        if not (policy := policy.clip(0, 1) * mask).any():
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
        return int(self._generator.choice(len(policy), p=policy))


def nash(seed: int) -> TableAgent:
    tables = [read_weights(path) for game in GAMES for path in agents_of(game).solutions]
    return TableAgent(NASH, [each for each in tables if isinstance(each, ModuleWeights)], seed)
