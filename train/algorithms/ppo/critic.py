"""A central critic: it values a game from `state()`, and nothing of it reaches the policy."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from torch import Tensor, nn

STATE = "state"  # the key under which an observation carries it


class _QuarterMeans(nn.Module):
    """`AdaptiveAvgPool2d(2)`, which is not deterministic on CUDA and refuses odd sizes on MPS."""

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = x.shape[2:]
        halves = (rows + 1) // 2, (columns + 1) // 2
        strides = rows // 2, columns // 2
        return nn.functional.avg_pool2d(x, halves, strides)


class StateCritic(nn.Module):
    """The default critic: convolutional for a board, so that it fits any, and otherwise an MLP."""

    def __init__(self, state_space: spaces.Box) -> None:
        super().__init__()
        inputs, *board = state_space.shape
        body: list[nn.Module] = [nn.Linear(inputs, 128), nn.ReLU()]
        if board:
            body = [nn.Conv2d(inputs, 16, 1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU()]
            body += [_QuarterMeans(), nn.Flatten()]
        self.layers = nn.Sequential(*body, nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, state: Tensor) -> Tensor:
        """From (n, *state shape) to (n,)."""
        values: Tensor = self.layers(state.float().log1p()).squeeze(1)
        return values


class WithCritic(nn.Module):
    """A network whose values are the critic's, so that a rollout takes one call for both."""

    def __init__(self, network: nn.Module, critic: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.critic = critic

    def forward(self, observation: Mapping[str, Tensor], *memory: Tensor) -> tuple[Any, ...]:
        seen = {key: each for key, each in observation.items() if key != STATE}
        logits, _, *rest = self.network(seen, *memory)
        return logits, self.critic(observation[STATE]), *rest
