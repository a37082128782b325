"""`recurrent`: a GRU on the summary of `features`, whose memory colours each action's score."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from hiddenranks.envs.layout import ONE


class Recurrent(nn.Module):
    observation = "features"
    any_size = True

    def __init__(
        self, observation_space: Any, action_space: Any, width: int = 32, memory_size: int = 64
    ):
        super().__init__()
        self.memory_size = memory_size
        self.summary = nn.Linear(observation_space["summary"].shape[-1], memory_size)
        self.cell = nn.GRUCell(memory_size, memory_size)
        self.row = nn.Linear(observation_space["observation"].shape[-1], width, bias=False)
        self.context = nn.Linear(memory_size, width)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.value = nn.Sequential(nn.Linear(memory_size, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(
        self, observation: Mapping[str, Tensor], memory: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        now = self.summary(observation["summary"].float() / ONE).relu()
        memory = self.cell(now, memory)
        rows = self.row(observation["observation"].float() / ONE)
        rows = rows + self.context(now + memory)[:, None]
        # Row k describes the k-th legal action.
        row_of_action = (observation["action_mask"].cumsum(1) - 1).clamp(min=0)
        logits = self.score(rows).squeeze(2).gather(1, row_of_action)
        return logits, self.value(now + memory).squeeze(1), memory
