"""Networks as users write them."""

import numpy as np
import torch
from torch import nn


class Flat(nn.Module):
    observation = "planes"

    def __init__(self, observation_space, action_space, width=8):
        super().__init__()
        self.hidden = nn.Linear(int(np.prod(observation_space["observation"].shape)), width)
        self.out = nn.Linear(width, int(action_space.n) + 1)

    def features(self, observation):
        return self.hidden(observation["observation"].flatten(1).float().log1p()).tanh()

    def heads(self, features):
        out = self.out(features)
        return out[:, :-1], out[:, -1]

    def forward(self, observation):
        return self.heads(self.features(observation))


class Remembering(Flat):
    def __init__(self, observation_space, action_space, width=8):
        super().__init__(observation_space, action_space, width)
        self.memory_size, self.cell = width, nn.GRUCell(width, width)

    def forward(self, observation, memory):
        memory = self.cell(self.features(observation), memory)
        return *self.heads(memory), memory


class Tally(Flat):
    """Its value is the number of decisions that this seat has been shown before."""

    memory_size = 1

    def forward(self, observation, memory):
        return super().forward(observation)[0], memory[:, 0], memory + 1


class Counting(Tally):
    def forward(self, observation, memory):
        assert (observation["action_mask"].sum(1) > 0).all()
        return super().forward(observation, memory)


class Awkward(Flat):
    """Dropout, running statistics, a frozen layer, a buffer of -inf, and a mask of its own."""

    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.norm = nn.Sequential(nn.BatchNorm1d(8), nn.Dropout(0.5))
        self.register_buffer("never", torch.tensor(-torch.inf))
        self.hidden.requires_grad_(False)

    def forward(self, observation):
        logits, values = self.heads(self.norm(self.features(observation)))
        return torch.where(observation["action_mask"] != 0, logits, self.never), values


class Guessing(Flat):
    def forward(self, observation):
        logits, values = super().forward(observation)
        return logits, values, {"twice": 2 * values, "one": torch.tensor(1.0)}


class GuessingWithMemory(Remembering):
    def forward(self, observation, memory):
        logits, values, memory = super().forward(observation, memory)
        return logits, values, memory, {"twice": 2 * values, "one": torch.tensor(1.0)}


def built(kind, env, **options):
    torch.manual_seed(0)
    return kind(env.observation_space("player_0"), env.action_space("player_0"), **options)
