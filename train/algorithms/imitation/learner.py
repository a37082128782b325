"""The network that imitates: its update, and how far it agrees with its teacher."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.train.algorithms.defaults import ImitationSettings
from hiddenranks.train.algorithms.imitation.shuffle_buffer import Examples, ShuffleBuffer


class Agreement(NamedTuple):
    """How a network did on some of its teacher's decisions."""

    share: float  # in which its top action was the teacher's
    by_guessing: float  # the share that a uniform guess would get
    decisions: int


class Learner:
    """A network and its optimiser, with a memory for each lane of the buffer that it learns from.

    `pass_size` is how many lanes a processor should be given at once.
    """

    def __init__(self, network: nn.Module, settings: ImitationSettings, pass_size: int) -> None:
        self._network = network
        self._settings = settings
        self._pass_size = pass_size
        self._device = contract.device_of(network)
        memory_size = contract.memory_size(network)
        self._sequence_length = settings.sequence_length if memory_size else 1
        self.lanes = settings.batch_size // self._sequence_length
        self._memory = torch.zeros(self.lanes, memory_size, device=self._device)
        self._optimizer = torch.optim.Adam(network.parameters())
        self._updates = 0

    @property
    def steps(self) -> int:
        """The decisions that it has learned from."""
        return self._updates * self._settings.batch_size

    def update(self, buffer: ShuffleBuffer, progress: float) -> float:
        """Learn from one minibatch, and return its cross-entropy. `progress` runs from 0 to 1."""
        self._network.train()
        self._updates += 1
        self._optimizer.param_groups[0]["lr"] = self._learning_rate(progress)
        self._optimizer.zero_grad()
        sequence = [buffer.next_examples() for _ in range(self._sequence_length)]
        pass_size = self._pass_size if runner.is_host(self._device) else self.lanes
        cross_entropy = 0.0
        for first in range(0, self.lanes, pass_size):
            cross_entropy += self._backward(sequence, slice(first, first + pass_size))
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), self._settings.max_grad_norm)
        if not (norm.isfinite() and np.isfinite(cross_entropy)):
            raise DivergenceError(
                f"network {type(self._network).__name__} gave NaN or infinite numbers"
            )
        self._optimizer.step()
        return cross_entropy

    def _learning_rate(self, progress: float) -> float:
        settings = self._settings
        rising = self._updates / settings.warm_up_updates
        falling = settings.decay * (1 - progress)
        return settings.learning_rate * min(rising, 1, falling)

    def _backward(self, sequence: list[Examples], lanes: slice) -> float:
        """Add these lanes' gradients. Returns their part of the minibatch's cross-entropy."""
        steps = [
            each.observation
            | {"targets": each.targets, "returns": each.returns, "starts": each.starts}
            for each in sequence
        ]
        joined = {key: np.concatenate([step[key][lanes] for step in steps]) for key in steps[0]}
        observation = runner.to_device(joined, self._device)  # with the labels, in one transfer
        targets = observation.pop("targets")
        returns = observation.pop("returns")
        starts = observation.pop("starts").view(len(sequence), -1)

        logits, values, memory = contract.call_in_sequence(
            self._network, observation, self._memory[lanes].clone(), starts
        )
        policy = SlotDistribution.masked(logits, observation["action_mask"])
        batch_size = self._settings.batch_size
        cross_entropy = -(targets * policy.log_probs).sum() / batch_size
        squared_error = (values - returns).square().sum()
        loss = cross_entropy + self._settings.value_weight * squared_error / batch_size
        with users_code(f"the backward pass of network {type(self._network).__name__}"):
            loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        if memory.numel():
            self._memory[lanes] = memory.detach()
        return cross_entropy.item()

    def agreement(self, buffer: ShuffleBuffer) -> Agreement:
        """On all that is left in a buffer, whose demonstrations must come to an end."""
        memory = np.zeros((buffer.lanes, self._memory.shape[1]), np.float32)
        agreed = 0.0
        guessed = 0.0
        decisions = 0
        while len(buffer.active):
            lanes = buffer.active
            examples = buffer.next_examples()
            memory[lanes[examples.starts]] = 0
            answers = runner.run(
                self._network, examples.observation, memory[lanes], self._pass_size
            )
            memory[lanes] = answers.memory
            legal = examples.observation["action_mask"]
            top_actions = np.where(legal, answers.logits, -np.inf).argmax(axis=1)
            agreed += float((top_actions == examples.targets.argmax(axis=1)).sum())
            guessed += float((1 / legal.sum(axis=1)).sum())
            decisions += len(lanes)
        return Agreement(agreed / max(decisions, 1), guessed / max(decisions, 1), decisions)
