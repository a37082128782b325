"""A user's module, as the samples beside it knew it."""

import numpy as np
import torch
from golden_parts import squash


class Net(torch.nn.Module):
    observation = "features"

    def __init__(self, observation_space, action_space, width=4):
        super().__init__()
        self.body = torch.nn.Linear(observation_space["summary"].shape[0], width)
        self.logits = torch.nn.Linear(width, action_space.n)
        self.value = torch.nn.Linear(width, 1)

    def forward(self, observation):
        hidden = squash(self.body(observation["summary"].float() / 32))
        return self.logits(hidden), self.value(hidden).squeeze(1)


class Drawing:
    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def act(self, env):
        return self.rng.choice(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]))
