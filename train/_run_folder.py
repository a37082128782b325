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
        if os.path.exists(self.path / CONFIG):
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
        header = {"format": _FORMAT, **_identity(trainer)}
        self.write(_CHECKPOINT, weights.pack(trainer.tensors() | metrics.tensors(), header))
        self.write(weights.FILE_NAME, weights.to_bytes(trainer.network()))
        self.write("metrics.csv", metrics.to_csv())
        if trainer.recipe.evaluation.anchors:
            self.write("anchors.csv", metrics.anchors_to_csv())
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
            "league": trainer.league.members(),
            **more,
        }
        self.write(_RUN, json.dumps(description, indent=2).encode() + b"\n")

    def load(self, trainer: Trainer) -> Metrics:
        """Start the trainer from the checkpoint, or from nothing if the run never got that far."""
        path, anchors = self.path / _CHECKPOINT, trainer.recipe.evaluation.anchors
        if not path.exists():
            if (self.path / weights.FILE_NAME).exists():
                raise InputError(
                    f"{self.path} has weights but no {_CHECKPOINT}, so it cannot resume"
                )
            return Metrics(anchors)
        tensors, header = weights.unpack(path, _FORMAT)
        try:
            for name, value in _identity(trainer).items():
                if header.get(name) != value:
                    raise InputError(f"the run's {name} cannot be changed")
            metrics = Metrics(anchors, tensors)
            metrics.anchor_scores()
            trainer.restore(tensors, metrics.steps)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} does not fit {CONFIG}: {error}") from None
        return metrics


def _identity(trainer: Trainer) -> dict[str, Any]:
    """What an edited config may not change."""
    recipe = trainer.recipe
    return {
        "game": recipe.game,
        "seed": recipe.seed,
        "rules": [
            [game.options.model_dump(exclude_defaults=True), scattered]
            for game, scattered, _ in recipe.tables()
        ],
    }
