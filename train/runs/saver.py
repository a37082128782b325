"""Saving a run. A crash at any moment leaves a checkpoint, and logs, that give all the rest."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common import files, folders, tensor_files
from hiddenranks._common.arrays import Tensors
from hiddenranks._common.errors import InputError, brief, notify
from hiddenranks.agents.networks.building import tensors_of
from hiddenranks.agents.networks.milestones import MILESTONES, milestone_path, milestones_in
from hiddenranks.envs.registry import make_game
from hiddenranks.train.recipe.algorithms import PPO, SUPERVISED
from hiddenranks.train.runs.checkpoints import CHECKPOINT, Checkpoints
from hiddenranks.train.runs.curve import to_png
from hiddenranks.train.runs.event_log import EventLog
from hiddenranks.train.runs.folder import CONFIG
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.runs.row_log import RowLog
from hiddenranks.train.trainer import Trainer

_FORMAT = 1  # of run.json
_PACKAGES = (
    "numpy",
    "numba",
    "torch",
    "gymnasium",
    "pettingzoo",
    "stable-baselines3",
    "sb3-contrib",
)


class Saver:
    """Loads a run from its folder, which changes nothing there, and then saves it as it goes."""

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        self._folder = folder
        self._trainer = trainer
        self._checkpoints = Checkpoints(folder)
        self._result = folder / trainer.RESULT_FILE
        self.metrics = Metrics(folder, trainer.COLUMNS, trainer.recipe.evaluation.anchors)
        self._derived = files.DerivedFiles("at a later save, or by --resume")
        self._our_weights: tuple[int, int] | None = None  # the file's stamp, as we left it
        self._lost: list[RowLog] = []
        if self._checkpoints.exist():
            self._restore()
        elif self._result.exists():
            raise InputError(f"{folder} has weights but no {CHECKPOINT}, so it cannot resume")
        self._mirrors = self.metrics.csv_mirrors(bool(trainer.recipe.evaluation.nash_conv))
        name = trainer.recipe.algorithm.name  # Any subclass shares PPO's charts.
        section = name if name in SUPERVISED else PPO
        self._events = EventLog(folder / "tensorboard", self.metrics, section)

    def _restore(self) -> None:
        trainer = self._trainer
        tensors, stored = self._checkpoints.read()
        header = _upgrade.checkpoint_header(stored)
        try:
            for name, value in _identity(trainer).items():
                if header.get(name) != value:
                    raise InputError(f"the run's {name} cannot be changed")
            anchors = header.get("anchors", [])  # The log knows each by its place.
            if trainer.recipe.evaluation.anchors[: len(anchors)] != anchors:
                raise InputError(f"a run's anchors can only be added to, and are {brief(anchors)}")
            self._lost = self.metrics.restore(tensors)
            trainer.restore(tensors, self.metrics.steps)
        except (LookupError, TypeError, ValueError, RuntimeError, OverflowError) as error:
            raise InputError(f"{self._checkpoints.path} does not fit {CONFIG}: {error}") from None
        with contextlib.suppress(InputError):
            found, _ = tensor_files.unpack(self._result, sys.maxsize)
            # A kill may have come between writing a checkpoint and its weights.
            if _same(found, tensors_of(trainer.network)) or _same(
                found, self._checkpoints.previous_network()
            ):
                self._our_weights = _stamp(self._result)

    def begin(self) -> None:
        """Clear away what the run is about to do again, keeping whatever it cannot do again."""
        for steps, milestone in milestones_in(self._folder / MILESTONES):
            if steps > self.metrics.steps:
                milestone.unlink()
        for log in self._lost:
            paths = filter(os.path.exists, (log.path, log.path.with_suffix(".csv")))
            kept = "".join(f" {files.keep_aside(path)} is kept." for path in paths)
            notify(
                f"warning: {log.path} is missing or damaged, so its rows start again at step "
                f"{self.metrics.steps}.{kept}"
            )
        self.save()

    def save(self) -> None:
        """It costs the same however long the run has been."""
        header = _identity(self._trainer) | {"anchors": self.metrics.opponents}
        self._checkpoints.write(self._trainer.tensors() | self.metrics.save(), header)
        with self._derived.writing(self._result):
            self._write_weights()
        for mirror in self._mirrors:
            with self._derived.writing(mirror.path):
                mirror.update()
        self.describe()
        with self._derived.writing(self._events.folder):
            self._events.update()

    def finish(self) -> None:
        """The weights are the run's result, so this time they must be written."""
        self.save()
        if self._result in self._derived.stale:
            self._write_weights()
        recipe = self._trainer.recipe
        fair_share = 1 / make_game(recipe.game, recipe.rules).num_seats
        with self._derived.writing(self._folder / "curve.png") as path:
            files.write(path, to_png(self.metrics, recipe.game.title(), fair_share))

    def _write_weights(self) -> None:
        path = self._result
        if os.path.lexists(path) and _stamp(path) != self._our_weights:
            notify(
                f"warning: {path} is not this run's checkpoint at step {self.metrics.steps}, from "
                f"which training goes on. It is kept as {files.keep_aside(path).name}."
            )
        files.write(path, self._trainer.result())
        self._our_weights = _stamp(path)

    def keep_milestone(self) -> None:
        path = milestone_path(self._folder, self._trainer.steps)
        path.parent.mkdir(exist_ok=True)
        files.write(path, self._trainer.result())

    def describe(self, **more: Any) -> None:
        trainer = self._trainer
        description = {
            "format": _FORMAT,
            "game": trainer.recipe.game,
            "algorithm": trainer.recipe.algorithm.name,
            "seed": trainer.recipe.seed,
            "steps": self.metrics.steps,
            "seconds": round(self.metrics.seconds, 2),
            "device": trainer.device,
            "versions": folders.versions(_PACKAGES),
            **trainer.description(),
            **more,
        }
        with self._derived.writing(self._folder / "run.json") as path:
            folders.write_json(path, description)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_mtime_ns, status.st_ino


def _same(one: Tensors, other: Tensors) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[x], other[x]) for x in one)


def _identity(trainer: Trainer) -> dict[str, Any]:
    """What an edited config may not change."""
    recipe = trainer.recipe
    return {
        "game": recipe.game,
        "algorithm": recipe.algorithm.name,
        "seed": recipe.seed,
        "rules": [
            [game.options.model_dump(exclude_defaults=True), scattered]
            for game, scattered, *_ in recipe.allotments()
        ],
    }
