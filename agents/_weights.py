"""Weights on disk: safetensors, with a JSON description in the header. Loading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import safetensors
import safetensors.torch
import torch
from pydantic import Field

from hiddenranks.agents._scorer import Scorer
from hiddenranks.envs._errors import InputError, brief
from hiddenranks.envs._game import Game, make_game
from hiddenranks.envs._settings import Settings

FILE_NAME = "weights.safetensors"
_FORMAT = 1
_HEADER_KEY = "hiddenranks"  # One key: the order of several would vary from save to save.
_MOST_BYTES = 1 << 30

Layers: TypeAlias = Annotated[
    list[Annotated[int, Field(ge=1, le=2048)]], Field(min_length=1, max_length=8)
]


class _Description(Settings):
    format: int
    game: str
    observation: Literal["features_v0"]
    hidden: Layers
    value_hidden: Layers


def pack(tensors: Mapping[str, torch.Tensor], description: Mapping[str, Any]) -> bytes:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(on_cpu, {_HEADER_KEY: json.dumps(description)})


def unpack(path: Path, newest_format: int) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is not a file of at most 1 GB")
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except (OSError, ValueError, RecursionError, safetensors.SafetensorError) as error:
        raise InputError(f"cannot read {path} as safetensors: {error}") from None
    if not isinstance(description, dict):
        raise InputError(f"{path} was not written by hiddenranks")
    version = description.get("format")
    if version not in range(1, newest_format + 1):
        raise InputError(
            f"{path} has format {brief(version)}, and this release reads up to {newest_format}; "
            "upgrade hiddenranks"
        )
    for name, tensor in tensors.items():
        if not tensor.float().isfinite().all():
            raise InputError(f"{path} is damaged: {name} holds NaN or infinite values")
    return tensors, description


def to_bytes(scorer: Scorer, game: str) -> bytes:
    description = _Description(
        format=_FORMAT,
        game=game,
        observation="features_v0",
        hidden=scorer.hidden,
        value_hidden=scorer.value_hidden,
    )
    return pack(scorer.state_dict(), description.model_dump())


def read(path: Path) -> tuple[Scorer, Game]:
    """The network in a weights file or run folder, and the game that it plays."""
    if path.is_dir():
        if not (path / FILE_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {FILE_NAME}")
        path = path / FILE_NAME
    tensors, header = unpack(path, _FORMAT)
    try:
        description = _Description.parse(header)
        game = make_game(description.game)
        boxes = game.boxes("features")
        widths = boxes["observation"].shape[-1], boxes["summary"].shape[-1]
        with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's generator.
            scorer = Scorer(*widths, description.hidden, description.value_hidden)
        scorer.load_state_dict(tensors)
    except (InputError, RuntimeError) as error:
        raise InputError(f"{path} does not hold a usable network: {error}") from None
    return scorer.eval(), game
