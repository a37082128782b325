"""A training run from start to finish: the loop, its checkpoints and the closing evaluation."""

import contextlib
import dataclasses
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks._common.folders import unused
from hiddenranks._common.progress import progress_bar
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.game import make_game
from hiddenranks.eval.match import Evaluation, evaluate
from hiddenranks.train.recipe import Recipe, load_recipe
from hiddenranks.train.runs.curve import to_png
from hiddenranks.train.runs.folder import CONFIG, RunFolder
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.scorer import torch_threads
from hiddenranks.train.trainer import Trainer

CHECKPOINT_SECONDS = 10.0

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class TrainingResult:
    folder: Path
    steps: int
    seconds: float  # of training, without start-up and the evaluation
    evaluation: Evaluation | None  # None if the recipe asks for no games
    anchors: list[dict[str, Any]]  # the rows of anchors.csv


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, raised once the run is saved."""


def train(
    recipe: PathLike,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = True,
    allow_imports: bool = False,
) -> TrainingResult:
    """Train a new agent from a game's name or a TOML recipe.

    `settings` changes any part of the recipe, as in `{"ppo": {"entropy": 0.05}}`.
    """
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a recipe, not {brief(settings)}")
    given = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules}
    changes = [lower_keys(settings or {}), given]
    resolved = load_recipe(recipe, changes, allow_imports)
    if out is not None:
        RunFolder(user_path(out)).require_empty()
    with _own_torch(resolved):
        trainer = _ready_trainer(resolved)
        folder = RunFolder(unused(resolved.game) if out is None else user_path(out))
        with folder.locked():
            folder.require_empty()
            folder.write(CONFIG, resolved.to_toml().encode())
            return _run(trainer, folder, progress)


def resume(
    folder: PathLike,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    progress: bool = True,
    allow_imports: bool = False,
) -> TrainingResult:
    """Carry on a run from its checkpoint. `minutes` or `steps` sets a new total for the run."""
    run = RunFolder(user_path(folder))
    if not os.path.isfile(run.path / CONFIG):
        raise InputError(f"{run.path} is not a run folder: it has no {CONFIG}")
    recipe = load_recipe(run.path / CONFIG, [{"minutes": minutes, "steps": steps}], allow_imports)
    with _own_torch(recipe), run.locked():
        return _run(_ready_trainer(recipe), run, progress, minutes is not None or steps is not None)


def train_or_resume(recipe: Recipe, path: Path) -> TrainingResult:
    """For a sweep, whose folders each belong to one recipe."""
    folder = RunFolder(path)
    with _own_torch(recipe), folder.locked(patience=5):  # A killed sweep's worker may linger.
        trainer = _ready_trainer(recipe)
        folder.write(CONFIG, recipe.to_toml().encode())
        return _run(trainer, folder, progress=False)


def _ready_trainer(recipe: Recipe) -> Trainer:
    """Whatever the recipe can get wrong fails here, before a folder is touched."""
    trainer = Trainer(recipe)
    trainer.begin()
    return trainer


def _run(
    trainer: Trainer, folder: RunFolder, progress: bool, new_budget: bool = False
) -> TrainingResult:
    recipe = trainer.recipe
    metrics = folder.load(trainer)
    if new_budget:
        if _fraction_done(recipe, metrics) >= 1:
            raise InputError(
                f"{folder.path} has already trained for {metrics.steps} steps and "
                f"{metrics.seconds / 60:.2f} minutes; give a larger total to train it further"
            )
        folder.write(CONFIG, recipe.to_toml().encode())
    with _deferred_stop() as stop:
        _learn(trainer, folder, metrics, stop, progress)
        fair_share = 1 / make_game(recipe.game, recipe.rules).num_seats
        folder.write("curve.png", to_png(metrics, recipe.game.title(), fair_share))
    if stop.is_set():
        raise Interrupted(f"saved at step {metrics.steps}; carry on with --resume {folder.path}")

    evaluation = None
    if recipe.evaluation.games:
        opponent, games = recipe.evaluation.opponent, recipe.evaluation.games
        evaluation = evaluate(
            recipe.game, folder.path, opponent, games, seed=recipe.seed, rules=recipe.rules
        )
        folder.describe(trainer, metrics, evaluation=evaluation.as_dict())
    return TrainingResult(
        folder.path, metrics.steps, metrics.seconds, evaluation, metrics.anchor_scores()
    )


def _learn(
    trainer: Trainer, folder: RunFolder, metrics: Metrics, stop: threading.Event, progress: bool
) -> None:
    folder.save(trainer, metrics)
    saved_at = now = time.monotonic()
    started = now - metrics.seconds
    with progress_bar(f"Training {trainer.recipe.game}", progress) as show:
        while (done := _fraction_done(trainer.recipe, metrics)) < 1 and not stop.is_set():
            before = trainer.steps
            measured = trainer.iterate(done)
            took, now = time.monotonic() - now, time.monotonic()
            metrics.add(steps=trainer.steps, seconds=now - started, **measured)
            reached, kept = (
                min(_fraction_done(trainer.recipe, metrics), 1),
                trainer.recipe.checkpoints,
            )
            finished = reached == 1
            if int(reached * kept) > int(done * kept):
                folder.keep_weights(trainer)
            if finished or trainer.passed(trainer.recipe.evaluation.anchor_every, before):
                metrics.add_anchors(trainer.face_anchors())
            if now + took - saved_at >= CHECKPOINT_SECONDS:  # The next chance would be late.
                folder.save(trainer, metrics)
                saved_at = now
            score = metrics.running_score()
            shown = "no game finished yet" if score is None else f"score {score:.1%}"
            show(_fraction_done(trainer.recipe, metrics), f"{metrics.steps:,} steps, {shown}")
    folder.save(trainer, metrics)


def _fraction_done(recipe: Recipe, metrics: Metrics) -> float:
    if recipe.minutes is not None:
        return metrics.seconds / (60 * recipe.minutes)
    assert recipe.steps is not None
    return metrics.steps / recipe.steps


@contextlib.contextmanager
def _own_torch(recipe: Recipe) -> Iterator[None]:
    """Set torch up for a repeatable run, and leave it as it was."""
    strict = torch.are_deterministic_algorithms_enabled()
    on_gpu = recipe.device in ("auto", "cuda") and torch.cuda.is_available()
    with torch.random.fork_rng(devices=[]), torch_threads(recipe.threads):
        if on_gpu and not strict:  # A GPU otherwise adds gradients up in any order.
            torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            yield
        finally:
            if on_gpu and not strict:
                torch.use_deterministic_algorithms(False)


@contextlib.contextmanager
def _deferred_stop() -> Iterator[threading.Event]:
    """Let Ctrl-C or SIGTERM wait for the update in progress. A second one does not wait."""
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
