"""Tensors on disk: safetensors, with a JSON description in the header. Loading runs no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hiddenranks._common import memory
from hiddenranks._common.arrays import Array, Tensors, first_not_finite
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.files import in_words

_HEADER_KEY = "hiddenranks"  # One key: the order of several would vary from save to save.


class DamagedFileError(InputError):
    """The file was read, and its bytes are not what was written. No other refusal proves that."""


def pack(
    tensors: Mapping[str, Array], description: Mapping[str, Any], checksum: bool = False
) -> bytes:
    whole = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    if checksum:
        description = {**description, "crc32": _checksum(whole)}
    return safetensors.numpy.save(whole, {_HEADER_KEY: json.dumps(description)})


def _checksum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name}{tensor.dtype}{tensor.shape}".encode(), total)
        total = zlib.crc32(tensor.tobytes(), total)
    return total


def unpack(
    path: Path, newest_format: int, most: int | None = None
) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the description. `most` is in bytes; without it, memory is the limit."""
    tensors, description = _read(path, most)
    if not isinstance(description, dict):
        raise DamagedFileError(f"{path} was not written by hiddenranks")
    version = description.get("format")
    if version not in range(1, newest_format + 1):
        kind = InputError if type(version) is int and version > 0 else DamagedFileError
        raise kind(
            f"{path} has format {brief(version)}, and this release reads up to {newest_format}; "
            "upgrade hiddenranks"
        )
    if "crc32" in description:
        if description["crc32"] != _checksum(tensors):
            raise DamagedFileError(f"{path} is damaged: its checksum does not match")
    elif name := first_not_finite(tensors):
        raise DamagedFileError(f"{path} is damaged: {name} holds NaN or infinite values")
    return tensors, description


def _read(path: Path, most: int | None) -> tuple[Tensors, Any]:
    try:
        if not path.is_file():
            raise InputError(f"cannot read {path}: it is not a file")
        if (size := path.stat().st_size) > (most or size):
            raise InputError(f"cannot read {path}: such a file is at most {in_words(most or 0)}")
        memory.require(size, f"reading {path}")
        path.open("rb").close()  # The library would report any refusal as a missing file.
        with safetensors.safe_open(path, "np") as file:
            description = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            names = file.keys()
            return {name: file.get_tensor(name).copy() for name in names}, description
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The library has many ways to say so.
        raise DamagedFileError(f"cannot read {path} as safetensors: {error}") from None
