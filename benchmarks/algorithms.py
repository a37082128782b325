"""What a learning rule of one's own costs: `python -m benchmarks.algorithms`.

Every rate is that of a whole run's loop on one core. The sides of a ratio take turns.
"""

from collections.abc import Iterator
from functools import partial

from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from benchmarks.checkouts import measuring, ratios
from benchmarks.results import Row, parser_for, report
from hiddenranks.train import PPO, TrainingBatch

# Each run is of so many steps: a second or two.
NETWORKS = {
    ("republic", "scorer"): 98_304,
    ("junqi", "scorer"): 98_304,
    ("republic", "cards"): 4096,
    ("republic", "recurrent"): 16_384,
    ("junqi", "relational"): 32_768,
}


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
    "`mmd`": "mmd",
}


def _rows(rounds: int) -> Iterator[Row]:
    with measuring(None) as ours:
        for (game, network), steps in NETWORKS.items():
            run = partial(ours, "training", recipe=game, network=network, steps=steps)
            sides = [partial(run, algorithm=each) for each in ("ppo", *RULES.values())]
            shares = [f"{each:.0%}" for each in ratios(sides, rounds)]
            yield [game.title(), f"`{network}`", *shares]


def main() -> None:
    parser = parser_for("algorithms", __doc__)
    parser.add_argument("--rounds", type=int, default=7)
    report("learning-rules", ["game", "network", *RULES], _rows(parser.parse_args().rounds))


if __name__ == "__main__":
    main()
