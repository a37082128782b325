"""Tune a recipe with Optuna, which prunes the trials that fall behind.

pip install optuna
python examples/optuna_tuning.py republic
"""

import argparse
from pathlib import Path

import optuna
from stable_baselines3.common.callbacks import BaseCallback

from hiddenranks.eval import evaluate
from hiddenranks.train import train

OPPONENT = "greedy"
REPORTS = 4  # in each trial


class Pruning(BaseCallback):
    """It tells Optuna each new score against the anchor, and stops the run if Optuna says so."""

    def __init__(self, trial, interval):
        super().__init__()
        self.trial = trial
        self.interval = interval
        self.reported = 0
        self.pruned = False

    def _on_rollout_start(self):
        metrics = self.model.metrics
        if metrics.get("steps", 0) // self.interval > self.reported:
            self.reported += 1
            self.trial.report(metrics[f"anchors/{OPPONENT}"], self.reported)
            self.pruned = self.trial.should_prune()

    def _on_step(self):
        return not self.pruned


def objective(trial, options):
    interval = options.steps // REPORTS
    settings = {
        "ppo.learning_rate": trial.suggest_float("ppo.learning_rate", 1e-4, 3e-2, log=True),
        "ppo.entropy": trial.suggest_float("ppo.entropy", 1e-3, 0.3, log=True),
        "evaluation.opponent": OPPONENT,
        "evaluation.anchors": [OPPONENT],
        "evaluation.anchor_every": interval,
        "evaluation.games": options.games,
    }
    pruning = Pruning(trial, interval)
    out = options.out / f"trial-{trial.number}"
    run = train(options.game, steps=options.steps, out=out, settings=settings, callback=pruning)
    if pruning.pruned:
        raise optuna.TrialPruned
    return run.evaluation.score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=400_000, help="of each trial")
    parser.add_argument("--games", type=int, default=2000, help="in each closing evaluation")
    parser.add_argument("--out", type=Path, default=Path("runs/optuna"), help="a new folder")
    options = parser.parse_args()

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(lambda trial: objective(trial, options), n_trials=options.trials)

    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    flags = " ".join(f"--set {key}={value:.3g}" for key, value in study.best_params.items())
    # The best of many scores is partly luck, so new deals must measure it.
    best = options.out / f"trial-{study.best_trial.number}"
    score = evaluate(options.game, best, OPPONENT, options.games, seed=1).score
    print(f"Trials pruned: {len(pruned)}")
    print(f"The best has {flags}")
    print(f"Its score against {OPPONENT}, in percent: {100 * score:.1f}")


if __name__ == "__main__":
    main()
