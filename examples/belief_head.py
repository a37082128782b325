"""An auxiliary head that learns who holds each hidden card, as KataGo's learns who owns a point.

python examples/belief_head.py
"""

import argparse

import pandas as pd
from torch import nn

from hiddenranks.train import PPO, train

CARDS = 54
HOLDERS = 6  # no one, and then each seat after the actor's


class Net(nn.Module):
    def __init__(self, observation_space, action_space, width=128):
        super().__init__()
        inputs = observation_space["observation"].shape[0]
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.logits = nn.Linear(width, action_space.n)
        self.value = nn.Linear(width, 1)
        self.guess = nn.Linear(width, HOLDERS * CARDS)

    def forward(self, observation):
        hidden = self.body(observation["observation"].float().log1p())
        extras = {"guess": self.guess(hidden).view(-1, HOLDERS, CARDS)}
        return self.logits(hidden), self.value(hidden).squeeze(1), extras


class WithBeliefs(PPO):
    needs_secrets = True  # The loss gets them, and the network never does.

    def __init__(self, *args, weight=0.1, **kwargs):
        super().__init__(*args, **kwargs)
        self.weight = weight

    def loss(self, batch):
        wrong = nn.functional.cross_entropy(batch.extras["guess"], batch.secrets, ignore_index=-1)
        self.logger.record_mean("guess_error", wrong.item())
        return super().loss(batch) | {"belief": self.weight * wrong}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    run = train("republic", network=Net, algorithm=WithBeliefs, steps=parser.parse_args().steps)
    errors = pd.read_csv(run.folder / "metrics.csv")["guess_error"]
    print(f"Nats for each hidden card at first: {errors.iloc[0]:.3f}")
    print(f"And at the end: {errors.iloc[-1]:.3f}")
    print(f"Score against greedy: {run.evaluation.score:.1%}")
