"""Starting and resuming a training run."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, user_path
from hiddenranks._common.folders import unused
from hiddenranks._reports.run_tables import training_curve
from hiddenranks._reports.shown import Drawn, flat
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.loading import load
from hiddenranks.eval.match import AGENT, Evaluation, evaluate, seed_of
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs import opponent_copies
from hiddenranks.train.runs.checkpoints import Checkpoints
from hiddenranks.train.runs.folder import CONFIG, RunFolder
from hiddenranks.train.runs.loop import fraction_done, learn
from hiddenranks.train.runs.saver import Saver
from hiddenranks.train.runs.starting import initial_weights, layers_of, with_init
from hiddenranks.train.runs.stopping import Interrupted, Stop
from hiddenranks.train.runs.workers import leader
from hiddenranks.train.trainer import Trainer


@dataclasses.dataclass(frozen=True)
class TrainingResult(Drawn):
    """What `train` and `resume` return. `agents.load(folder)` gives the agent."""

    folder: Path
    steps: int
    seconds: float  # of training, without start-up and the evaluation
    evaluation: Evaluation | None  # None if the recipe asks for no games
    anchors: list[dict[str, Any]]  # the rows of anchors.csv
    nash_conv: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # of nash_conv.csv

    _tables = "anchors", "nash_conv"

    def _drawable(self) -> dict[str, Any]:
        return vars(self) | {"training": training_curve(self.folder)}

    def _rows(self) -> list[dict[str, Any]]:
        return [flat(vars(self)) | (self.evaluation._rows()[0] if self.evaluation else {})]


def train(
    recipe: str | os.PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    network: Any = None,
    init: Any = None,
    workers: int | None = None,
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
        allow_imports: Let the recipe's file, and weights files, import the classes that they name.
        network: A `torch.nn.Module` class, `"module:Class"`, or a built-in network's name. By
            default the recipe's.
        init: A network to start from, in any form that `agents.load` takes.
        workers: Processes that share the rollouts and the updates. By default the recipe's, or 1.

    Example:
        result = train("republic", minutes=2)
        agent = agents.load(result.folder)
    """
    given = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules, "workers": workers}
    resolved, bundle = resolve(recipe, settings, network, allow_imports, init=init, **given)
    if out is not None:
        RunFolder(user_path(out)).require_empty()
    with _ready(resolved, None, bundle, allow_imports) as trainer:
        folder = RunFolder(unused(resolved.game) if out is None else user_path(out))
        with folder.locked():
            folder.require_empty()
            folder.write(CONFIG, resolved.to_toml().encode())
            return _run(trainer, bundle, folder, progress)


def resume(
    folder: str | os.PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    workers: int | None = None,
) -> TrainingResult:
    """Carry on a run from its checkpoint.

    Args:
        folder: The run's.
        minutes: A new total for the whole run. By default it uses up the budget that it had.
        steps: Or a new total in decisions.
        progress: Show a progress bar on stderr.
        allow_imports: Let the run's files import the classes that they name.
        workers: In place of the run's.
    """
    run = RunFolder(user_path(folder))
    if not os.path.isfile(run.path / CONFIG):
        raise InputError(f"{run.path} is not a run folder: it has no {CONFIG}")
    changes = {"minutes": minutes, "steps": steps, "workers": workers}
    recipe = load_recipe(run.path / CONFIG, [changes], allow_imports)
    with run.locked(), _ready(recipe, run.path, bundle := Bundle(), allow_imports) as trainer:
        new_budget = minutes is not None or steps is not None
        return _run(trainer, bundle, run, progress, new_budget, workers is not None)


def resolve(
    recipe: str | os.PathLike[str],
    settings: Mapping[str, Any] | None,
    network: Any,
    allow_imports: bool,
    **given: Any,
) -> tuple[Recipe, Bundle]:
    """The recipe with a caller's changes, and the objects and weights that it names."""
    bundle = Bundle()
    changes = layers_of(settings, network, bundle, **given)
    resolved = with_init(
        lambda more: load_recipe(recipe, [*changes, *more], allow_imports), bundle, allow_imports
    )
    return resolved, bundle


def train_or_resume(
    recipe: Recipe, path: Path, bundle: Bundle, allow_imports: bool, progress: bool
) -> TrainingResult:
    """For a sweep or an exploiter, whose folders each belong to one recipe."""
    folder = RunFolder(path)
    # A killed sweep's worker may linger.
    with folder.locked(patience=5), _ready(recipe, path, bundle, allow_imports) as trainer:
        folder.write(CONFIG, recipe.to_toml().encode())
        return _run(trainer, bundle, folder, progress)


@contextlib.contextmanager
def _ready(
    recipe: Recipe, run: Path | None, bundle: Bundle, allow_imports: bool
) -> Iterator[Trainer]:
    """Whatever the recipe can get wrong fails here, before a folder is touched."""
    opponent_copies.gather(recipe, run, bundle, allow_imports)
    begun = run is not None and Checkpoints(run).exist()
    start = None if begun else initial_weights(recipe, bundle, allow_imports)
    with leader(recipe, bundle, start) as trainer:
        yield trainer


def _run(
    trainer: Trainer,
    bundle: Bundle,
    folder: RunFolder,
    progress: bool,
    new_budget: bool = False,
    new_workers: bool = False,
) -> TrainingResult:
    recipe, saver = trainer.recipe, Saver(folder.path, trainer)
    metrics, evaluation = saver.metrics, None
    if new_budget and fraction_done(recipe, metrics) >= 1:
        raise InputError(
            f"{folder.path} has already trained for {metrics.steps} steps and "
            f"{metrics.seconds / 60:.2f} minutes; give a larger total to train it further"
        )
    if new_budget or new_workers:
        folder.write(CONFIG, recipe.to_toml().encode())
    opponent_copies.keep(recipe, bundle, folder.path)
    with Stop() as stop:
        learn(trainer, saver, stop, progress)
        if recipe.evaluation.games:
            evaluation = stop.unless_requested(lambda: _closing_evaluation(recipe, folder.path))
        if evaluation:
            saver.describe(evaluation=evaluation.as_dict())
    if stop.requested:
        raise Interrupted(f"saved at step {metrics.steps}; carry on with --resume {folder.path}")
    rows = metrics.evaluation_rows(), metrics.exact_rows()
    return TrainingResult(folder.path, metrics.steps, metrics.seconds, evaluation, *rows)


def _closing_evaluation(recipe: Recipe, run: Path) -> Evaluation:
    opponent, games = recipe.evaluation.opponent, recipe.evaluation.games
    # Its class is the recipe's, so importing it is asked for.
    learner = load(run, seed_of(AGENT, recipe.seed), allow_imports=True)
    return evaluate(recipe.game, learner, opponent, games, seed=recipe.seed, rules=recipe.rules)
