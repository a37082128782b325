"""A network's weights, and their file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from pydantic import Field

from hiddenranks._common import tensor_files
from hiddenranks._common.arrays import Tensors, first_nan, first_not_finite
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.files import in_words
from hiddenranks._common.settings import Settings
from hiddenranks.agents.networks.architecture import Architecture, LayerSizes, feature_widths
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import game_name

WEIGHTS_FILE = "weights.safetensors"
SCORER = "scorer"
SCORERS = {SCORER: "features", "scorer_v1": "features_v1"}  # and what each reads
_FORMAT = 2  # A file of `scorer` stays at 1, which names no class.
_MOST_BYTES = 1 << 30


class _Sizes(Settings):
    hidden: LayerSizes
    value_hidden: LayerSizes


class _Description(_Sizes):
    format: int
    game: str
    observation: Literal["features_v0"]


class _ModuleDescription(Settings):
    format: int
    game: str
    observation: Literal["planes_v0", "features_v0", "features_v1", "information_state_v0"]
    network: str
    options: dict[str, Any]
    rules: dict[str, Any]
    shaping: float | None = Field(None, ge=0, le=10)
    crc32: int | None = None


class Design(NamedTuple):
    """All that it takes to build a network."""

    game: str
    name: str  # of a built-in class, or "module:Class"
    options: dict[str, Any]
    rules: dict[str, Any]  # that decide its spaces


def design_for(name: str, options: Mapping[str, Any], game: Game) -> Design:
    try:
        stored = json.loads(json.dumps(dict(options), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"a network's options must be JSON data: {error}") from None
    return Design(game.name, name, stored, game.options.chosen())


class ModuleWeights(NamedTuple):
    """Of any network but a scorer, or of a tabular policy."""

    design: Design
    observation: str
    tensors: Tensors
    shaping: float | None = None  # the `ppo.shaping` that its values include, if that is known

    @property
    def game(self) -> str:
        return self.design.game


class Weights(NamedTuple):
    """Of a scorer."""

    game: str
    hidden: list[int]
    value_hidden: list[int]
    tensors: Tensors
    observation: str = "features"
    shaping: float | None = None

    @property
    def architecture(self) -> Architecture:
        widths = feature_widths(self.game, self.observation)
        return Architecture.of(widths, self.hidden, self.value_hidden)

    @property
    def design(self) -> Design:
        name = next(name for name, reads in SCORERS.items() if reads == self.observation)
        sizes = {"hidden": self.hidden, "value_hidden": self.value_hidden}
        return Design(self.game, name, sizes, {})


AnyWeights: TypeAlias = Weights | ModuleWeights
Kept = TypeVar("Kept", bound=AnyWeights)


def pack_weights(weights: AnyWeights) -> bytes:
    require_storable(sum(each.nbytes for each in weights.tensors.values()))
    if weights.design.name == SCORER:
        about = {"format": 1, "game": weights.game, "observation": "features_v0"}
        return tensor_files.pack(weights.tensors, about | weights.design.options)
    game, name, options, rules = weights.design
    observation = weights.observation + "_v0" * ("_v" not in weights.observation)
    about = {"format": _FORMAT, "game": game, "observation": observation}
    about |= {"network": name, "options": options, "rules": rules}
    about |= {} if weights.shaping is None else {"shaping": weights.shaping}
    return tensor_files.pack(weights.tensors, about, checksum=True)


def require_storable(size: int) -> None:
    if size > _MOST_BYTES - (_MOST_BYTES >> 10):  # The rest is for the header.
        raise InputError(
            f"a weights file is at most {in_words(_MOST_BYTES)}, and this network takes "
            f"{in_words(size)}"
        )


def read_weights(path: Path) -> AnyWeights:
    """From a weights file or a run folder. It imports nothing."""
    if path.is_dir():
        if not (path / WEIGHTS_FILE).exists():
            raise InputError(f"{path} is not a run folder: it has no {WEIGHTS_FILE}")
        path = path / WEIGHTS_FILE
    tensors, header = tensor_files.unpack(path, _FORMAT, _MOST_BYTES)
    try:
        if "observation" not in header and "seed" in header:
            raise InputError(f"it is a checkpoint; give its folder or {WEIGHTS_FILE}")
        if header["format"] > 1:
            return checked(_named(_ModuleDescription.parse(header), tensors))
        described = _Description.parse(header)
        game = game_name(described.game)
        return checked(Weights(game, described.hidden, described.value_hidden, tensors))
    except InputError as error:
        raise InputError(f"{path} does not hold a usable network: {error}") from None


def _named(about: _ModuleDescription, tensors: Tensors) -> AnyWeights:
    game, observation = game_name(about.game), about.observation.removesuffix("_v0")
    if about.network == SCORER or about.network not in SCORERS:
        design = Design(game, about.network, about.options, about.rules)
        return ModuleWeights(design, observation, tensors, about.shaping)
    sizes, reads = _Sizes.parse(about.options), SCORERS[about.network]
    return Weights(game, sizes.hidden, sizes.value_hidden, tensors, reads, about.shaping)


def checked(weights: Kept) -> Kept:
    """Kernels trust a scorer's shapes. Torch checks any other network's."""
    if not isinstance(weights, Weights):
        if weights.design.name == SCORER:
            raise InputError("a scorer's weights have format 1")
        if faulty := first_nan(weights.tensors):  # An attention mask may hold -inf.
            raise InputError(f"{faulty} holds NaN")
        return weights
    wanted = weights.architecture.shapes()
    for name in sorted(wanted.keys() | weights.tensors.keys()):
        found = weights.tensors[name].shape if name in weights.tensors else None
        if found != wanted.get(name):
            raise InputError(f"the shape of {brief(name)} is {found}, not {wanted.get(name)}")
        if weights.tensors[name].dtype.kind != "f":
            raise InputError(f"{name} holds {weights.tensors[name].dtype}, not floats")
    if faulty := first_not_finite(weights.tensors):
        raise InputError(f"{faulty} holds NaN or infinite values")
    return weights
