"""What a learning rule of one's own costs, and the stock recipes beside another checkout's.

python -m benchmarks.algorithms [--beside CHECKOUT]

Every rate is that of a whole run's loop on one core. The sides of a ratio take turns.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from hiddenranks.train import PPO, TrainingBatch

# Each run is of so many steps: a second or two.
STOCK = {
    "republic": 98_304,
    "junqi": 98_304,
    "republic-league": 65_536,
    "junqi-league": 65_536,
    "republic-fast": 98_304,
    "junqi-fast": 131_072,
}
NETWORKS = {
    ("republic", "scorer"): 98_304,
    ("junqi", "scorer"): 98_304,
    ("republic", "cards"): 4096,
    ("republic", "recurrent"): 16_384,
    ("junqi", "conv"): 2048,
}

# It uses only what every release has. Each line that it reads is the keywords of one run.
_TIMER = """
import json, sys, tempfile
from hiddenranks.train import train
settings = {"device": "cpu", "checkpoints": 0, "evaluation": {"games": 0, "anchors": []}}
for line in sys.stdin:
    given = json.loads(line)
    given["settings"] = settings | given.get("settings", {})
    with tempfile.TemporaryDirectory() as out:
        run = train(**given, out=out, progress=False)
    print(run.steps / run.seconds, flush=True)
"""


class OnValues(PPO):
    """One more term, which reads the values."""

    def loss(self, batch: TrainingBatch) -> dict[str, Tensor]:
        return super().loss(batch) | {"huber": 0.1 * smooth_l1_loss(batch.values, batch.returns)}


class OnLogits(PPO):
    """One more term, which reads every legal action's logit: PaLM's z-loss."""

    def loss(self, batch: TrainingBatch) -> dict[str, Tensor]:
        # As logsumexp, whose exp is slow for each illegal action.
        normaliser = (batch.logits - batch.logits.log_softmax(1)).gather(1, batch.actions[:, None])
        return super().loss(batch) | {"z": 1e-4 * normaliser.square().mean()}


RULES = {
    "a term on the values": "benchmarks.algorithms:OnValues",
    "a term on the logits": "benchmarks.algorithms:OnLogits",
    "mmd": "mmd",
}


@contextlib.contextmanager
def timer(checkout: Path | None) -> Iterator[Callable[..., float]]:
    """What trains once, in a process that lasts, and gives its steps a second."""
    environment = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _TIMER], env=environment, **pipes) as process:

        def rate(**keywords: Any) -> float:
            assert process.stdin is not None
            assert process.stdout is not None
            print(json.dumps(keywords), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield rate


def ratios(sides: list[Callable[[], float]], rounds: int) -> list[float]:
    """The median of each later side's rate over the first's, round by round."""
    for side in sides:  # It may have to compile.
        side()
    found = []
    for number in range(rounds):
        order = sorted(range(len(sides)), reverse=number % 2 == 1)
        rates = {index: sides[index]() for index in order}
        found.append([rates[index] / rates[0] for index in range(1, len(sides))])
    return [statistics.median(column) for column in zip(*found, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="compare the stock recipes with this checkout")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with timer(None) as ours:
        if options.beside:
            with timer(options.beside) as theirs:
                print("| recipe | our rate over theirs |\n|---|---|")
                for recipe, steps in STOCK.items():
                    sides = [partial(each, recipe=recipe, steps=steps) for each in (theirs, ours)]
                    print(f"| {recipe} | {ratios([*sides], options.rounds)[0]:.2f} |", flush=True)
            return
        print(f"| game | network | {' | '.join(RULES)} |\n|---|---|---|---|---|")
        for (game, network), steps in NETWORKS.items():
            shorter = {"ppo": {"rollout_steps": 8}} if network == "conv" else {}
            run = partial(ours, recipe=game, network=network, steps=steps, settings=shorter)
            sides = [partial(run, algorithm=each) for each in ("ppo", *RULES.values())]
            shares = " | ".join(f"{each:.0%}" for each in ratios([*sides], options.rounds))
            print(f"| {game} | {network} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
