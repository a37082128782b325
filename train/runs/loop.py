"""The training loop: updates, and the evaluations and saves between them."""

import threading
import time

from hiddenranks._common.progress import progress_bar
from hiddenranks.train.recipe import Recipe
from hiddenranks.train.runs.folder import RunFolder
from hiddenranks.train.runs.metrics import Metrics
from hiddenranks.train.trainer import Trainer

CHECKPOINT_SECONDS = 10.0


def learn(
    trainer: Trainer, folder: RunFolder, metrics: Metrics, stop: threading.Event, progress: bool
) -> None:
    recipe = trainer.recipe
    folder.save(trainer, metrics)
    saved_at = now = time.monotonic()
    started = now - metrics.seconds
    with progress_bar(f"Training {recipe.game}", progress) as show:
        while (done := fraction_done(recipe, metrics)) < 1 and not stop.is_set():
            before = trainer.steps
            measured = trainer.iterate(done)
            took, now = time.monotonic() - now, time.monotonic()
            metrics.add(steps=trainer.steps, seconds=now - started, **measured)
            reached = min(fraction_done(recipe, metrics), 1)
            if int(reached * recipe.checkpoints) > int(done * recipe.checkpoints):
                folder.keep_milestone(trainer)
            if reached == 1 or trainer.passed(recipe.evaluation.anchor_every, before):
                metrics.add_evaluations(trainer.evaluate())
            if now + took - saved_at >= CHECKPOINT_SECONDS:  # The next chance would be late.
                folder.save(trainer, metrics)
                saved_at = now
            score = metrics.running_score()
            shown = "no game finished yet" if score is None else f"score {score:.1%}"
            show(fraction_done(recipe, metrics), f"{metrics.steps:,} steps, {shown}")
    folder.save(trainer, metrics)


def fraction_done(recipe: Recipe, metrics: Metrics) -> float:
    if recipe.minutes is not None:
        return metrics.seconds / (60 * recipe.minutes)
    assert recipe.steps is not None
    return metrics.steps / recipe.steps
