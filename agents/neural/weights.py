"""Weights on disk: safetensors, with a JSON description in the header. Loading runs no code."""

import itertools
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import Field

from hiddenranks._common import tensor_files
from hiddenranks._common.arrays import Tensors
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import Settings
from hiddenranks.envs.game import make_game

FILE_NAME = "weights.safetensors"
CHECKPOINTS = "checkpoints"  # a run's folder of earlier weights, each named for its step
_FORMAT = 1

Layers: TypeAlias = Annotated[
    list[Annotated[int, Field(ge=1, le=2048)]], Field(min_length=1, max_length=8)
]


class _Description(Settings):
    format: int
    game: str
    observation: Literal["features_v0"]
    hidden: Layers
    value_hidden: Layers


class Network(NamedTuple):
    """A `Scorer`'s tensors, under the names that torch gives them."""

    game: str
    hidden: list[int]
    value_hidden: list[int]
    tensors: Tensors


def to_bytes(network: Network) -> bytes:
    description = _Description(
        format=_FORMAT,
        game=network.game,
        observation="features_v0",
        hidden=network.hidden,
        value_hidden=network.value_hidden,
    )
    return tensor_files.pack(network.tensors, description.model_dump())


def read(path: Path) -> Network:
    """The network in a weights file or run folder."""
    if path.is_dir():
        if not (path / FILE_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {FILE_NAME}")
        path = path / FILE_NAME
    tensors, header = tensor_files.unpack(path, _FORMAT)
    try:
        if "observation" not in header and "metrics" in tensors:
            raise InputError(f"it is a checkpoint; give its folder or {FILE_NAME}")
        described = _Description.parse(header)
        game = make_game(described.game).name
        return checked(Network(game, described.hidden, described.value_hidden, tensors))
    except InputError as error:
        raise InputError(f"{path} does not hold a usable network: {error}") from None


def checked(network: Network) -> Network:
    """Kernels trust these shapes."""
    boxes = make_game(network.game).boxes("features")
    row, summary = boxes["observation"].shape[-1], boxes["summary"].shape[-1]
    wanted: dict[str, tuple[int, ...]] = {"row.weight": (network.hidden[0], row)}
    for first, rest, sizes in (
        ("context", "score", network.hidden),
        ("summary", "value", network.value_hidden),
    ):
        names = [first, *(f"{rest}.{2 * layer + 1}" for layer in range(len(sizes)))]
        for name, shape in zip(names, itertools.pairwise([summary, *sizes, 1]), strict=True):
            wanted |= {f"{name}.weight": shape[::-1], f"{name}.bias": shape[1:]}
    for name in sorted(wanted.keys() | network.tensors.keys()):
        found = network.tensors[name].shape if name in network.tensors else None
        if found != wanted.get(name):
            raise InputError(f"the shape of {brief(name)} is {found}, not {wanted.get(name)}")
        if network.tensors[name].dtype.kind != "f":
            raise InputError(f"{name} holds {network.tensors[name].dtype}, not floats")
    return network
