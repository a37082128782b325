"""The loop that serves every algorithm: updates, and the evaluations and saves between them."""

import time

from hiddenranks._common.progress import progress_bar
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.runs.saver import Saver
from hiddenranks.train.runs.stopping import Stop
from hiddenranks.train.trainer import Evaluations, Trainer

CHECKPOINT_SECONDS = 10.0


def learn(trainer: Trainer, saver: Saver, stop: Stop, progress: bool) -> None:
    """Train until the budget is used up, or a signal or a callback asks to stop, and save."""
    recipe = trainer.recipe
    metrics = saver.metrics
    saver.begin()
    _evaluate_if_due(trainer, metrics, stop)
    saved_at = updated_at = time.monotonic()
    started = updated_at - metrics.seconds  # A resumed run's clock carries on.
    done = fraction_done(recipe, metrics)
    with progress_bar(f"Training {recipe.game}", progress) as show:
        while done < 1 and not (stop.requested or trainer.is_stopped):
            steps_before = trainer.steps
            done_before = done
            measured = trainer.iterate(done)
            now = time.monotonic()
            metrics.add(measured | {"steps": trainer.steps, "seconds": now - started})
            done = min(fraction_done(recipe, metrics), 1)

            if int(done * recipe.checkpoints) > int(done_before * recipe.checkpoints):
                saver.keep_milestone()
            passed = trainer.passed(recipe.evaluation.anchor_every, steps_before)
            metrics.evaluation_due = done == 1 or passed or trainer.is_stopped
            trainer.report(metrics.latest, _evaluate_if_due(trainer, metrics, stop))

            next_chance = now + (now - updated_at)
            updated_at = now
            if next_chance - saved_at >= CHECKPOINT_SECONDS:
                saver.save()
                saved_at = now
            show(done, _status(metrics))
    saver.finish()


def _evaluate_if_due(trainer: Trainer, metrics: Metrics, stop: Stop) -> Evaluations | None:
    if not metrics.evaluation_due:
        return None
    evaluations = stop.unless_requested(trainer.evaluate)
    if evaluations is not None:
        metrics.add_evaluations(evaluations.anchors, evaluations.nash_conv)
    return evaluations


def _status(metrics: Metrics) -> str:
    steps = f"{metrics.steps:,} steps"
    if not metrics.has_scores:
        return (
            f"{steps}, {metrics.headline.replace('_', ' ')} {metrics.latest[metrics.headline]:.2f}"
        )
    score = metrics.running_score()
    return f"{steps}, no game finished yet" if score is None else f"{steps}, score {score:.1%}"


def fraction_done(recipe: Recipe, metrics: Metrics) -> float:
    if recipe.minutes is not None:
        return metrics.seconds / (60 * recipe.minutes)
    assert recipe.steps is not None
    return metrics.steps / recipe.steps
