"""Starting and resuming a training run."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks._common.folders import unused
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.match import Evaluation, evaluate
from hiddenranks.train.recipe import Recipe
from hiddenranks.train.recipe_loading import load_recipe
from hiddenranks.train.runs.curve import to_png
from hiddenranks.train.runs.folder import CONFIG, RunFolder
from hiddenranks.train.runs.loop import fraction_done, learn
from hiddenranks.train.runs.stopping import Interrupted, deferred_stop
from hiddenranks.train.torch_setup import own_torch
from hiddenranks.train.trainer import Trainer

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class TrainingResult:
    """What `train` and `resume` return. `agents.load(folder)` gives the agent."""

    folder: Path
    steps: int
    seconds: float  # of training, without start-up and the evaluation
    evaluation: Evaluation | None  # None if the recipe asks for no games
    anchors: list[dict[str, Any]]  # the rows of anchors.csv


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
    """Train a new agent with PPO, and then evaluate it.

    Args:
        recipe: A game's name, a built-in recipe's name or a TOML file.
        minutes: Train for this long, in place of the recipe's budget.
        steps: Or for this many decisions, which gives the same weights every time.
        out: A new or empty folder for the run. By default, one under `runs/`.
        seed: In place of the recipe's.
        rules: Options of the rulebook, laid over the recipe's.
        settings: Changes to any part of the recipe, as in `{"ppo": {"entropy": 0.05}}`.
        progress: Show a progress bar on stderr.
        allow_imports: Let the recipe's file import the agents that it names.

    Example:
        result = train("republic", minutes=2)
        agent = agents.load(result.folder)
    """
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a recipe, not {brief(settings)}")
    given = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules}
    changes = [lower_keys(settings or {}), given]
    resolved = load_recipe(recipe, changes, allow_imports)
    if out is not None:
        RunFolder(user_path(out)).require_empty()
    with own_torch(resolved):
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
    """Carry on a run from its checkpoint.

    Args:
        folder: The run's.
        minutes: A new total for the whole run. By default it uses up the budget that it had.
        steps: Or a new total in decisions.
        progress: Show a progress bar on stderr.
        allow_imports: Let the run's recipe import the agents that it names.
    """
    run = RunFolder(user_path(folder))
    if not os.path.isfile(run.path / CONFIG):
        raise InputError(f"{run.path} is not a run folder: it has no {CONFIG}")
    recipe = load_recipe(run.path / CONFIG, [{"minutes": minutes, "steps": steps}], allow_imports)
    with own_torch(recipe), run.locked():
        return _run(_ready_trainer(recipe), run, progress, minutes is not None or steps is not None)


def train_or_resume(recipe: Recipe, path: Path) -> TrainingResult:
    """For a sweep, whose folders each belong to one recipe."""
    folder = RunFolder(path)
    with own_torch(recipe), folder.locked(patience=5):  # A killed sweep's worker may linger.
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
        if fraction_done(recipe, metrics) >= 1:
            raise InputError(
                f"{folder.path} has already trained for {metrics.steps} steps and "
                f"{metrics.seconds / 60:.2f} minutes; give a larger total to train it further"
            )
        folder.write(CONFIG, recipe.to_toml().encode())
    with deferred_stop() as stop:
        learn(trainer, folder, metrics, stop, progress)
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
        folder.path, metrics.steps, metrics.seconds, evaluation, metrics.evaluation_rows()
    )
