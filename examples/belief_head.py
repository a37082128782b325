"""An auxiliary head that learns who holds each hidden card, from the policy's own layer.

python examples/belief_head.py
"""

import argparse

import pandas as pd
from torch import nn

from hiddenranks.train import PPO, train

CARDS = 54
HOLDERS = 6  # no one, and then each seat after the actor's


class Net(nn.Module):
    observation = "features"

    def __init__(self, observation_space, action_space, width=48):
        super().__init__()
        self.body = nn.Linear(observation_space["summary"].shape[0], width)
        self.row = nn.Linear(observation_space["observation"].shape[1], width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.value = nn.Linear(width, 1)
        self.guess = nn.Linear(width, HOLDERS * CARDS)

    def forward(self, observation):
        hidden = self.body(observation["summary"] / 64).relu()
        scores = self.score(self.row(observation["observation"] / 64) + hidden[:, None]).squeeze(2)
        logits = scores.gather(1, (observation["action_mask"].cumsum(1) - 1).clamp(min=0))
        extras = {"guess": self.guess(hidden).view(-1, HOLDERS, CARDS)}
        return logits, self.value(hidden).squeeze(1), extras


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
    given = {"steps": parser.parse_args().steps, "settings": {"ppo.learning_rate": 0.01}}
    run = train("republic", network=Net, algorithm=WithBeliefs, **given)
    errors = pd.read_csv(run.folder / "metrics.csv")["guess_error"]
    print(f"Nats for each hidden card: {errors.iloc[0]:.3f} at first, {errors.iloc[-1]:.3f} now")
    print(f"Score against greedy: {run.evaluation.score:.1%}")
