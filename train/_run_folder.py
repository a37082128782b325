"""A run's folder. Every file in it is replaced whole, so a crash leaves the old one or the new."""

import contextlib
import importlib.metadata
import itertools
import json
import os
import platform
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import torch

import hiddenranks
from hiddenranks.agents import _weights as weights
from hiddenranks.envs._errors import InputError
from hiddenranks.train._metrics import Metrics
from hiddenranks.train._trainer import Trainer

CONFIG = "config.toml"
_RUN, _CHECKPOINT, _LOCK = "run.json", "checkpoint.safetensors", ".lock"
_FORMAT = 1
_PACKAGES = (
    "numpy",
    "numba",
    "torch",
    "gymnasium",
    "pettingzoo",
    "stable-baselines3",
    "sb3-contrib",
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def unused(cls, game: str) -> "RunFolder":
        """A new folder under `runs/`, named for the game and the time."""
        stem = f"{game}-{time.strftime('%Y%m%d-%H%M%S')}"
        for number in itertools.count(1):
            path = Path("runs", stem if number == 1 else f"{stem}-{number}")
            path.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
        return cls(path)

    def require_empty(self) -> None:
        if (self.path / CONFIG).exists() and (self.path / _RUN).exists():
            raise InputError(
                f"{self.path} already holds a run; use --resume, or choose another --out"
            )
        if self.path.exists() and (
            not self.path.is_dir() or any(each.name != _LOCK for each in self.path.iterdir())
        ):
            raise InputError(
                f"{self.path} already exists and is not an empty folder; choose another --out"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        try:
            yield
        finally:
            lock.release()

    def write(self, name: str, data: bytes) -> None:
        partial = self.path / f".{name}.partial"
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path / name)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path / name)) from None
        finally:
            partial.unlink(missing_ok=True)

    def save(self, trainer: Trainer, metrics: Metrics) -> None:
        """The checkpoint comes first: it alone is enough to resume, and to write the rest again."""
        tensors = trainer.tensors() | {"metrics": torch.from_numpy(metrics.table)}
        header = {"format": _FORMAT, "game": trainer.recipe.game}
        self.write(_CHECKPOINT, weights.pack(tensors, header))
        self.write(weights.FILE_NAME, weights.to_bytes(trainer.scorer, trainer.recipe.game))
        self.write("metrics.csv", metrics.to_csv())
        self.describe(trainer, metrics)

    def describe(self, trainer: Trainer, metrics: Metrics, **more: Any) -> None:
        versions = {"hiddenranks": hiddenranks.__version__, "python": platform.python_version()}
        description = {
            "format": _FORMAT,
            "game": trainer.recipe.game,
            "seed": trainer.recipe.seed,
            "steps": metrics.steps,
            "seconds": round(metrics.seconds, 2),
            "device": trainer.device,
            "versions": versions | {name: importlib.metadata.version(name) for name in _PACKAGES},
            **more,
        }
        self.write(_RUN, json.dumps(description, indent=2).encode() + b"\n")

    def load(self, trainer: Trainer) -> Metrics:
        """Start the trainer from the checkpoint, or from nothing if the run never got that far."""
        path = self.path / _CHECKPOINT
        if not path.exists():
            if (self.path / weights.FILE_NAME).exists():
                raise InputError(
                    f"{self.path} has weights but no {_CHECKPOINT}, so it cannot resume"
                )
            trainer.begin()
            return Metrics()
        tensors, _ = weights.unpack(path, _FORMAT)
        try:
            metrics = Metrics(tensors["metrics"].numpy())
            trainer.begin(tensors, metrics.steps)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} does not fit {CONFIG}: {error}") from None
        return metrics
