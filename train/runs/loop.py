"""The training loop: updates, and the evaluations and saves between them."""

import time

from hiddenranks._common.progress import progress_bar
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.runs.saver import Saver
from hiddenranks.train.runs.stopping import Stop
from hiddenranks.train.trainer import Trainer

CHECKPOINT_SECONDS = 10.0


def learn(trainer: Trainer, saver: Saver, stop: Stop, progress: bool) -> None:
    """Train until the budget is used up or a stop is requested, and save."""
    recipe = trainer.recipe
    metrics = saver.metrics
    saver.begin()
    _evaluate_if_due(trainer, metrics, stop)
    saved_at = updated_at = time.monotonic()
    started = updated_at - metrics.seconds  # A resumed run's clock carries on.
    done = fraction_done(recipe, metrics)
    with progress_bar(f"Training {recipe.game}", progress) as show:
        while done < 1 and not stop.requested:
            steps_before = trainer.steps
            done_before = done
            measured = trainer.iterate(done)
            now = time.monotonic()
            metrics.add(steps=trainer.steps, seconds=now - started, **measured)
            done = min(fraction_done(recipe, metrics), 1)

            if int(done * recipe.checkpoints) > int(done_before * recipe.checkpoints):
                saver.keep_milestone()
            passed = trainer.passed(recipe.evaluation.anchor_every, steps_before)
            metrics.evaluation_due = done == 1 or passed
            _evaluate_if_due(trainer, metrics, stop)

            next_chance = now + (now - updated_at)
            updated_at = now
            if next_chance - saved_at >= CHECKPOINT_SECONDS:
                saver.save()
                saved_at = now
            show(done, _status(metrics))
    saver.finish()


def _evaluate_if_due(trainer: Trainer, metrics: Metrics, stop: Stop) -> None:
    if metrics.evaluation_due:
        evaluations = stop.unless_requested(trainer.evaluate)
        if evaluations is not None:
            metrics.add_evaluations(evaluations.anchors, evaluations.nash_conv)


def _status(metrics: Metrics) -> str:
    score = metrics.running_score()
    if score is None:
        return f"{metrics.steps:,} steps, no game finished yet"
    return f"{metrics.steps:,} steps, score {score:.1%}"


def fraction_done(recipe: Recipe, metrics: Metrics) -> float:
    if recipe.minutes is not None:
        return metrics.seconds / (60 * recipe.minutes)
    assert recipe.steps is not None
    return metrics.steps / recipe.steps
