"""A network's weights, and their file."""

from pathlib import Path
from typing import Literal, NamedTuple

from hiddenranks._common import tensor_files
from hiddenranks._common.arrays import Tensors, first_not_finite
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import Settings
from hiddenranks.agents.neural.architecture import Architecture, LayerSizes, feature_widths
from hiddenranks.envs.registry import game_name

WEIGHTS_FILE = "weights.safetensors"
_FORMAT = 1
_MOST_BYTES = 1 << 30  # The largest network takes under a third of it.


class _Description(Settings):
    format: int
    game: str
    observation: Literal["features_v0"]
    hidden: LayerSizes
    value_hidden: LayerSizes


class Weights(NamedTuple):
    game: str
    hidden: list[int]
    value_hidden: list[int]
    tensors: Tensors

    @property
    def architecture(self) -> Architecture:
        return Architecture.of(feature_widths(self.game), self.hidden, self.value_hidden)


def pack_weights(weights: Weights) -> bytes:
    description = _Description(
        format=_FORMAT,
        game=weights.game,
        observation="features_v0",
        hidden=weights.hidden,
        value_hidden=weights.value_hidden,
    )
    return tensor_files.pack(weights.tensors, description.model_dump())


def read_weights(path: Path) -> Weights:
    """From a weights file or a run folder."""
    if path.is_dir():
        if not (path / WEIGHTS_FILE).exists():
            raise InputError(f"{path} is not a run folder: it has no {WEIGHTS_FILE}")
        path = path / WEIGHTS_FILE
    tensors, header = tensor_files.unpack(path, 2, _MOST_BYTES)  # a checkpoint's, to say so
    try:
        if "observation" not in header and "seed" in header:
            raise InputError(f"it is a checkpoint; give its folder or {WEIGHTS_FILE}")
        described = _Description.parse(header)
        game = game_name(described.game)
        return checked(Weights(game, described.hidden, described.value_hidden, tensors))
    except InputError as error:
        raise InputError(f"{path} does not hold a usable network: {error}") from None


def checked(weights: Weights) -> Weights:
    """Kernels trust these shapes."""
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
