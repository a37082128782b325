"""Weights on disk: safetensors, with a JSON description in the header. Loading runs no code."""

import itertools
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import Field

from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import Settings
from hiddenranks.envs.game import make_game
from hiddenranks.envs.jit.structs import Array

FILE_NAME = "weights.safetensors"
CHECKPOINTS = "checkpoints"  # a run's folder of earlier weights, each named for its step
_FORMAT = 1
_HEADER_KEY = "hiddenranks"  # One key: the order of several would vary from save to save.
_MOST_BYTES = 1 << 30

Tensors: TypeAlias = dict[str, Array]
Layers: TypeAlias = Annotated[
    list[Annotated[int, Field(ge=1, le=2048)]], Field(min_length=1, max_length=8)
]


class NewerFormatError(InputError):
    """The file may be whole, so nothing may replace it."""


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


def pack(
    tensors: Mapping[str, Array], description: Mapping[str, Any], checksum: bool = False
) -> bytes:
    whole = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    if checksum:
        description = {**description, "crc32": _checksum(whole)}
    return safetensors.numpy.save(whole, {_HEADER_KEY: json.dumps(description)})


def _checksum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes(), total)
    return total


def unpack(path: Path, newest_format: int) -> tuple[Tensors, dict[str, Any]]:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is not a file of at most 1 GB")
        with safetensors.safe_open(path, "np") as file:
            description = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            names = file.keys()
            tensors = {name: file.get_tensor(name).copy() for name in names}
    except Exception as error:  # The library has many ways to say so.
        raise InputError(f"cannot read {path} as safetensors: {error}") from None
    if not isinstance(description, dict):
        raise InputError(f"{path} was not written by hiddenranks")
    version = description.get("format")
    if version not in range(1, newest_format + 1):
        kind = NewerFormatError if type(version) is int and version > 0 else InputError
        raise kind(
            f"{path} has format {brief(version)}, and this release reads up to {newest_format}; "
            "upgrade hiddenranks"
        )
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path} is damaged: {name} holds NaN or infinite values")
    if "crc32" in description and description["crc32"] != _checksum(tensors):
        raise InputError(f"{path} is damaged: its checksum does not match")
    return tensors, description


def to_bytes(network: Network) -> bytes:
    description = _Description(
        format=_FORMAT,
        game=network.game,
        observation="features_v0",
        hidden=network.hidden,
        value_hidden=network.value_hidden,
    )
    return pack(network.tensors, description.model_dump())


def read(path: Path) -> Network:
    """The network in a weights file or run folder."""
    if path.is_dir():
        if not (path / FILE_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {FILE_NAME}")
        path = path / FILE_NAME
    tensors, header = unpack(path, _FORMAT)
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
