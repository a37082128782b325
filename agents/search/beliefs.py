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
from hiddenranks.agents.agent import env_in_play, for_each
from hiddenranks.agents.networks.inference import run_layers
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.search.secrets import SecretLoops, Secrets, compile_loops
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import game_name

BELIEFS_FILE = "beliefs.safetensors"  # in a run's folder
HIDDEN = (64, 64)
FLOOR = 0.02  # the share of each belief that stays with counting, so that none rules anything out
_FORMAT = 1
_MOST_BYTES = 1 << 20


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
    width, *_, identities = layer_sizes(game.name)
    items = secrets_of(game.name).items(game)
    features = np.zeros((len(which), items, width), np.int8)
    counts = np.zeros((len(which), items, identities), np.float32)
    loops_of(type(game)).describe(states, which, features, counts)
    games, hidden = map(np.ascontiguousarray, np.nonzero(counts.any(axis=2)))
    counts = counts[games, hidden]
    return Clues(games, hidden, features[games, hidden], counts / counts.sum(axis=1, keepdims=True))


def identities_in(game: Game, states: Array) -> Array:
    """(games, items): the true identity of all that is hidden from each actor, and else -1."""
    identities = np.empty((len(states), secrets_of(game.name).items(game)), np.int64)
    loops_of(type(game)).identities(states, identities)
    return identities


def predict(model: Model, features: Array, counted: Array) -> Array:
    """The network's outputs are added to the logarithms of what counting gives."""
    layers = [
        (model.tensors[f"{2 * at}.weight"], model.tensors[f"{2 * at}.bias"])
        for at in range(len(HIDDEN) + 1)
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        logits = np.where(counted > 0, run_layers(layers, features), -np.inf)
        weights = counted * np.exp(logits - logits.max(axis=1, keepdims=True))
    if not np.isfinite(weights).all():
        raise InputError("the weights of these beliefs are damaged: their outputs overflow")
    mixed: Array = (1 - FLOOR) * weights / weights.sum(axis=1, keepdims=True) + FLOOR * counted
    return mixed


def pack(model: Model) -> bytes:
    about = {"format": _FORMAT, "game": model.game, "predicts": "secrets_v0"}
    return tensor_files.pack(model.tensors, about, checksum=True)


def _read(path: Path) -> Model:
    if (path / BELIEFS_FILE).is_file():
        path = path / BELIEFS_FILE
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
    path = agents_of(game).beliefs
    if path is None:
        raise InputError(f"{game} has no learned beliefs")
    return _read(path)


class Beliefs:
    """A learned model of the cards or pieces that the seat to act cannot see.

    Args:
        weights: A file or a run folder from `train.learn_beliefs`. By default, the package's own
            for each game.

    Example:
        probabilities = Beliefs().probabilities(env)
    """

    def __init__(self, weights: str | os.PathLike[str] | None = None) -> None:
        self._own = None if weights is None else _read(user_path(weights))

    def check_game(self, game: Game) -> None:
        """Refuse a game that they are not about.

        Args:
            game: An environment's `game`.
        """
        plays = self._model(game).game
        if plays != game.name:
            raise InputError(f"these beliefs are about {plays}, not {game.name}")

    def _model(self, game: Game) -> Model:
        return self._own or _shipped(game.name)

    def probabilities(self, games: Any) -> Array:
        """Estimate where each hidden card is, or what each hidden piece is.

        Args:
            games: An environment, or a batch. A finished game of a batch gets zeros.

        Returns:
            In Republic, an array of shape (cards, 6), whose columns are no hand and then each seat
            after the one to act. In Junqi, an array of shape (posts, arms, kinds). What is not
            hidden gets zeros, and a batch adds a first axis.
        """
        return for_each(games, self._probabilities)

    def _probabilities(self, games: HoldsGames) -> Array:
        game = games.game
        count = len(games.raw_states)
        self.check_game(game)
        secrets = secrets_of(game.name)
        clues = clues_in(game, games.raw_states, np.arange(count))
        predicted = predict(self._model(game), clues.features, clues.counted)
        found = np.zeros((count, secrets.items(game), *secrets.identities), np.float32)
        found[clues.games, clues.items] = predicted.reshape(-1, *secrets.identities)
        return found

    def worlds(self, env: Any, count: int, seed: int | None = None) -> Batch:
        """Draw worlds for the seat to act, as `env.worlds` does, but the likelier ones more often.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.
            count: The number of worlds.
            seed: Decides the draws. By default, a random one.

        Returns:
            The worlds, as a batch without autoreset.
        """
        inner = env_in_play(env, "worlds() takes republic_v0.env() or junqi_v0.env()")
        probabilities = self.probabilities(inner)
        seed = randbits(62) if seed is None else seed
        worlds = inner.worlds(inner.agent_selection, count, seed)
        _rearrange(inner.game, worlds.raw_states, probabilities, seed)
        return worlds


def world_sampler(root: Batch, beliefs: Beliefs | None) -> Callable[[int, int], Array]:
    """What draws so many worlds, given a seed, for the actor of this one game."""
    probabilities = beliefs.probabilities(root)[0] if beliefs else None

    def sample(count: int, seed: int) -> Array:
        worlds = root.game.worlds(root.raw_states, int(root.seats[0]), count, seed)
        if probabilities is not None:
            _rearrange(root.game, worlds, probabilities, seed)
        return worlds

    return sample


def _rearrange(game: Game, worlds: Array, probabilities: Array, seed: int) -> None:
    """Move what is hidden in these worlds, in place, toward where it is likelier to be."""
    by_item = probabilities.reshape(len(probabilities), -1)
    hidden = np.flatnonzero(by_item.any(axis=1))
    loops_of(type(game)).sway(worlds, hidden, by_item, derive_key(seed, "beliefs"))
