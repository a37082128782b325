"""A run's folder. Every file in it is replaced whole, so a crash leaves the old one or the new."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hiddenranks._common import files, folders, tensor_files
from hiddenranks._common.arrays import Tensors
from hiddenranks._common.errors import InputError
from hiddenranks.agents.neural.milestones import MILESTONES, milestone_path, milestones_in
from hiddenranks.agents.neural.weights import WEIGHTS_FILE, pack_weights
from hiddenranks.train.runs.event_log import EventLog
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.trainer import Trainer

CONFIG = "config.toml"
_RUN, _CHECKPOINT = "run.json", "checkpoint.safetensors"
_PREVIOUS, _DAMAGED = "checkpoint.previous.safetensors", "checkpoint.damaged.safetensors"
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
        self._events = EventLog(path / "tensorboard", 0)

    def require_empty(self) -> None:
        if os.path.exists(self.path / CONFIG):
            raise InputError(
                f"{self.path} already holds a run; use --resume, or choose another --out"
            )
        folders.require_empty(self.path)

    @contextlib.contextmanager
    def locked(self, patience: float = 0) -> Iterator[None]:
        with folders.locked(self.path, "training", patience):
            yield

    def write(self, name: str, data: bytes) -> None:
        files.write(self.path / name, data)

    def keep_milestone(self, trainer: Trainer) -> None:
        path = milestone_path(self.path, trainer.steps)
        path.parent.mkdir(exist_ok=True)
        files.write(path, pack_weights(trainer.weights()))

    def save(self, trainer: Trainer, metrics: Metrics) -> None:
        """The checkpoint comes first: it alone is enough to resume, and to write the rest again."""
        header = {"format": _FORMAT, **_identity(trainer)}
        state = tensor_files.pack(trainer.tensors() | metrics.tensors(), header, checksum=True)
        with files.replacing(self.path / _CHECKPOINT, old_to=self.path / _PREVIOUS) as file:
            file.write(state)
        self.write(WEIGHTS_FILE, pack_weights(trainer.weights()))
        self.write("metrics.csv", metrics.to_csv())
        if trainer.recipe.evaluation.anchors:
            self.write("anchors.csv", metrics.evaluations_to_csv())
        self.describe(trainer, metrics)
        self._events.log(metrics)

    def describe(self, trainer: Trainer, metrics: Metrics, **more: Any) -> None:
        description = {
            "format": _FORMAT,
            "game": trainer.recipe.game,
            "seed": trainer.recipe.seed,
            "steps": metrics.steps,
            "seconds": round(metrics.seconds, 2),
            "device": trainer.device,
            "versions": folders.versions(_PACKAGES),
            "league": trainer.league.members(),
            **more,
        }
        folders.write_json(self.path / _RUN, description)

    def load(self, trainer: Trainer) -> Metrics:
        """Start the trainer from the checkpoint, or from nothing if the run never got that far."""
        path, opponents = self.path / _CHECKPOINT, trainer.recipe.evaluation.anchors
        if not path.exists() and not (self.path / _PREVIOUS).exists():
            if (self.path / WEIGHTS_FILE).exists():
                raise InputError(
                    f"{self.path} has weights but no {_CHECKPOINT}, so it cannot resume"
                )
            return Metrics(opponents)
        tensors, header = self._newest_whole()
        try:
            for name, value in _identity(trainer).items():
                if header.get(name) != value:
                    raise InputError(f"the run's {name} cannot be changed")
            metrics = Metrics(opponents, tensors)
            metrics.evaluation_rows()
            trainer.restore(tensors, metrics.steps)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} does not fit {CONFIG}: {error}") from None
        self._events = EventLog(self.path / "tensorboard", metrics.steps)
        for steps, kept in milestones_in(self.path / MILESTONES):
            if steps > metrics.steps:  # From the stretch that is done again.
                kept.unlink()
        return metrics

    def _newest_whole(self) -> tuple[Tensors, dict[str, Any]]:
        path, previous = self.path / _CHECKPOINT, self.path / _PREVIOUS
        if not path.exists():  # Killed between two renames.
            return tensor_files.unpack(previous, _FORMAT)
        try:
            return tensor_files.unpack(path, _FORMAT)
        except InputError as error:
            if isinstance(error, tensor_files.NewerFormatError) or not previous.exists():
                raise
            try:
                saved = tensor_files.unpack(previous, _FORMAT)
            except InputError as second:
                raise InputError(f"{error}; and {second}") from None
            path.replace(self.path / _DAMAGED)
            print(f"hiddenranks: {error}; resuming from the one before it.", file=sys.stderr)
            return saved


def _identity(trainer: Trainer) -> dict[str, Any]:
    """What an edited config may not change."""
    recipe = trainer.recipe
    return {
        "game": recipe.game,
        "seed": recipe.seed,
        "rules": [
            [game.options.model_dump(exclude_defaults=True), scattered]
            for game, scattered, _ in recipe.allotments()
        ],
    }
