"""A rollout buffer that keeps only the legal actions' rows, and no masks."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.buffers import (
    MaskableDictRolloutBuffer,
    MaskableDictRolloutBufferSamples,
)

from hiddenranks.agents._scorer import Choices, spread
from hiddenranks.train._policy import slot_of


class PackedBuffer(MaskableDictRolloutBuffer):
    """For `ScoringPolicy`. Its samples hold `Choices` for observations, and slots for actions."""

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Dict,
        action_space: Any,
        *args: Any,
        **options: Any,
    ) -> None:
        # SB3 keeps the summaries, rewards and advantages, and a mask of one entry.
        summaries = spaces.Dict({"summary": observation_space["summary"]})
        super().__init__(buffer_size, summaries, spaces.Discrete(1), *args, **options)

    def reset(self) -> None:
        super().reset()
        self._rows: list[torch.Tensor] = []
        self._counts: list[torch.Tensor] = []

    def add(self, *args: Any, **masks: Any) -> None:
        obs, action, *rest = args
        seen = {key: torch.from_numpy(array) for key, array in obs.items()}
        choices = Choices.of(seen)
        self._rows.append(choices.rows)
        self._counts.append(choices.decision.bincount(minlength=self.n_envs))
        slots = slot_of(seen["action_mask"], torch.from_numpy(action)).numpy()
        super().add({"summary": obs["summary"]}, slots, *rest)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        rows, counts = (
            torch.cat(self._rows).to(self.device),
            torch.cat(self._counts).to(self.device),
        )
        starts = counts.cumsum(0) - counts
        summaries = self.to_torch(self.observations["summary"], copy=False).flatten(0, 1)
        numbers = [self.actions, self.values, self.log_probs, self.advantages, self.returns]
        columns = self.to_torch(np.stack([each.ravel() for each in numbers], dtype=np.float32))
        # Even parts: a last minibatch of one would have no spread to normalise by.
        parts = max(len(counts) // (batch_size or len(counts)), 1)
        for part in torch.randperm(len(counts)).to(self.device).tensor_split(parts):
            sizes = counts[part]
            decision, slot = spread(sizes)
            chosen = rows.index_select(0, starts[part].index_select(0, decision) + slot)
            choices: Any = Choices(
                chosen, summaries.index_select(0, part), decision, slot, int(sizes.max())
            )
            slots, values, log_probs, advantages, returns = columns.index_select(1, part)
            yield MaskableDictRolloutBufferSamples(
                choices, slots, values, log_probs, advantages, returns, torch.empty(0)
            )
