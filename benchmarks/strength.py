"""A recipe's score against `pretrained` as it trains, and so its time to draw level.

Run it as `python -m benchmarks.strength junqi-fast --workers 2`. No recipe was tuned on
these deals.
"""

import argparse
import csv
import tempfile
from pathlib import Path

from hiddenranks.agents.networks.milestones import MILESTONES, milestones_in
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.eval import evaluate
from hiddenranks.train import train

_GAMES = {"republic": 40_000, "junqi": 2_000}
_DEALS = 7_000_001


def curve(run: Path, points: int) -> None:
    """Print the scores of a run's last few checkpoints."""
    game = read_weights(run).game
    with (run / "metrics.csv").open(encoding="utf-8-sig") as file:
        seconds = {int(row["steps"]): float(row["seconds"]) for row in csv.DictReader(file)}
    for steps, weights in milestones_in(run / MILESTONES)[-points:]:
        result = evaluate(game, weights, "pretrained", _GAMES[game], seed=_DEALS)
        print(
            f"| {run.name} | {steps / 1e6:.1f}M | {seconds[steps]:.0f} | {result.score:.1%} "
            f"| {100 * result.low:.1f} to {100 * result.high:.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strength", description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("--seeds", type=int, nargs="+", default=[31, 32, 33])
    parser.add_argument("--steps", type=int, help="by default the recipe's")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, help="a folder to keep the runs in")
    parser.add_argument("--points", type=int, default=1, help="how many checkpoints to score")
    options = parser.parse_args()
    print("| run | steps | seconds | score | 95% interval |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for seed in options.seeds:
            result = train(
                options.recipe,
                steps=options.steps,
                out=Path(options.out or folder, f"seed {seed}"),
                seed=seed,
                settings={"evaluation": {"games": 0}},
                progress=False,
                workers=options.workers,
            )
            curve(result.folder, options.points)


if __name__ == "__main__":
    main()
