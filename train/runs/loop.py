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
    recipe, metrics = trainer.recipe, saver.metrics

    def evaluate_if_due() -> None:
        if metrics.evaluation_due:
            results = stop.unless_requested(trainer.evaluate)
            if results is not None:
                metrics.add_evaluations(*results)

    saver.begin()
    evaluate_if_due()
    saved_at = now = time.monotonic()
    started = now - metrics.seconds
    with progress_bar(f"Training {recipe.game}", progress) as show:
        while (done := fraction_done(recipe, metrics)) < 1 and not stop.requested:
            before = trainer.steps
            measured = trainer.iterate(done)
            took, now = time.monotonic() - now, time.monotonic()
            metrics.add(steps=trainer.steps, seconds=now - started, **measured)
            reached = min(fraction_done(recipe, metrics), 1)
            if int(reached * recipe.checkpoints) > int(done * recipe.checkpoints):
                saver.keep_milestone()
            passed = trainer.passed(recipe.evaluation.anchor_every, before)
            metrics.evaluation_due = reached == 1 or passed
            evaluate_if_due()
            if now + took - saved_at >= CHECKPOINT_SECONDS:  # The next chance would be late.
                saver.save()
                saved_at = now
            score = metrics.running_score()
            shown = "no game finished yet" if score is None else f"score {score:.1%}"
            show(reached, f"{metrics.steps:,} steps, {shown}")
    saver.finish()


def fraction_done(recipe: Recipe, metrics: Metrics) -> float:
    if recipe.minutes is not None:
        return metrics.seconds / (60 * recipe.minutes)
    assert recipe.steps is not None
    return metrics.steps / recipe.steps
