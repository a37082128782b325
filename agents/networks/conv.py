"""`conv`: a residual convolutional network on Junqi's planes, for a board of any width."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn


class Conv(nn.Module):
    observation = "planes"
    any_size = True

    def __init__(self, observation_space: Any, action_space: Any, width: int = 32, depth: int = 3):
        super().__init__()
        if len(shape := observation_space["observation"].shape) != 3:
            raise ValueError("it needs a board, as in Junqi")
        planes, rows, columns = shape
        self.stem = nn.Conv2d(planes, width, 1)
        self.near = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(depth))
        self.far = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(depth))
        self.posts = nn.Conv2d(width, 1, 1)
        answers = int(action_space.n) - rows * columns  # the actions that name no post
        self.whole = nn.Sequential(nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, answers + 1))

    def forward(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        # Channels last is faster.
        planes = observation["observation"].permute(0, 2, 3, 1).contiguous()
        x = self.stem(planes.float().log1p().permute(0, 3, 1, 2)).relu()
        for near, far in zip(self.near, self.far, strict=True):
            # `far` tells every post about the whole board: which piece is picked, for one.
            x = x + (near(x) + far(_pooled(x))[:, :, None, None]).relu()
        whole = self.whole(_pooled(x))
        return torch.cat([self.posts(x).flatten(1), whole[:, :-1]], 1), whole[:, -1]


def _pooled(x: Tensor) -> Tensor:
    # On CUDA, the adaptive pools' backward passes are not deterministic.
    highest = nn.functional.max_pool2d(x, tuple(x.shape[2:]))
    return torch.cat([x.mean((2, 3)), highest.flatten(1)], 1)
