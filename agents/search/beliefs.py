"""A belief network: its file, its probabilities, and worlds that are drawn by them."""

import functools
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from secrets import randbits
from typing import Any, Literal, NamedTuple

import numpy as np

from hiddenranks._common import files, tensor_files
from hiddenranks._common.arrays import Array, Tensors, first_not_finite
from hiddenranks._common.errors import InputError, user_path
from hiddenranks._common.settings import Settings
from hiddenranks.agents.agent import Consulted
from hiddenranks.agents.networks.inference import run_layers
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.search.secrets import SecretLoops, Secrets, compile_loops
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import game_name

HIDDEN = (64, 64)
FLOOR = 0.02  # the share of each belief that stays with counting, so that none rules anything out
_FORMAT, _MOST_BYTES = 1, 1 << 20


class _Description(Settings):
    format: int
    game: str
    predicts: Literal["secrets_v0"]


class Model(NamedTuple):
    game: str
    tensors: Tensors  # named as in an `nn.Sequential` with a ReLU between its layers


class Clues(NamedTuple):
    """A row for each hidden item of some games."""

    games: Array  # counted among those asked about
    items: Array
    features: Array
    counted: Array  # each identity's probability, by counting what is left


def secrets_of(game: str) -> Secrets:
    if (load := agents_of(game).secrets) is None:
        raise InputError(f"{game} has no learned beliefs")
    return load()


@functools.cache
def loops_of(game: type[Game]) -> SecretLoops:
    return compile_loops(game, secrets_of(game.name))


def layer_sizes(game: str) -> list[int]:
    secrets = secrets_of(game)
    return [secrets.clues, *HIDDEN, math.prod(secrets.identities)]


def clues_in(game: Game, states: Array, which: Array) -> Clues:
    (width, *_, identities), items = layer_sizes(game.name), secrets_of(game.name).items(game)
    features = np.zeros((len(which), items, width), np.int8)
    odds = np.zeros((len(which), items, identities), np.float32)
    loops_of(type(game)).describe(states, which, features, odds)
    games, hidden = map(np.ascontiguousarray, np.nonzero(odds.any(axis=2)))
    odds = odds[games, hidden]
    return Clues(games, hidden, features[games, hidden], odds / odds.sum(axis=1, keepdims=True))


def predict(model: Model, features: Array, counted: Array) -> Array:
    """The network's outputs are added to the logarithms of what counting gives."""
    layers = [
        (model.tensors[f"{2 * at}.weight"], model.tensors[f"{2 * at}.bias"])
        for at in range(len(HIDDEN) + 1)
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        logits = np.where(counted > 0, run_layers(layers, features), -np.inf)
        odds = counted * np.exp(logits - logits.max(axis=1, keepdims=True))
    if not np.isfinite(odds).all():
        raise InputError("the weights of these beliefs are damaged: their outputs overflow")
    mixed: Array = (1 - FLOOR) * odds / odds.sum(axis=1, keepdims=True) + FLOOR * counted
    return mixed


def pack(model: Model) -> bytes:
    about = {"format": _FORMAT, "game": model.game, "predicts": "secrets_v0"}
    return tensor_files.pack(model.tensors, about, checksum=True)


def _read(path: Path) -> Model:
    tensors, header = tensor_files.unpack(path, sys.maxsize, _MOST_BYTES)  # It may be weights.
    with files.blaming(f"{path} does not hold beliefs"):
        if "predicts" not in header:
            raise InputError("they come from learn_beliefs")
        files.check_format(header["format"], _FORMAT)
        header.pop("crc32", None)
        sizes = layer_sizes(game := game_name(_Description.parse(header).game))
        wanted: dict[str, tuple[int, ...]] = {}
        for at, outputs in enumerate(sizes[1:]):
            wanted |= {f"{2 * at}.weight": (outputs, sizes[at]), f"{2 * at}.bias": (outputs,)}
        if {name: each.shape for name, each in tensors.items()} != wanted:
            raise InputError("its layers have other shapes")
        if faulty := first_not_finite(tensors):
            raise InputError(f"{faulty} holds NaN or infinite values")
    return Model(game, tensors)


@functools.cache
def _shipped(game: str) -> Model:
    secrets_of(game)
    return _read(Path(__file__).parents[1] / game / "weights" / "beliefs.safetensors")


class Beliefs(Consulted):
    """What the acting seat should believe about the cards or pieces that it cannot see.

    Args:
        weights: A file from `train.learn_beliefs`. By default, the package's own for each game.

    Example:
        chances = Beliefs().probabilities(env)
    """

    def __init__(self, weights: str | os.PathLike[str] | None = None) -> None:
        self._own = None if weights is None else _read(user_path(weights))

    def _check(self, game: Game) -> None:
        if (plays := self._model(game).game) != game.name:
            raise InputError(f"these beliefs are about {plays}, not {game.name}")

    def _model(self, game: Game) -> Model:
        return self._own or _shipped(game.name)

    def probabilities(self, games: Any) -> Array:
        """Republic: (cards, 6), for no hand and then each seat after the actor's. Junqi: (posts,
        arms, kinds). What is not hidden gets zeros. A batch adds a first axis.

        Args:
            games: An environment, or a batch. A finished game of a batch gets zeros.
        """
        return self._for_each(games, self._probabilities)

    def _probabilities(self, game: Game, states: Array, which: Array) -> Array:
        secrets, clues = secrets_of(game.name), clues_in(game, states, which)
        found = np.zeros((len(which), secrets.items(game), *secrets.identities), np.float32)
        chances = predict(self._model(game), clues.features, clues.counted)
        found[clues.games, clues.items] = chances.reshape(-1, *secrets.identities)
        return found

    def worlds(self, env: Any, count: int, seed: int | None = None) -> Batch:
        """Like `env.worlds` for the acting seat, with the likelier ones drawn more often.

        Args:
            env: From `republic_v0.env` or `junqi_v0.env`, wrapped or not.
            count: How many.
            seed: Decides the draws. By default, a random one.
        """
        inner = self._in_play(env, "worlds() takes republic_v0.env() or junqi_v0.env()")
        seed = randbits(62) if seed is None else seed
        worlds = inner.worlds(inner.agent_selection, count, seed)
        self._swayer(inner.game, inner.raw_states)(worlds.raw_states, seed)
        return worlds

    def _swayer(self, game: Game, root: Array) -> Callable[[Array, object], None]:
        """What rearranges worlds of the first game, in place, given a seed."""
        chances = self._probabilities(game, root, FIRST_GAME)[0]
        chances = chances.reshape(len(chances), -1)
        hidden, sway = np.flatnonzero(chances.any(axis=1)), loops_of(type(game)).sway
        return lambda worlds, seed: sway(worlds, hidden, chances, derive_key(seed, "beliefs"))


def drawer(game: Game, root: Array, beliefs: Beliefs | None) -> Callable[[int, object], Array]:
    """What draws so many worlds for the actor of the first game, given a seed."""
    sway = beliefs._swayer(game, root) if beliefs else None

    def draw(count: int, seed: object) -> Array:
        worlds = game.worlds(root, int(root["actor"][0]), count, seed)
        if sway:
            sway(worlds, seed)
        return worlds

    return draw
