"""Your own recurrent network, through `train` and into a tournament.

python examples/recurrent_network.py republic

From this folder, the command does the same: hiddenranks train junqi --network recurrent_network:Net
"""

import argparse

import torch
from torch import nn

from hiddenranks.eval import tournament
from hiddenranks.train import train


class Net(nn.Module):
    """An LSTM follows the game, and its output helps to score each legal action."""

    observation = "features"
    any_size = True  # Nothing below depends on the board.

    def __init__(self, observation_space, action_space, width=32):
        super().__init__()
        features, summary = (observation_space[key].shape[-1] for key in ("observation", "summary"))
        self.memory_size = 2 * width  # the LSTM's output and its cell, side by side
        self.lstm = nn.LSTMCell(summary, width)
        self.row = nn.Linear(features, width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.value = nn.Sequential(nn.Linear(width + summary, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observation, memory):
        summary = observation["summary"] / 64
        output, cell = self.lstm(summary, memory.chunk(2, dim=1))
        scores = self.score(self.row(observation["observation"] / 64) + output[:, None]).squeeze(2)
        # Row k describes the k-th legal action. The suite masks the others.
        logits = scores.gather(1, (observation["action_mask"].cumsum(1) - 1).clamp(min=0))
        values = self.value(torch.cat([output, summary], dim=1)).squeeze(1)
        return logits, values, torch.cat([output, cell], dim=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--out", help="a new folder for the run")
    options = parser.parse_args()

    settings = {"ppo": {"learning_rate": 0.01}}
    run = train(options.game, network=Net, steps=options.steps, out=options.out, settings=settings)
    print(f"Score against greedy: {run.evaluation.score:.1%}")
    field = {"mine": run.folder, "greedy": "greedy", "heuristic": "heuristic"}
    for row in tournament(options.game, field, 600, allow_imports=True).ratings:
        print("{agent:10} {rating:+6.0f}  ({low:+.0f} to {high:+.0f})".format_map(row))


if __name__ == "__main__":
    main()
