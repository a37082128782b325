"""Starting and resuming a training run."""

import dataclasses
import os
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks._common.folders import unused
from hiddenranks._reports.run_tables import training_curve
from hiddenranks._reports.shown import Drawn, flat
from hiddenranks.agents.spec import Parser, Stored
from hiddenranks.eval.api import evaluate
from hiddenranks.eval.results import Evaluation
from hiddenranks.train.algorithms.ppo.callbacks import as_callbacks
from hiddenranks.train.algorithms.ppo.trial import try_algorithm
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import SUPERVISED
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs import copies
from hiddenranks.train.runs.checkpoints import Checkpoints
from hiddenranks.train.runs.folder import CONFIG, RunFolder
from hiddenranks.train.runs.loop import fraction_done, learn
from hiddenranks.train.runs.saver import Saver
from hiddenranks.train.runs.starting import initial_weights, layers_of, plan_run, warn_of_unused
from hiddenranks.train.runs.stopping import Interrupted, Stop
from hiddenranks.train.runs.workers import join_torchrun, leader
from hiddenranks.train.trainer import Trainer

_FIXED_FOR_A_RUN = {"algorithm": attrgetter("algorithm.name")} | {
    key: attrgetter(key)
    for key in ("init", "network", "starts", "ppo.envs", "ppo.optimizer", "league.size")
}


@dataclasses.dataclass(frozen=True)
class TrainingResult(Drawn):
    """What `train` and `resume` return: where a run is, and how well it did.

    `to_frame()` gives one row that sums the run up. Its other tables are `anchors` and `nash_conv`.

    Attributes:
        folder: The run's folder. `agents.load(folder)` gives the agent.
        steps: The number of decisions that it has trained on.
        seconds: The time spent in training, without start-up and the evaluation.
        evaluation: The closing evaluation, or None if the recipe asks for no games.
        anchors: The rows of `anchors.csv`, which are scores against fixed opponents along the way.
        nash_conv: The rows of `nash_conv.csv`, if the run logged that.
        test: What a run of imitation or of beliefs measured on held-out games.
    """

    folder: Path
    steps: int
    seconds: float
    evaluation: Evaluation | None
    anchors: list[dict[str, Any]]
    nash_conv: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    test: dict[str, float] = dataclasses.field(default_factory=dict)

    TABLES = "anchors", "nash_conv"

    def _drawable(self) -> dict[str, Any]:
        return vars(self) | {"training": training_curve(self.folder)}

    def main_rows(self) -> list[dict[str, Any]]:
        final = self.evaluation.main_rows()[0] if self.evaluation else {}
        return [flat(vars(self)) | self.test | final]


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
    algorithm: Any = None,
    callback: Any = None,
    starts: Any = None,
) -> TrainingResult:
    """Train a new agent, by default with PPO, and then evaluate it.

    Args:
        recipe: A game's name, a built-in recipe's name or a TOML file.
        minutes: Train for this long, in place of the recipe's budget.
        steps: Or for this many decisions, which gives the same weights every time.
        out: A new or empty folder for the run. By default, one under `runs/`.
        seed: The seed, in place of the recipe's.
        rules: Options of the rulebook, laid over the recipe's.
        settings: Changes to any part of the recipe, as in `{"ppo": {"entropy": 0.05}}` or
            `{"ppo.entropy": 0.05}`.
        progress: Show a progress bar on stderr.
        allow_imports: Let the recipe's file, and weights files, import the classes that they name.
        network: A `torch.nn.Module` class, `"module:Class"`, or a built-in network's name. By
            default the recipe's.
        init: A network to start from, in any form that `agents.load` takes.
        workers: Processes that share the rollouts and the updates. By default the recipe's, or 1.
        algorithm: A subclass of `PPO`, `"module:Class"`, `"ppo"` or `"mmd"`. By default the
            recipe's.
        callback: An SB3 callback, or a list of them. If one returns False, the run finishes that
            rollout, saves, evaluates and returns.
        starts: Fixed starts, of which each training game draws one: a list of `reset` options,
            decks or positions, or a file or folder as for `evaluate`.

    Returns:
        The run's folder, with its closing evaluation.

    Example:
        result = train("republic", minutes=2)
        agent = agents.load(result.folder)
    """
    join_torchrun()
    given = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules, "workers": workers}
    parser = Parser(allow_imports)
    as_callbacks(callback)
    changes = layers_of(settings, parser, network=network, algorithm=algorithm, init=init, **given)
    plan = plan_run(recipe, changes, parser, starts)
    warn_of_unused(settings, plan.recipe)
    return start(plan, out, progress, callback)


def resume(
    folder: str | os.PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    workers: int | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Any = None,
) -> TrainingResult:
    """Carry on a run of any algorithm from its checkpoint.

    Args:
        folder: The run's folder.
        minutes: A new total for the whole run. By default it uses up the budget that it had.
        steps: Or a new total in decisions.
        progress: Show a progress bar on stderr.
        allow_imports: Let the run's files import the classes that they name.
        workers: The number of processes, in place of the run's own.
        settings: Changes to the run's recipe, as for `train`. What its checkpoint depends on,
            such as its rules or its network, is refused.
        callback: As for `train`. A run does not keep its callbacks.

    Returns:
        The run's folder, with its closing evaluation.
    """
    join_torchrun()
    run = RunFolder(user_path(folder))
    if not os.path.isfile(run.path / CONFIG):
        raise InputError(f"{run.path} is not a run folder: it has no {CONFIG}")
    as_callbacks(callback)
    parser = Parser(allow_imports)
    changes = layers_of(settings, parser, minutes=minutes, steps=steps, workers=workers)
    stored = load_recipe(run.path / CONFIG, [], allow_imports)
    recipe = load_recipe(run.path / CONFIG, changes, allow_imports)
    _require_same_run(stored, recipe)
    warn_of_unused(settings, recipe)
    with run.locked():
        plan = copies.plan_in(run.path, recipe, parser)
        was_saved = Checkpoints(run.path).exist()
        if recipe.init and not was_saved:
            plan = dataclasses.replace(plan, init=initial_weights(recipe, parser))
        if recipe.algorithm != stored.algorithm and recipe.algorithm.name not in SUPERVISED:
            try_algorithm(plan)
        with leader(plan, on_torchrun=True) as trainer:
            saver = Saver(run.path, trainer)
            is_new_budget = (recipe.minutes, recipe.steps) != (stored.minutes, stored.steps)
            if is_new_budget or minutes is not None or steps is not None:
                _require_budget_left(recipe, saver, run.path)
            if trainer.recipe != stored:
                _write_recipe(run, trainer.recipe)
            return _run(trainer, saver, run.path, progress, callback)


def start(
    plan: RunPlan, out: str | os.PathLike[str] | None, progress: bool, callback: object = None
) -> TrainingResult:
    """A new run. Whatever its plan can get wrong fails before a folder is touched."""
    join_torchrun()
    if out is not None:
        RunFolder(user_path(out)).require_empty()
    recipe = plan.recipe
    name = recipe.algorithm.name
    stem = f"{recipe.game}-{name}" if name in SUPERVISED else recipe.game
    with leader(plan, on_torchrun=True) as trainer:
        folder = RunFolder(unused(stem) if out is None else user_path(out))
        with folder.locked():
            folder.require_empty()
            _write_recipe(folder, trainer.recipe)
            return _run(trainer, Saver(folder.path, trainer), folder.path, progress, callback)


def start_or_resume(plan: RunPlan, path: Path, progress: bool) -> TrainingResult:
    """For a sweep or an exploiter, whose folders each belong to one plan."""
    folder = RunFolder(path)
    with folder.locked(patience=5), leader(plan) as trainer:  # A killed sweep's worker may linger.
        _write_recipe(folder, trainer.recipe)
        return _run(trainer, Saver(path, trainer), path, progress, None)


def _write_recipe(folder: RunFolder, recipe: Recipe) -> None:
    if recipe.starts:
        recipe = recipe.model_copy(update={"starts": copies.STARTS})
    folder.write(CONFIG, recipe.to_toml().encode())


def _require_same_run(stored: Recipe, changed: Recipe) -> None:
    """The checkpoint refuses other rules or another seed."""
    for name, read in _FIXED_FOR_A_RUN.items():
        if read(changed) != read(stored):
            raise InputError(f"a run's {name} cannot be changed; start another from it, as init")
    anchors = stored.evaluation.anchors
    if changed.evaluation.anchors[: len(anchors)] != anchors:
        raise InputError(f"a run's anchors can only be added to, and are {brief(anchors)}")


def _require_budget_left(recipe: Recipe, saver: Saver, run: Path) -> None:
    metrics = saver.metrics
    if fraction_done(recipe, metrics) >= 1:
        raise InputError(
            f"{run} has already trained for {metrics.steps} steps and "
            f"{metrics.seconds / 60:.2f} minutes; give a larger total to train it further"
        )


def _run(
    trainer: Trainer, saver: Saver, run: Path, progress: bool, callback: object
) -> TrainingResult:
    copies.keep(trainer.plan, run)
    metrics = saver.metrics
    closing: dict[str, Any] = {}
    evaluation = None
    with Stop() as stop:
        with trainer.watched_by(callback):
            learn(trainer, saver, stop, progress)
        test = stop.unless_requested(trainer.test)
        if test:
            closing["test"] = test
            spent = {"steps": metrics.steps, "seconds": round(metrics.seconds, 2)}
            trainer.conclude(run, spent | test)
        if trainer.recipe.evaluation.games:
            evaluation = stop.unless_requested(lambda: _closing_evaluation(trainer, run))
        if evaluation:
            closing["evaluation"] = evaluation.as_dict()
        if closing:
            saver.describe(**closing)
    if stop.requested:
        raise Interrupted(f"saved at step {metrics.steps}; carry on with --resume {run}")
    return TrainingResult(
        folder=run,
        steps=metrics.steps,
        seconds=metrics.seconds,
        evaluation=evaluation,
        anchors=metrics.evaluation_rows(),
        nash_conv=metrics.exact_rows(),
        test=test or {},
    )


def _closing_evaluation(trainer: Trainer, run: Path) -> Evaluation:
    recipe = trainer.recipe
    learner = Stored(str(run), trainer.weights())
    opponent = trainer.plan.agents[recipe.evaluation.opponent]
    games = recipe.evaluation.games
    return evaluate(recipe.game, learner, opponent, games, seed=recipe.seed, rules=recipe.rules)
