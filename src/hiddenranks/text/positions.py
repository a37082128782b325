"""Positions as rows of a data set: prompts, legal moves and a coach's values."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks.agents.coach import Coach
from hiddenranks.agents.text.prompts import Prompter, legal_names
from hiddenranks.agents.text.replies import ReplyReader
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.notation import legal_moves, move_names
from hiddenranks.envs.registry import make_game

Row = dict[str, Any]

_FORMAT = 1
_SEEDS = 2**53  # Readers of JSON keep whole numbers exact up to here.

SCHEMA = pa.schema(
    {
        "system": pa.string(),
        "prompt": pa.string(),
        "legal": pa.list_(pa.string()),
        "values": pa.list_(pa.float64()),
        "best": pa.string(),
        "played": pa.string(),
        "seat": pa.int64(),
        "game": pa.string(),
        "rules": pa.string(),
        "language": pa.string(),
        "deal": pa.int64(),
        "actions": pa.list_(pa.int64()),
        "format": pa.int64(),
    }
)


class Grade(NamedTuple):
    """What `grade` returns: the mark of one reply to a position.

    Attributes:
        move: The move that the reply names, or None for a bad reply.
        regret: How far that move is behind the coach's best, or None for a bad reply.
        error: What was wrong with a bad reply, or None for a good one.
    """

    move: str | None
    regret: float | None
    error: str | None


def grade(row: Mapping[str, Any], reply: str) -> Grade:
    """Mark a reply to a position of a data set, reading it as the environments would.

    Args:
        row: A row that `write_positions` wrote. It needs `game`, `rules`, `language`, `deal`,
            `actions`, `legal`, `values` and `format`.
        reply: The model's whole reply.

    Returns:
        The move and its regret, or what was wrong with the reply.
    """
    if not isinstance(reply, str):
        raise InputError(f"a reply is text, not {brief(reply)}")
    try:
        files.check_format(int(row["format"]), _FORMAT)
        env = Env(_game(row["game"], row["rules"]))
        env.reset(seed=row["deal"])
        for action in row["actions"]:
            env.step(action)
        values = dict(zip(row["legal"], map(float, row["values"]), strict=True))
        reader = ReplyReader(env, row["language"])
    except KeyError as missing:
        raise InputError(f"this row has no {missing}; keep the columns that grade needs") from None
    if list(values) != legal_names(env):
        raise InputError("this row's legal moves are not those of its deal and actions")

    try:
        actions = reader.actions(reply, whole_move=True)
    except InputError as error:
        return Grade(move=None, regret=None, error=str(error))
    (move,) = move_names(env.game, env.raw_states, [actions])
    return Grade(move, regret=max(values.values()) - values[move], error=None)


@functools.lru_cache(16)
def _game(name: str, rules: str) -> Game:
    return make_game(name, files.parse_json(rules))


class _Turn(NamedTuple):
    env: Env
    played: list[int]  # the move that was made there


@dataclasses.dataclass(frozen=True)
class Source:
    """It plays games, and picks positions from them. It travels to workers by pickle."""

    game: Game
    players: list[Player]
    weights: list[float]  # how often each of them is drawn for a seat
    coach: Coach
    prompter: Prompter
    per_game: int
    seed: int

    def dealt(self, number: int) -> tuple[int, Env]:
        """The seed of the game with this number, and its start."""
        deal = derive_key(self.seed, f"game {number}") % _SEEDS
        env = Env(self.game)
        env.reset(seed=deal)
        return deal, env

    def rows(self, number: int) -> list[Row]:
        """From the game with this number, in the order of play."""
        deal, env = self.dealt(number)
        generator = np.random.default_rng(derive_key(deal, "players and positions") % _SEEDS)
        turns = list(_choices(env, self._actions(env, generator)))
        shuffled = (turns[index] for index in generator.permutation(len(turns)))
        judged = filter(None, (self._row(deal, turn) for turn in shuffled))
        return sorted(itertools.islice(judged, self.per_game), key=lambda row: len(row["actions"]))

    def _actions(self, start: Env, generator: np.random.Generator) -> list[int]:
        """Those of one whole game."""
        for player in self.players:
            player.restart(int(generator.integers(2**32)))
        states = self.game.copies(start.raw_states, FIRST_GAME)
        lineup = Lineup(self.game, self.players, states, logged=True)
        shares = np.divide(self.weights, max(self.weights))
        lineup.owners[0] = generator.choice(
            len(shares), self.game.num_seats, p=shares / shares.sum()
        )
        lineup.begin(FIRST_GAME)
        lineup.play_on()
        lineup.tell_endings(FIRST_GAME)
        return lineup.log.of(0)

    def _row(self, deal: int, turn: _Turn) -> Row | None:
        found = self.coach.judge(turn.env)
        if found is None:
            return None
        return {
            "system": self.prompter.system(turn.env),
            "prompt": self.prompter.prompt(turn.env),
            "legal": found.moves,
            "values": found.values.tolist(),
            "best": found.best,
            "played": found.moves[found.actions.index(turn.played)],
            "seat": turn.env.actor(),
            "game": self.game.name,
            "rules": json.dumps(self.game.options.chosen()),
            "language": self.prompter.language,
            "deal": deal,
            "actions": turn.env.log.actions,
            "format": _FORMAT,
        }


def _choices(env: Env, actions: list[int]) -> Iterator[_Turn]:
    """A copy of the game wherever a seat has several moves."""
    left = iter(actions)
    for first in left:
        move = [first, next(left)] if env.game.begins_move(env.raw_states[0]) else [first]
        if len(legal_moves(env.game, env.raw_states)) > 1:
            yield _Turn(env.clone(), move)
        for action in move:
            env.step(action)
