"""Tensors on disk: safetensors, with a JSON description in the header. Loading runs no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import InputError, brief

_HEADER_KEY = "hiddenranks"  # One key: the order of several would vary from save to save.
_MOST_BYTES = 1 << 30


class NewerFormatError(InputError):
    """The file may be whole, so nothing may replace it."""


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
