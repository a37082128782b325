"""A network's weights, and their file. One type and one format serve every network."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from hiddenranks import _upgrade
from hiddenranks._common import tensor_files
from hiddenranks._common.arrays import Array, Tensors, first_nan, first_not_finite
from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks._common.files import in_words
from hiddenranks._common.settings import Settings
from hiddenranks.agents.code import Code
from hiddenranks.agents.networks.architecture import Architecture, LayerSizes, feature_widths
from hiddenranks.agents.networks.milestones import run_of
from hiddenranks.agents.offer import Aid
from hiddenranks.agents.registry import agents_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import game_name

WEIGHTS_FILE = "weights.safetensors"
SCORER = "scorer"
# The scorer's classes, and what each reads.
SCORERS = {SCORER: "features", "scorer_v1": "features_v1", "scorer_v2": "features_v2"}
TABLE = "table"  # stands for the class of a tabular policy
_FORMAT = 3
_MOST_BYTES = 1 << 30


class Design(NamedTuple):
    """All that it takes to build a network, and to show it a game."""

    game: str
    name: str  # of a built-in class, or "module:Class"
    options: dict[str, Any]  # the keywords that its class is given
    rules: dict[str, Any]  # that decide its spaces
    aid: str | None = None  # one of its game's `GameAgents.aids`
    code: Code | None = None  # of a user's class. It is set only once that is trusted.

    @property
    def is_scorer(self) -> bool:
        return self.name in SCORERS

    @property
    def is_users(self) -> bool:
        return ":" in self.name


class Reward(NamedTuple):
    """What a network's values are the expected sum of."""

    shaping: float | None = None  # the weight of each change in the lead, if that is known
    result_weight: float = 1.0  # that of the game's result


class Weights(NamedTuple):
    """A network or a tabular policy, with all that decides how it plays."""

    design: Design
    observation: str
    tensors: Tensors
    reward: Reward = Reward()
    probe: list[float] | None = None  # of a user's class: its outputs on some fixed observations

    @property
    def game(self) -> str:
        return self.design.game

    @property
    def architecture(self) -> Architecture:
        """Of a scorer."""
        return Architecture.of(feature_widths(self.game, self.observation), **self.design.options)


class _ScorerOptions(Settings):
    hidden: LayerSizes
    value_hidden: LayerSizes


class _Header(Settings):
    format: int
    game: str
    observation: str  # with its version, as in "planes_v0"
    network: str
    options: dict[str, Any]
    rules: dict[str, Any]
    shaping: float | None = Field(None, ge=0, le=10)
    result_weight: float = Field(1.0, ge=0, le=100)
    aid: str | None = None
    probe: list[float] | None = None
    crc32: int | None = None


def design_for(name: str, options: Mapping[str, Any], game: Game) -> Design:
    try:
        stored = json.loads(json.dumps(dict(options), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"a network's options must be JSON data: {error}") from None
    return Design(game.name, name, stored, game.options.chosen())


def aid_for(design: Design, game: Game) -> Aid | None:
    """What helps this network under these rules, if anything does."""
    return None if design.aid is None else agents_of(game.name).aids[design.aid](game)


def as_shown(design: Design, game: Game, states: Array) -> Array:
    """The games as this network sees them: they themselves, or copies in its aid's disguise."""
    aid = aid_for(design, game)
    if aid is None:
        return states
    shown = game.copies(states, np.arange(len(states)))
    aid.disguise(shown)
    return shown


def pack_weights(weights: Weights) -> bytes:
    require_storable(sum(each.nbytes for each in weights.tensors.values()))
    design = weights.design
    observation = weights.observation
    header = {
        "format": _FORMAT,
        "game": design.game,
        "observation": observation if "_v" in observation else f"{observation}_v0",
        "network": design.name,
        "options": design.options,
        "rules": design.rules,
        "shaping": weights.reward.shaping,
        "result_weight": weights.reward.result_weight,
        "aid": design.aid,
        "probe": weights.probe,
    }
    return tensor_files.pack(weights.tensors, header, checksum=True)


def require_storable(size: int) -> None:
    if size > _MOST_BYTES - (_MOST_BYTES >> 10):  # The rest is for the header.
        raise InputError(
            f"a weights file is at most {in_words(_MOST_BYTES)}, and this network takes "
            f"{in_words(size)}"
        )


def read_weights(path: Path) -> Weights:
    """From a weights file or a run folder. It imports nothing."""
    if path.is_dir():
        if not (path / WEIGHTS_FILE).exists():
            raise InputError(f"{path} is not a run folder: it has no {WEIGHTS_FILE}")
        path = path / WEIGHTS_FILE
    tensors, stored = tensor_files.unpack(path, _FORMAT, _MOST_BYTES)
    try:
        if "observation" not in stored and "seed" in stored:
            raise InputError(f"it is a checkpoint; give its folder or {WEIGHTS_FILE}")
        header = _Header.parse(_upgrade.weights_header(stored, run_of(path)))
        game = game_name(header.game)
        if header.aid is not None:
            one_of("aid", header.aid, agents_of(game).aids)
            one_of("network for an aid", header.network, [SCORER])
        design = Design(game, header.network, header.options, header.rules, header.aid)
        observation = header.observation.removesuffix("_v0")
        reward = Reward(header.shaping, header.result_weight)
        return checked(Weights(design, observation, tensors, reward, header.probe))
    except InputError as error:
        raise InputError(f"{path} does not hold a usable network: {error}") from None


def checked(weights: Weights) -> Weights:
    """Kernels trust a scorer's shapes. Torch checks any other network's."""
    if weights.design.is_scorer:
        _require_scorer(weights)
    elif faulty := first_nan(weights.tensors):  # An attention mask may hold -inf.
        raise InputError(f"{faulty} holds NaN")
    return weights


def _require_scorer(weights: Weights) -> None:
    one_of("observation", weights.observation, [SCORERS[weights.design.name]])
    if _ScorerOptions.parse(weights.design.options).model_dump() != weights.design.options:
        raise InputError(f"its options are not a scorer's: {brief(weights.design.options)}")
    wanted = weights.architecture.shapes()
    for name in sorted(wanted.keys() | weights.tensors.keys()):
        found = weights.tensors[name].shape if name in weights.tensors else None
        if found != wanted.get(name):
            raise InputError(f"the shape of {brief(name)} is {found}, not {wanted.get(name)}")
        if weights.tensors[name].dtype.kind != "f":
            raise InputError(f"{name} holds {weights.tensors[name].dtype}, not floats")
    if faulty := first_not_finite(weights.tensors):
        raise InputError(f"{faulty} holds NaN or infinite values")
