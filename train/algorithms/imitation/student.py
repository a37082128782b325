"""The network that imitates: its update, and how far it agrees with its teacher."""

import numpy as np
import torch
from torch import nn

from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.envs.adapters.user_agent import users_code
from hiddenranks.train.algorithms.imitation.classroom import Classroom

_BATCH = 256
_SEQUENCE = 8  # decisions of one seat in a minibatch, for a network with memory
_LEARNING_RATE, _WARM_UP = 4e-3, 30  # updates
_VALUE_WEIGHT = 0.5
_LESSON_KEYS = ("targets", "returns", "starts")


class Student:
    def __init__(self, network: nn.Module, at_once: int) -> None:
        self._network, self._at_once, self._device = network, at_once, contract.device_of(network)
        remembered = contract.memory_size(network)
        self._sequence = _SEQUENCE if remembered else 1
        self.desks = _BATCH // self._sequence
        self._memory = torch.zeros(self.desks, remembered, device=self._device)
        self._optimizer, self._updates = torch.optim.Adam(network.parameters()), 0

    def learn(self, classroom: Classroom, progress: float) -> tuple[int, float]:
        """One update. Returns its number of decisions, and their cross-entropy."""
        self._network.train()
        self._updates += 1
        rate = _LEARNING_RATE * min(self._updates / _WARM_UP, 1, 1.5 * (1 - progress))
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.zero_grad()
        steps = [classroom.next_decisions() for _ in range(self._sequence)]
        at_once, total = self._at_once if runner.is_host(self._device) else self.desks, 0.0
        for first in range(0, self.desks, at_once):
            desks = slice(first, first + at_once)
            part = {key: np.concatenate([each[key][desks] for each in steps]) for key in steps[0]}
            total += self._backward(runner.to_device(part, self._device), desks)
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        if not (norm.isfinite() and np.isfinite(total)):
            raise DivergenceError(
                f"network {type(self._network).__name__} gave NaN or infinite numbers"
            )
        self._optimizer.step()
        return _BATCH, total

    def _backward(self, seen: dict[str, torch.Tensor], desks: slice) -> float:
        targets, returns, starts = (seen.pop(key) for key in _LESSON_KEYS)
        logits, values, memory = contract.call_in_sequence(
            self._network, seen, self._memory[desks].clone(), starts.view(self._sequence, -1)
        )
        policy = SlotDistribution.masked(logits, seen["action_mask"])
        cross_entropy = -(targets * policy.log_probs).sum() / _BATCH
        loss = cross_entropy + _VALUE_WEIGHT * (values - returns).square().sum() / _BATCH
        with users_code(f"the backward pass of network {type(self._network).__name__}"):
            loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        if memory.numel():
            self._memory[desks] = memory.detach()
        return cross_entropy.item()

    def agreement(self, classroom: Classroom) -> tuple[float, float, int]:
        """How often its top action is the teacher's; what guessing would get; on how many."""
        memory = np.zeros(
            (len(classroom.busy) and classroom.busy[-1] + 1, self._memory.shape[1]), np.float32
        )
        agreed = guessed = 0.0
        count = 0
        while len(desks := classroom.busy):
            seen = classroom.next_decisions()
            targets, _, starts = (seen.pop(key) for key in _LESSON_KEYS)
            answers = runner.run(
                self._network, seen, memory[desks] * ~starts[:, None], self._at_once
            )
            memory[desks], legal = answers.memory, seen["action_mask"]
            top = np.where(legal, answers.logits, -np.inf).argmax(axis=1)
            agreed += float((top == targets.argmax(axis=1)).sum())
            guessed, count = guessed + float((1 / legal.sum(axis=1)).sum()), count + len(desks)
        return agreed / max(count, 1), guessed / max(count, 1), count
